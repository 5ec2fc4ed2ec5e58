//! Keeps one family's ephemeral records the same on every node in contact.
//!
//! Each node follows every other: it is sent a snapshot, and then the rows that change, in order, over one connection.
//! When that breaks, the other's records turn provisional, and the next connection starts with a snapshot again.
//! The rules for taking rows in are [`rollcall_registry::Merge`]'s.

mod following;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod sending;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rollcall_peer::Peers;
use rollcall_registry::{Family, Registry, Row, Seen, Tick};
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};

use self::following::Mirror;
use self::sending::Follower;
use crate::Clock;

/// One message of a stream. One with neither rows nor an end only shows that the sender is there.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
struct Part<F: Family> {
    rows: Vec<Row<F>>,
    end: Option<End>,
    /// What the sender would stamp a view with.
    stamp: u64,
}

/// Ends a snapshot or a batch of changes, which are taken in only when whole.
#[derive(Serialize, Deserialize)]
struct End {
    seen: Seen,
    tick: Tick,
    doubt_left: Duration,
}

/// How far a family's streams have come.
pub(crate) struct Streams {
    pub(crate) name: String,
    /// The horizon of each run that is being followed.
    pub(crate) followed: watch::Receiver<BTreeMap<u64, u64>>,
    /// Gives this node's horizon, and sees to it that its followers get there.
    pub(crate) flush: Box<dyn Fn() -> u64 + Send + Sync>,
}

struct Replica<F: Family> {
    /// Of the call that opens a stream. Its number is that of the rows' format.
    name: String,
    registry: Arc<Registry<F>>,
    clock: Arc<Clock>,
    peers: Arc<Peers>,
    /// Held while rows are taken in or out, so that what a node has seen always matches what it holds.
    mirror: tokio::sync::Mutex<Mirror>,
    followed: watch::Sender<BTreeMap<u64, u64>>,
    news: Arc<Notify>,
    /// Cuts the pause between two batches short, since a request on another node waits for the next.
    awaited: Notify,
    /// Those who wait for their snapshot.
    newcomers: Mutex<Vec<Follower>>,
}

/// The tasks end when the peers are closed.
pub(crate) fn start<F: Family>(
    family: &str,
    registry: Arc<Registry<F>>,
    clock: Arc<Clock>,
    peers: &Arc<Peers>,
) -> Streams {
    let (mirror, followed, news, awaited, newcomers) = Default::default();
    let (name, peers) = (format!("follow-{family}-1"), Arc::clone(peers));
    let replica = Arc::new(Replica { name, registry, clock, peers, mirror, followed, news, awaited, newcomers });
    let news = Arc::clone(&replica.news);
    replica.registry.share(move || news.notify_one());
    replica.serve_followers();
    replica.peers.spawn(Arc::clone(&replica).publish());
    replica.peers.spawn(Arc::clone(&replica).follow_everyone());
    let (name, followed) = (replica.name.clone(), replica.followed.subscribe());
    let flush = move || {
        let horizon = replica.registry.horizon();
        replica.news.notify_one();
        replica.awaited.notify_one();
        horizon
    };
    Streams { name, followed, flush: Box::new(flush) }
}
