use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Address;
use crate::delivery::SubscriptionId;
use crate::{Name, Tick};

/// How many subjects one client may publish under, and how many it may subscribe to.
pub const MAX_SUBJECTS_PER_CLIENT: usize = 100_000;
pub const MAX_RECORDS_PER_PUBLICATION: usize = 10_000;

/// A Rollcall node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ClientKind {
    /// Lives while its socket is open and answers.
    Connection,
    /// Lives while heartbeats arrive.
    Lease,
    /// Lives in the durable store until it is removed.
    Durable,
}

/// Who a client is. Records and journal entries share it, and may outlast the client.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    pub id: Arc<str>,
    pub kind: ClientKind,
    /// The node that holds the client, and so the only one that writes its records.
    pub origin: NodeId,
    pub address: Address,
    /// The SDK and its version, as the client gives them.
    pub agent: CompactString,
    pub app: CompactString,
    pub since_epoch_ms: u64,
}

/// Why a client ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Closed,
    Silent,
    BrokeProtocol,
    ServerStopped,
    ServerStalled,
    /// The server asked it to connect elsewhere.
    Moved,
    /// The node that held it lost contact with the others.
    CutOff,
    /// An operator ended it.
    Evicted,
}

impl Ending {
    /// The records of a client that ends like this stay, as provisional ones.
    pub fn is_the_servers_doing(self) -> bool {
        matches!(self, Self::ServerStopped | Self::ServerStalled | Self::Moved | Self::CutOff)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClientError {
    #[error("the client has ended")]
    Ended,
    #[error("a client may publish or subscribe to at most {MAX_SUBJECTS_PER_CLIENT} names")]
    TooManySubjects,
    #[error("a batch may hold at most {MAX_RECORDS_PER_PUBLICATION} instances")]
    TooManyRecords,
}

/// The owner of records and subscriptions. When it ends, they end.
#[derive(Debug)]
pub struct Client {
    profile: Arc<Profile>,
    holdings: Mutex<Holdings>,
}

/// Changed only under the lock of the subject's shard, in the same step as the subject, so the two cannot drift.
#[derive(Debug, Default)]
pub(super) struct Holdings {
    pub(super) ended: bool,
    pub(super) returned: Option<Tick>,
    pub(super) expected_back: Option<Tick>,
    /// Sorted and distinct.
    pub(super) published: HashMap<Name, SmallVec<[Address; 1]>>,
    pub(super) subscribed: HashMap<Name, SubscriptionId>,
}

impl Client {
    pub(super) fn new(profile: Profile) -> Self {
        Self { profile: Arc::new(profile), holdings: Mutex::default() }
    }

    pub fn profile(&self) -> &Arc<Profile> {
        &self.profile
    }

    /// Sorted.
    pub fn published(&self) -> Vec<Name> {
        sorted(self.holdings().published.keys())
    }

    /// Sorted.
    pub fn subscribed(&self) -> Vec<Name> {
        sorted(self.holdings().subscribed.keys())
    }

    /// When it last took over a provisional record.
    pub fn returned(&self) -> Option<Tick> {
        self.holdings().returned
    }

    /// If it ends and its records turn provisional, they stay no later than this.
    pub fn expect_back_by(&self, latest: Tick) {
        self.holdings().expected_back = Some(latest);
    }

    pub fn subscribes_to(&self, name: &str) -> bool {
        self.holdings().subscribed.contains_key(name)
    }

    pub(super) fn holdings(&self) -> MutexGuard<'_, Holdings> {
        self.holdings.lock()
    }
}

fn sorted<'a>(names: impl Iterator<Item = &'a Name>) -> Vec<Name> {
    let mut names: Vec<_> = names.cloned().collect();
    names.sort_unstable();
    names
}
