//! What openraft needs from us: types, a log, a state machine and a network.

pub(crate) mod format;
mod log;
mod machine;
mod network;
mod snapshot;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use openraft::impls::BasicNode;
use openraft::type_config::alias;
use openraft::{Config, SnapshotPolicy};

use self::log::Log;
use self::machine::Machine;
use self::network::NoPeers;
pub(crate) use self::snapshot::Snapshot;
use crate::disk::Writer;
use crate::state::State;
use crate::transaction::Step;
use crate::{Outcome, StoreError};

openraft::declare_raft_types!(pub(crate) Types: D = Batch, R = Vec<Outcome>);

pub(crate) type Raft = openraft::Raft<Types, Machine>;
pub(crate) type Entry = alias::EntryOf<Types>;
pub(crate) type Payload = alias::EntryPayloadOf<Types>;
pub(crate) type SnapshotMeta = alias::SnapshotMetaOf<Types>;
pub(crate) type StoredMembership = alias::StoredMembershipOf<Types>;
type LogId = alias::LogIdOf<Types>;
type Membership = alias::MembershipOf<Types>;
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

/// Starts Raft, as a cluster of one if the node is new, and returns once the whole log is applied.
/// Its tasks end at `Raft::shutdown`, or when the disk refuses a log entry.
pub(crate) async fn start(state: &Arc<State>, writer: &Writer) -> Result<Raft, StoreError> {
    let config = Config {
        cluster_name: "rollcall".into(),
        heartbeat_interval: 250,
        election_timeout_min: 1_000,
        election_timeout_max: 2_000,
        // Entries vary too much in size for a count to bound the log, so `State` asks for compaction by bytes.
        snapshot_policy: SnapshotPolicy::Never,
        max_in_snapshot_log_to_keep: 0,
        ..Config::default()
    };
    let node = state.disk.node()?;
    let log = Log::load(state.disk.clone(), writer.clone())?;
    let machine = Machine { state: state.clone(), writer: writer.clone() };
    let raft = Raft::new(node, Arc::new(config), NoPeers, log, machine).await.map_err(|error| failure(state, error))?;
    if let Err(error) = lead(&raft, node).await {
        stop(&raft).await;
        return Err(failure(state, error));
    }
    Ok(raft)
}

async fn lead(raft: &Raft, node: u64) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    if !raft.is_initialized().await? {
        raft.initialize(BTreeMap::from([(node, BasicNode::default())])).await?;
    }
    raft.wait_for_recovery(None).await?;
    Ok(())
}

/// Moves what the log holds into the rows and drops the log.
pub(crate) async fn compact(raft: &Raft, state: &State) -> Result<(), StoreError> {
    let applied = state.position().last_log_id;
    raft.trigger().snapshot().await.map_err(|error| failure(state, error))?;
    let purged = raft.wait(None).metrics(|metrics| metrics.purged >= applied, "compaction").await;
    purged.map(drop).map_err(|error| failure(state, error))
}

pub(crate) async fn stop(raft: &Raft) {
    if let Err(error) = raft.shutdown().await {
        tracing::error!(%error, "Raft did not stop cleanly");
    }
}

/// openraft turns storage errors into text, so the disk is asked first for the typed cause.
pub(crate) fn failure(state: &State, error: impl ToString) -> StoreError {
    state.disk.health().err().unwrap_or_else(|| StoreError::unavailable(error))
}
