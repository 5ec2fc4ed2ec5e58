//! What a registry tells the other nodes of a cluster. [`super::merge`] is the other end.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;

use super::rows::{Changes, Row};
use super::{Address, Dot, Family, Registry, Seen};
use crate::Name;

#[derive(Default)]
pub(super) struct Sharing {
    ring: OnceLock<Box<dyn Fn() + Send + Sync>>,
    pending: AtomicBool,
    /// Of other runs.
    pub(super) seen: Mutex<Seen>,
    /// The sequence at the last moment at which some node was out of contact.
    parted_at: AtomicU64,
}

impl<F: Family> Registry<F> {
    /// Starts noting changes for [`Registry::take_news`]. `ring` is called, under a lock, when there are some.
    pub fn share(&self, ring: impl Fn() + Send + Sync + 'static) {
        self.sharing.ring.get_or_init(|| Box::new(ring));
    }

    /// A node that has seen this run up to here shows every change made so far.
    pub fn horizon(&self) -> u64 {
        self.sequence.load(SeqCst)
    }

    /// Read this before the rows that it is to go with, and merge nothing in between.
    pub fn seen(&self) -> Seen {
        let mut seen = self.sharing.seen.lock().clone();
        seen.raise(self.rules().run, self.horizon());
        seen
    }

    /// The rows that were changed here since the last call, and what they reflect.
    pub fn take_news(&self) -> (Vec<Row<F>>, Seen) {
        self.sharing.pending.store(false, SeqCst);
        let (seen, mut rows) = (self.seen(), Vec::new());
        for mut shard in self.shards.each() {
            let news = std::mem::take(&mut shard.news);
            rows.extend(news.into_rows(&shard));
        }
        (rows, seen)
    }

    /// Every row, and what they reflect.
    pub fn snapshot(&self) -> (Vec<Row<F>>, Seen) {
        let (seen, mut rows) = (self.seen(), Vec::new());
        self.shards.each().for_each(|shard| shard.add_rows_to(&mut rows));
        (rows, seen)
    }

    /// Says that some node is out of contact. It may give up on the leases that it knows of, which would end them here
    /// once it is back, so each of them becomes a new claim with its next heartbeat.
    pub fn note_absence(&self) {
        self.sharing.parted_at.store(self.horizon(), Relaxed);
    }

    pub(super) fn may_be_given_up(&self, dot: Dot) -> bool {
        dot.sequence < self.sharing.parted_at.load(Relaxed)
    }

    pub(super) fn note_news(&self, news: &mut Changes, name: &Name, addresses: &[Address]) {
        if let Some(ring) = self.sharing.ring.get().filter(|_| !addresses.is_empty()) {
            news.note_records(name, addresses);
            // A removal has to move the horizon too.
            self.next_dot();
            if !self.sharing.pending.swap(true, SeqCst) {
                ring();
            }
        }
    }
}
