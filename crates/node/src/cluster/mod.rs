//! This node among the others. A standalone server is a cluster of one, so callers need not tell the two apart.

mod address;
mod balance;
mod questions;
mod readiness;
mod status;

use std::sync::Arc;
use std::time::Duration;
use std::{fmt, iter};

pub use address::{BadAddress, full_address};
pub use balance::{HangUp, Load, LoadQuestion, Rebalanced, Shed};
use futures_util::future::join_all;
use parking_lot::{Mutex, RwLock};
pub use questions::{Answers, Question};
pub use readiness::NotReady;
use rollcall_peer::{PULSE, Peers, Request, Rounds, View};
use rollcall_store::{Dismissal, Store};
use serde::{Deserialize, Serialize};
pub use status::{ClusterError, MemberStatus, Report, Role, Status};
use tokio::time::{Instant, timeout};

use self::questions::Desk;
use crate::replica::Streams;

/// How long a question waits for a member that is in contact but slow.
pub const PATIENCE: Duration = Duration::from_secs(3);
/// How long a request waits to be put in order with those on other nodes, before it goes ahead without.
const TIME_TO_CATCH_UP: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    /// Of its cluster port. Empty for a standalone server.
    pub address: String,
    /// Zero for a node that is named in the settings of a new cluster, and has not answered yet.
    pub id: u64,
}

pub struct Cluster {
    store: Store,
    desk: Arc<Desk>,
    streams: Arc<RwLock<Vec<Arc<Streams>>>>,
    catching_up: Rounds<()>,
    /// Since when every member has been in contact.
    whole_since: Arc<Mutex<Option<Instant>>>,
}

/// Asks for the node's horizon in each stream.
#[derive(Serialize, Deserialize)]
struct Horizons;

impl Request for Horizons {
    const NAME: &'static str = "horizons";
    type Reply = Vec<(String, u64)>;
}

impl Cluster {
    pub(crate) fn new(store: Store) -> Self {
        let (desk, streams, catching_up, whole_since) = Default::default();
        let cluster = Self { store, desk, streams, catching_up, whole_since };
        if let Some(peers) = cluster.peers() {
            cluster.desk.serve(peers);
            let streams = Arc::clone(&cluster.streams);
            peers.handle(move |_, Horizons| {
                std::future::ready(Ok(streams.read().iter().map(|it| (it.name.clone(), (it.flush)())).collect()))
            });
            peers.spawn(time_the_contact(Arc::clone(peers), Arc::clone(&cluster.whole_since)));
        }
        cluster.answer_status();
        cluster
    }

    pub(crate) fn peers(&self) -> Option<&Arc<Peers>> {
        self.store.member().map(|member| member.peers())
    }

    pub(crate) fn add_streams(&self, streams: Streams) {
        self.streams.write().push(Arc::new(streams));
    }

    pub fn this_member(&self) -> Member {
        let address = self.peers().map(|peers| peers.view(|view| view.own.address.clone()));
        Member { address: address.unwrap_or_default(), id: self.store.node_id() }
    }

    /// This node's cluster port, which an address without one is taken to have too. Zero on a standalone server.
    pub fn port(&self) -> u16 {
        self.this_member().address.rsplit(':').next().and_then(|port| port.parse().ok()).unwrap_or(0)
    }

    /// Every node that may hold clients, in the order of their addresses.
    pub fn members(&self) -> Vec<Member> {
        let others = self.peers().map(|peers| peers.view(others)).unwrap_or_default();
        let mut members: Vec<_> = iter::once(self.this_member()).chain(others).collect();
        members.sort_by_key(|member| member.id);
        members.dedup_by(|a, b| a.id == b.id && a.id != 0);
        members.sort_unstable();
        members
    }

    /// Meets the other nodes, and returns once this one has caught up with those that it can reach.
    /// Call it when every family is hosted, and serve no client before it returns.
    pub async fn join(&self) {
        let Some(member) = self.store.member() else { return };
        member.peers().open();
        member.join().await;
        let streams = self.streams.read().clone();
        for streams in streams {
            let mut followed = streams.followed.clone();
            loop {
                let runs: Vec<_> = member.peers().view(|view| view.fellows().map(|(_, card)| card.run).collect());
                let all = followed.wait_for(|followed| runs.iter().all(|run| followed.contains_key(run)));
                if timeout(PULSE, all).await.is_ok() {
                    break;
                }
            }
        }
    }

    /// Completes if the node has to stop, as when it has been removed.
    pub async fn dismissal(&self) -> Dismissal {
        match self.store.member() {
            Some(member) => member.dismissal().await,
            None => std::future::pending().await,
        }
    }

    /// Waits until this node shows every ephemeral change that a node in contact has acknowledged, so that what
    /// follows comes after them. Callers share the round trip.
    pub async fn catch_up(&self) {
        if let Some(peers) = self.peers() {
            let round = async || {
                let sources: Vec<_> = peers.view(|view| view.fellows().map(|(_, card)| (card.id, card.run)).collect());
                let all = join_all(sources.into_iter().map(|(node, run)| self.catch_up_with(peers, node, run)));
                timeout(TIME_TO_CATCH_UP, all).await.ok();
            };
            Box::pin(self.catching_up.share(round)).await;
        }
    }

    async fn catch_up_with(&self, peers: &Peers, node: u64, run: u64) {
        for (name, horizon) in peers.call(node, &Horizons, TIME_TO_CATCH_UP).await.unwrap_or_default() {
            let followed =
                self.streams.read().iter().find(|streams| streams.name == name).map(|it| it.followed.clone());
            if let Some(mut followed) = followed {
                // The sender lives as long as the node.
                let _ = followed.wait_for(|followed| followed.get(&run) >= Some(&horizon)).await;
            }
        }
    }

    /// Whether this node may delete what has long had no record. Another node could have one, if it is out of contact
    /// or has been within `span`.
    pub(crate) fn may_tidy(&self, span: Duration) -> bool {
        let is_whole = || self.whole_since.lock().is_some_and(|since| since.elapsed() >= span);
        !self.store.is_clustered() || (self.store.leads() && is_whole())
    }

    /// Whether there are other members, and none of them is in contact.
    pub fn is_isolated(&self) -> bool {
        self.peers()
            .is_some_and(|peers| peers.view(|view| view.fellows().next().is_none() && !view.reaches_every_member()))
    }
}

fn others(view: &View) -> Vec<Member> {
    let member = |id, address: &str| Member { address: address.into(), id };
    let in_contact = view.fellows().map(|(_, card)| member(card.id, &card.address));
    let listed = view.roster().addresses.iter().map(|(&id, address)| member(id, address));
    let is_unmet =
        |seed: &&String| view.roster().edition == 0 && **seed != view.own.address && view.card_at(seed).is_none();
    in_contact.chain(listed).chain(view.seeds.iter().filter(is_unmet).map(|seed| member(0, seed))).collect()
}

async fn time_the_contact(peers: Arc<Peers>, whole_since: Arc<Mutex<Option<Instant>>>) {
    let is_whole = |view: &View| view.roster().edition > 0 && view.reaches_every_member();
    loop {
        peers.until(is_whole).await;
        *whole_since.lock() = Some(Instant::now());
        peers.until(|view| !is_whole(view)).await;
        *whole_since.lock() = None;
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.members().fmt(f)
    }
}
