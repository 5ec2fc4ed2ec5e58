//! What is made of the measurements: a table, a chart, and the page that holds both.

mod chart;
mod page;
mod results;
mod table;

pub(crate) use self::page::Page;
pub(crate) use self::results::Results;
pub(crate) use self::table::Table;
