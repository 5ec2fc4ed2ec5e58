use std::collections::BTreeSet;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use crate::{Name, Tick};

/// At most one entry for each subject of a shard, and none for a subject that waits for nothing.
#[derive(Default)]
pub(super) struct Timers(BTreeSet<(Tick, Name)>);

impl Timers {
    /// Moves the subject's entry from `armed` to `at`.
    pub(super) fn shift(&mut self, name: &Name, armed: &mut Tick, at: Tick) {
        if *armed != Tick::NEVER {
            self.0.remove(&(*armed, Name::clone(name)));
        }
        if at != Tick::NEVER {
            self.0.insert((at, Name::clone(name)));
        }
        *armed = at;
    }

    pub(super) fn pop_due(&mut self, now: Tick) -> Option<Name> {
        if self.earliest() > now { None } else { self.0.pop_first().map(|(_, name)| name) }
    }

    pub(super) fn earliest(&self) -> Tick {
        self.0.first().map_or(Tick::NEVER, |(at, _)| *at)
    }
}

/// The earliest timer of all shards, and the way to tell whoever sleeps until then that it has moved.
pub(super) struct Alarm {
    earliest: AtomicU64,
    ring: Box<dyn Fn() + Send + Sync>,
}

impl Alarm {
    pub(super) fn new(ring: Box<dyn Fn() + Send + Sync>) -> Self {
        Self { earliest: AtomicU64::new(Tick::NEVER.micros()), ring }
    }

    pub(super) fn earliest(&self) -> Tick {
        Tick::from_micros(self.earliest.load(SeqCst))
    }

    pub(super) fn set(&self, at: Tick) {
        if at < self.earliest() && self.earliest.fetch_min(at.micros(), SeqCst) > at.micros() {
            (self.ring)();
        }
    }

    /// Call this before visiting the shards, and [`Alarm::set`] for each of them.
    pub(super) fn clear(&self) {
        self.earliest.store(Tick::NEVER.micros(), SeqCst);
    }
}
