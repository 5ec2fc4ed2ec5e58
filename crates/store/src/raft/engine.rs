use std::collections::BTreeMap;
use std::sync::Arc;

use openraft::impls::BasicNode;
use openraft::impls::leader_id_adv::LeaderId;
use openraft::storage::RaftLogStorage;
use openraft::{Config, RaftLogReader, SnapshotPolicy};
use parking_lot::{Mutex, RwLock};
use rollcall_peer::Peers;

use super::network::Network;
use super::{Entry, Log, LogId, Machine, Membership, Payload, Raft, Vote};
use crate::StoreError;
use crate::disk::Writer;
use crate::state::State;

/// Starts Raft, and starts it again after a failure, since openraft cannot go on once its storage has failed.
pub(crate) struct Engine {
    pub(crate) state: Arc<State>,
    pub(crate) writer: Writer,
    peers: Option<Arc<Peers>>,
    raft: RwLock<Option<Raft>>,
    /// Held while Raft starts or stops.
    turn: tokio::sync::Mutex<()>,
    /// Where the last compaction was. A cluster keeps the log from there, for followers that are a little behind.
    compacted: Mutex<Option<LogId>>,
}

impl Engine {
    /// Without peers it returns once the whole log is applied. With them, once all that it knew to be committed is.
    pub(crate) async fn start(
        state: Arc<State>,
        writer: Writer,
        peers: Option<Arc<Peers>>,
    ) -> Result<Self, StoreError> {
        let compacted = Mutex::new(state.position().last_log_id);
        let engine = Self { state, writer, peers, raft: RwLock::default(), turn: Default::default(), compacted };
        engine.launch().await?;
        Ok(engine)
    }

    pub(crate) fn running(&self) -> Option<Raft> {
        self.raft.read().clone()
    }

    pub(crate) async fn revive(&self) -> Result<Raft, StoreError> {
        let _turn = self.turn.lock().await;
        if let Some(raft) = self.running() {
            return Ok(raft);
        }
        let disk = self.state.disk.clone();
        self.writer.run(move || disk.resume()).await?;
        let raft = self.launch().await?;
        tracing::info!("the store takes writes again");
        Ok(raft)
    }

    /// Raft's tasks end at [`Engine::stop`], or when the disk refuses a log entry.
    async fn launch(&self) -> Result<Raft, StoreError> {
        let clustered = self.peers.is_some();
        let config = Config {
            cluster_name: "rollcall".into(),
            heartbeat_interval: 200,
            election_timeout_min: 700,
            election_timeout_max: 1_300,
            enable_pre_vote: Some(true),
            quorum_loss_probe_interval: clustered.then_some(3_000),
            // A leader sends entries before it has synced them, so after a crash it may lack some of its own term.
            enable_leader_restore: Some(!clustered),
            // Entries vary too much in size for a count to bound the log, so `State` asks for compaction by bytes.
            snapshot_policy: SnapshotPolicy::Never,
            max_in_snapshot_log_to_keep: if clustered { u64::MAX } else { 0 },
            ..Config::default()
        };
        let node = self.state.disk.node()?;
        let log = Log::load(self.state.disk.clone(), self.writer.clone(), clustered)?;
        let machine = Machine { state: self.state.clone(), writer: self.writer.clone() };
        let raft = Raft::new(node, Arc::new(config), Network(self.peers.clone()), log, machine).await;
        let raft = raft.map_err(|error| self.failure(error))?;
        if !clustered && let Err(error) = self.lead_alone(&raft, node).await {
            shut_down(&raft).await;
            return Err(error);
        }
        *self.raft.write() = Some(raft.clone());
        Ok(raft)
    }

    async fn lead_alone(&self, raft: &Raft, node: u64) -> Result<(), StoreError> {
        if !raft.is_initialized().await.map_err(|error| self.failure(error))? {
            if self.state.disk.lineage()?.is_some() {
                return Err(StoreError::Clustered);
            }
            raft.initialize(BTreeMap::from([(node, BasicNode::default())]))
                .await
                .map_err(|error| self.failure(error))?;
        } else if !raft.voter_ids().eq([node]) {
            return Err(StoreError::Clustered);
        }
        raft.wait_for_recovery(None).await.map(drop).map_err(|error| self.failure(error))
    }

    /// Moves what the log holds into the rows, and drops the log that is no longer needed.
    pub(crate) async fn compact(&self) {
        if let Some(raft) = self.running()
            && let Err(error) = self.try_to_compact(&raft).await.map_err(|error| self.failure(error))
        {
            self.halt(&error).await;
        }
    }

    async fn try_to_compact(&self, raft: &Raft) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        let applied = self.state.position().last_log_id;
        raft.trigger().snapshot().await?;
        if self.peers.is_none() {
            raft.wait(None).metrics(|metrics| metrics.purged >= applied, "compaction").await?;
        } else {
            raft.wait(None).metrics(|metrics| metrics.snapshot >= applied, "compaction").await?;
            let before = std::mem::replace(&mut *self.compacted.lock(), applied);
            if let Some(before) = before {
                raft.trigger().purge_log(before.index).await?;
            }
        }
        Ok(self.state.disk.health()?)
    }

    /// Makes this node the only member. It then commits its whole log, which may hold writes that were acknowledged.
    pub(crate) async fn secede(&self, address: String) -> Result<(), StoreError> {
        let _turn = self.turn.lock().await;
        self.shut_down().await;
        let node = self.state.disk.node()?;
        // Whatever Raft has left with the writer has to be in the database before the log is read from it.
        self.writer.run(|| Ok(())).await?;
        let mut log = Log::load(self.state.disk.clone(), self.writer.clone(), true)?;
        let vote = log.read_vote().await.map_err(|error| self.failure(error))?;
        let last = log.get_log_state().await.map_err(|error| self.failure(error))?.last_log_id;
        let last = last.max(self.state.position().last_log_id);
        let term = vote.map(|vote| vote.leader_id.term).max(last.map(|last| last.leader_id.term)).unwrap_or(0) + 1;
        let alone = Membership::from(BTreeMap::from([(node, BasicNode { addr: address })]));
        let log_id = LogId::new(LeaderId { term, node_id: node }, last.map_or(0, |last| last.index + 1));
        log.save_vote(&Vote::new(term, node)).await.map_err(|error| self.failure(error))?;
        log.force(Entry { log_id, payload: Payload::Membership(alone) }).await?;
        self.launch().await.map(drop)
    }

    pub(crate) async fn halt(&self, error: &StoreError) {
        tracing::error!(%error, "the store has stopped taking writes");
        self.stop().await;
    }

    pub(crate) async fn stop(&self) {
        let _turn = self.turn.lock().await;
        self.shut_down().await;
    }

    async fn shut_down(&self) {
        let raft = self.raft.write().take();
        if let Some(raft) = raft {
            shut_down(&raft).await;
        }
    }

    /// openraft turns storage errors into text, so the disk is asked first for the typed cause.
    pub(crate) fn failure(&self, error: impl ToString) -> StoreError {
        self.state.disk.health().err().unwrap_or_else(|| StoreError::unavailable(error))
    }
}

async fn shut_down(raft: &Raft) {
    if let Err(error) = raft.shutdown().await {
        tracing::error!(%error, "Raft did not stop cleanly");
    }
}
