//! The store as one of several: how it reaches the leader, and how the cluster forms, grows and mends itself.

mod leader;
mod operations;
mod serving;
mod steward;

use std::sync::Arc;

use rollcall_peer::{Peers, Rounds, View};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, watch};

pub use self::leader::Freshness;
use self::leader::Leadership;
pub use self::operations::{Dismissal, MembershipError, Progress};
use crate::StoreError;
use crate::raft::Engine;

/// Which cluster a data directory belongs to. Part of the stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Lineage {
    cluster: u64,
    /// Set on the node that founded the cluster, so that a crash halfway leaves a job that it can finish.
    founders: Vec<(u64, String)>,
    /// It was a standalone server, and is still the only voter. A write now would be on one disk alone.
    must_grow: bool,
    replaces: Vec<u64>,
}

/// A store's part in its cluster.
pub struct Member {
    id: u64,
    engine: Arc<Engine>,
    peers: Arc<Peers>,
    /// `None` while the node is blank.
    lineage: watch::Sender<Option<Lineage>>,
    leadership: watch::Sender<Leadership>,
    reads: Rounds<Freshness>,
    /// Each is held for the length of a change: of the lineage, of the membership, and of the incoming snapshot.
    settling: Mutex<()>,
    amending: Mutex<()>,
    receiving: Mutex<()>,
}

impl Member {
    /// Its tasks end when the peers are closed.
    pub(crate) async fn start(engine: Arc<Engine>, peers: Arc<Peers>) -> Result<Arc<Self>, StoreError> {
        let (id, stored) = (engine.state.disk.node()?, engine.state.disk.lineage()?);
        let has_data = engine.revive().await?.is_initialized().await.map_err(|error| engine.failure(error))?;
        let (leadership, reads, settling, amending, receiving) = Default::default();
        let lineage = watch::Sender::new(stored);
        let member = Arc::new(Self { id, engine, peers, lineage, leadership, reads, settling, amending, receiving });
        if has_data {
            member.settle(|known| known.is_none().then(|| Lineage { must_grow: true, ..Lineage::new() })).await?;
        }
        member.update_card();
        member.serve();
        member.peers.spawn(Arc::clone(&member).track_leader());
        member.peers.spawn(Arc::clone(&member).tend());
        Ok(member)
    }

    pub fn peers(&self) -> &Arc<Peers> {
        &self.peers
    }

    /// Stores the lineage that `change` gives, if it gives one.
    async fn settle(&self, change: impl FnOnce(Option<Lineage>) -> Option<Lineage>) -> Result<(), StoreError> {
        let _turn = self.settling.lock().await;
        let known = self.lineage.borrow().clone();
        let Some(lineage) = change(known) else { return Ok(()) };
        let (disk, stored) = (self.engine.state.disk.clone(), lineage.clone());
        self.engine.writer.run(move || disk.set_lineage(&stored)).await?;
        self.lineage.send_replace(Some(lineage));
        self.update_card();
        Ok(())
    }

    /// Whether writes wait for a second voter.
    pub fn must_grow(&self) -> bool {
        let was_alone = self.lineage.borrow().as_ref().is_some_and(|lineage| lineage.must_grow);
        was_alone
            && self.peers.view(|view| view.seeds.len() > 1 && view.own.roster.voters.iter().all(|set| set.len() < 2))
    }

    /// Refuses data that some member could not read. One that has not been heard from counts as the oldest.
    pub(crate) fn check_level(&self, needed: u16) -> Result<(), StoreError> {
        let level_of =
            |view: &View, id| if id == self.id { view.own.level } else { *view.levels.get(&id).unwrap_or(&1) };
        let behind = self.peers.view(|view| {
            let mut members = view.roster().addresses.iter();
            members.find(|(id, _)| level_of(view, **id) < needed).map(|(_, address)| address.clone())
        });
        behind.map_or(Ok(()), |address| Err(StoreError::AwaitsUpgrade { address }))
    }
}

impl Lineage {
    fn new() -> Self {
        Self { cluster: fastrand::u64(..), ..Self::default() }
    }
}
