//! What openraft needs from us: types, a log, a state machine and a network.

mod engine;
pub(crate) mod format;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod log;
mod machine;
pub(crate) mod messages;
mod network;
mod runtime;
mod snapshot;
#[cfg(test)]
mod tests;
pub(crate) mod transfer;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use openraft::type_config::alias;

pub(crate) use self::engine::Engine;
use self::log::Log;
use self::machine::Machine;
use self::runtime::Runtime;
pub(crate) use self::snapshot::Snapshot;
use crate::Outcome;
use crate::transaction::Step;

openraft::declare_raft_types!(pub(crate) Types: D = Batch, R = Vec<Outcome>, AsyncRuntime = Runtime);

pub(crate) type Raft = openraft::Raft<Types, Machine>;
pub(crate) type Entry = alias::EntryOf<Types>;
pub(crate) type Payload = alias::EntryPayloadOf<Types>;
pub(crate) type SnapshotMeta = alias::SnapshotMetaOf<Types>;
pub(crate) type StoredMembership = alias::StoredMembershipOf<Types>;
type LogId = alias::LogIdOf<Types>;
pub(crate) type Membership = alias::MembershipOf<Types>;
/// Not `alias::VoteOf`: a `From` impl for that projection would clash with blanket impls in the crates above.
type Vote = openraft::Vote<openraft::impls::leader_id_adv::LeaderId<u64, u64>>;

/// The transactions that share a log entry, and so a sync. Each succeeds or conflicts on its own.
#[derive(Clone)]
pub(crate) struct Batch(pub(crate) Arc<[Vec<Step>]>);

impl Batch {
    pub(crate) fn weight(&self) -> usize {
        self.0.iter().flatten().map(Step::weight).sum()
    }
}

impl fmt::Display for Batch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} transactions", self.0.len())
    }
}

/// Keeps stored values out of openraft's log lines.
impl fmt::Debug for Batch {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// What so many bytes add to the time that another node may take, if its disk and the network manage 5 MB/s.
pub(crate) fn time_for(bytes: usize) -> Duration {
    Duration::from_micros(bytes as u64 / 5)
}
