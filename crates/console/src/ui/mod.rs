//! The design system: the frame of a page and the parts that go in it. Maud escapes whatever is put in them.

mod chart;
mod diff;
mod forms;
mod frame;
mod icons;
mod lists;
mod parts;
mod text;

pub(crate) use chart::chart;
pub(crate) use diff::diff;
pub(crate) use forms::{Dialog, Field, button, choice, error_place, filters, kept, options, report, search};
pub(crate) use frame::Page;
pub(crate) use lists::{list, pager, row_id, table};
pub(crate) use parts::{Tone, badge, callout, card, chips, empty, facts, figures, freshness, left_out, tabs};
pub(crate) use text::{age, count, encoded, milliseconds, number, time, url};
