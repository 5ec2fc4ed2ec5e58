//! Durable state: an ordered, transactional key-value store on openraft and redb.
//!
//! A single node is a cluster of one, so every write takes the same way: a [`Transaction`] joins a batch, the batch
//! becomes a Raft log entry, and applying that entry changes the rows and tells the observers.
//! `docs/storage.md` describes the files.

pub mod backup;
mod disk;
mod error;
mod key;
mod member;
mod proposer;
mod raft;
mod record;
mod rows;
mod state;
mod store;
mod table;
mod transaction;

pub use error::StoreError;
pub use key::Key;
pub use member::{Dismissal, Freshness, Member, MembershipError, Progress};
#[cfg(feature = "fuzzing")]
pub use raft::fuzzing;
pub use record::{LEVEL, Record, Versioned};
pub use rows::Row;
pub use state::Change;
pub use store::Store;
pub use table::{Scan, Table};
pub use transaction::{MAX_KEY_BYTES, MAX_TRANSACTION_BYTES, Outcome, Revision, Transaction};

pub use redb::{BackendError, StorageBackend};
