//! What the calls under way to one server have in common.

use std::sync::{Arc, Weak};

use bytes::Bytes;
use foldhash::HashMap;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, WeakShared};
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::CallError;

/// Keeps a server that hangs from using up the turns of all the others.
const MAX_CALLS_PER_HOST: usize = 8;

type Read = BoxFuture<'static, Result<Bytes, CallError>>;

#[derive(Default)]
pub(super) struct Hosts(Mutex<HashMap<String, Weak<Host>>>);

impl Hosts {
    pub(super) fn get(&self, address: &str) -> Arc<Host> {
        let mut hosts = self.0.lock();
        if let Some(host) = hosts.get(address).and_then(Weak::upgrade) {
            return host;
        }
        let host = Arc::new(Host { turns: Semaphore::new(MAX_CALLS_PER_HOST), reads: Mutex::default() });
        // Clearing out only when the table would grow keeps the cost per call constant.
        if hosts.len() == hosts.capacity() {
            hosts.retain(|_, host| host.strong_count() > 0);
            let in_use = hosts.len();
            hosts.reserve(in_use);
        }
        hosts.insert(address.to_owned(), Arc::downgrade(&host));
        host
    }
}

/// Lives as long as a call to its server is under way.
pub(super) struct Host {
    pub(super) turns: Semaphore,
    reads: Mutex<HashMap<String, WeakShared<Read>>>,
}

impl Host {
    /// Joins the read of `target` that is under way, or starts one. It is dropped with its last reader.
    pub(super) fn share(&self, target: &str, start: impl FnOnce() -> Read) -> Shared<Read> {
        let mut reads = self.reads.lock();
        if let Some(read) = reads.get(target).and_then(WeakShared::upgrade).filter(|read| read.peek().is_none()) {
            return read;
        }
        if reads.len() == reads.capacity() {
            reads.retain(|_, read| read.upgrade().is_some());
        }
        let read = start().shared();
        reads.extend(read.downgrade().map(|weak| (target.to_owned(), weak)));
        read
    }

    /// Called after a write, so that nobody who has seen it finish is given an answer from before it.
    pub(super) fn stop_sharing(&self) {
        self.reads.lock().clear();
    }
}
