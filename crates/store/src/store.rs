use std::fmt;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::FutureExt;
use redb::StorageBackend;
use redb::backends::InMemoryBackend;
use rollcall_peer::{Network, Peers};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::Instant;

use crate::backup::Image;
use crate::disk::{self, Disk, Writer};
use crate::proposer::{Proposal, Proposer, Request};
use crate::raft::Engine;
use crate::state::State;
use crate::{
    Change, Freshness, MAX_TRANSACTION_BYTES, Member, Outcome, Revision, Row, Scan, StoreError, Table, Transaction,
};

/// How much may wait for the disk before commits are refused.
const MAX_QUEUED_BYTES: usize = 2 * MAX_TRANSACTION_BYTES;

/// A handle on the store. Clones share it.
#[derive(Clone)]
pub struct Store {
    node: u64,
    state: Arc<State>,
    requests: mpsc::UnboundedSender<Request>,
    queue_room: Arc<Semaphore>,
    member: Option<Arc<Member>>,
}

impl Store {
    /// Opens the store in a directory, making either if it is new. Every acknowledged write is applied on return.
    pub async fn open(directory: &Path) -> Result<Self, StoreError> {
        Self::open_in(directory, None).await
    }

    /// As [`Store::open`]. With a network the store is a member of a cluster: it may lag behind or be empty at first,
    /// and it takes no writes before its peers are opened.
    pub async fn open_in(directory: &Path, network: Option<Network>) -> Result<Self, StoreError> {
        let directory = directory.to_owned();
        Self::start(Writer::thread()?, move || disk::open_directory(&directory), network).await
    }

    /// An empty store that writes no file.
    pub async fn in_memory() -> Result<Self, StoreError> {
        Self::start(Writer::Inline, || Disk::open(InMemoryBackend::new(), Path::new("memory"), None), None).await
    }

    /// Opens the store on a simulated disk, which must not block.
    pub async fn on_backend(backend: impl StorageBackend, network: Option<Network>) -> Result<Self, StoreError> {
        Self::start(Writer::Inline, || Disk::open(backend, Path::new("simulated"), None), network).await
    }

    async fn start(
        writer: Writer,
        open: impl FnOnce() -> Result<Disk, StoreError> + Send + 'static,
        network: Option<Network>,
    ) -> Result<Self, StoreError> {
        let state = writer.run(|| State::load(Arc::new(open()?))).await?;
        let node = state.disk.node()?;
        let peers = network.map(|network| Peers::new(network, node));
        let engine = Arc::new(Engine::start(state.clone(), writer, peers.clone()).boxed().await?);
        let member = match peers {
            Some(peers) => Some(Member::start(engine.clone(), peers).boxed().await?),
            None => None,
        };
        let (requests, queue) = mpsc::unbounded_channel();
        tokio::spawn(Proposer { engine, member: member.clone() }.run(queue));
        Ok(Self { node, state, requests, queue_room: Arc::new(Semaphore::new(MAX_QUEUED_BYTES)), member })
    }

    /// `None` on a standalone server.
    pub fn member(&self) -> Option<&Arc<Member>> {
        self.member.as_ref()
    }

    pub fn is_clustered(&self) -> bool {
        self.member.is_some()
    }

    /// Work that one node does for all is done where this holds. For a moment it may hold on two.
    pub fn leads(&self) -> bool {
        self.member.as_ref().is_none_or(|member| member.leader() == Some(self.node))
    }

    /// Waits until reads show every acknowledged write, unless no leader can be had. Callers share the round trip.
    pub async fn catch_up(&self) -> Result<Freshness, StoreError> {
        match &self.member {
            Some(member) => member.catch_up().boxed().await,
            None => Ok(Freshness::Current),
        }
    }

    /// Call this before reading what decides a write, since a write that seems needless is never checked.
    pub async fn catch_up_to_write(&self) -> Result<(), StoreError> {
        match &self.member {
            Some(member) => member.catch_up_to_write().boxed().await,
            None => Ok(()),
        }
    }

    /// The random number that this node was given when its data directory was made.
    pub fn node_id(&self) -> u64 {
        self.node
    }

    /// Resolves once the transaction is on disk and applied, and observers have been told.
    ///
    /// The transaction is queued by this call, in call order, and goes ahead even if the future is dropped.
    pub fn commit(&self, transaction: Transaction) -> impl Future<Output = Result<Outcome, StoreError>> + use<> {
        let queued = self.enqueue(transaction);
        async move { queued?.await.map_err(|_| StoreError::Closed)? }
    }

    fn enqueue(&self, transaction: Transaction) -> Result<oneshot::Receiver<Result<Outcome, StoreError>>, StoreError> {
        let bytes = transaction.weight();
        if let Some(fault) = transaction.fault {
            return Err(fault);
        }
        if transaction.is_too_large() {
            return Err(StoreError::TooLarge { what: "transaction", bytes, limit: MAX_TRANSACTION_BYTES });
        }
        if let Some(member) = &self.member {
            member.check_level(transaction.level)?;
        }
        let room = self.queue_room.clone().try_acquire_many_owned(bytes as u32).map_err(|_| StoreError::Busy)?;
        let (reply, outcome) = oneshot::channel();
        let proposal = Proposal { steps: transaction.steps, reply, room, since: Instant::now() };
        self.requests.send(Request::Commit(proposal)).map_err(|_| StoreError::Closed)?;
        Ok(outcome)
    }

    pub fn get(&self, table: Table, key: impl AsRef<[u8]>) -> Result<Option<Row>, StoreError> {
        self.state.get(table, key.as_ref())
    }

    /// The keys and rows that `scan` selects, all as of one moment. Commits wait meanwhile, so page through large tables.
    pub fn scan(&self, table: Table, scan: &Scan) -> Result<Vec<(Bytes, Row)>, StoreError> {
        self.state.scan(table, scan)
    }

    pub fn image(&self) -> Result<Image, StoreError> {
        self.state.image()
    }

    /// That of the last transaction applied.
    pub fn revision(&self) -> Revision {
        self.state.revision()
    }

    /// False while the disk is full, and after it has failed.
    pub fn is_healthy(&self) -> bool {
        self.state.disk.health().is_ok()
    }

    /// Calls `observer` with the tables' present rows before returning, table by table in key order, and from then on
    /// with every change to them in commit order, until the store shuts down.
    ///
    /// It runs in the path of every commit, so it must be quick. It may read the store, but not add an observer.
    /// An error during the replay is returned and ends the observation; a later one is logged.
    pub fn observe(
        &self,
        tables: &[Table],
        observer: impl FnMut(Change<'_>) -> Result<(), StoreError> + Send + 'static,
    ) -> Result<(), StoreError> {
        self.state.observe(tables, Box::new(observer))
    }

    /// Finishes the commits made so far, closes the database and releases the directory.
    pub async fn shutdown(&self) {
        // Refused only if the store has shut down already.
        let _ = self.requests.send(Request::Shutdown);
        self.requests.closed().await;
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Store({:016x})", self.node)
    }
}
