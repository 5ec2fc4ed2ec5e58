//! The rules of the registry: no sockets, no disk, and time passed in.
//!
//! A [`Client`] owns the [`Record`]s that it publishes under a [`Subject`], and its subscriptions. What a record holds
//! and how it is shown belongs to a [`Family`], such as [`services`]. [`delivery`] tells subscribers of changes, and
//! the [`journal`] tells people.

pub mod delivery;
pub mod journal;
pub mod meters;
mod model;
pub mod services;
mod sharded;
mod spelling;
mod time;
pub mod topics;

use std::sync::Arc;

pub use model::{
    Address, Client, ClientError, ClientKind, Dot, Doubt, Edit, Ending, Family, Item, MAX_RECORDS_PER_PUBLICATION,
    MAX_SUBJECTS_PER_CLIENT, Merge, NodeId, Profile, Record, Registry, Report, Row, Rules, Seen, Standing, Subject,
};
pub use sharded::Sharded;
pub use time::{Now, Tick};

/// The full name of a subject. Every index and journal entry shares the one copy.
pub type Name = Arc<str>;
