use std::hash::{BuildHasher, Hash};

use foldhash::fast::FixedState;
use parking_lot::{Mutex, MutexGuard};

const SHARDS: usize = 64;

/// State split by the hash of a key, so that requests about different keys seldom meet at a lock.
#[derive(Debug)]
pub struct Sharded<T> {
    shards: Box<[Shard<T>]>,
}

/// Aligned so that two locks never share a cache line.
#[derive(Debug, Default)]
#[repr(align(64))]
struct Shard<T>(Mutex<T>);

impl<T: Default> Default for Sharded<T> {
    fn default() -> Self {
        Self { shards: (0..SHARDS).map(|_| Shard::default()).collect() }
    }
}

impl<T> Sharded<T> {
    pub fn lock(&self, key: &(impl Hash + ?Sized)) -> MutexGuard<'_, T> {
        self.shards[FixedState::default().hash_one(key) as usize % SHARDS].0.lock()
    }

    /// Locks each shard in turn. Let go of one before taking the next.
    pub fn each(&self) -> impl Iterator<Item = MutexGuard<'_, T>> {
        self.shards.iter().map(|shard| shard.0.lock())
    }
}
