//! Ownership, expiry, restart safety and replication, written once for every [`Family`].
//!
//! Locks are taken in this order: a shard of subjects, a client's holdings, and then any one of the others.

mod address;
mod client;
mod copies;
mod dot;
mod edit;
mod family;
mod merge;
mod provisional;
mod registry;
mod rows;
mod sharing;
mod subject;
mod timers;

pub use address::Address;
pub use client::{
    Client, ClientError, ClientKind, Ending, MAX_RECORDS_PER_PUBLICATION, MAX_SUBJECTS_PER_CLIENT, NodeId, Profile,
};
pub use dot::{Dot, Seen};
pub use edit::Edit;
pub use family::{Family, Item};
pub use merge::{Merge, Report};
pub use provisional::Doubt;
pub use registry::{Registry, Rules};
pub use rows::Row;
pub use subject::{Record, Standing, Subject};
