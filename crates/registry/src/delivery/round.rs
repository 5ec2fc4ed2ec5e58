use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use crate::journal::{Actor, Event, Journal, RoundReport, SubjectKind};
use crate::{Name, Now, Tick};

const SLOW_ROUND: Duration = Duration::from_secs(1);

/// The change that a round of pushes is about.
#[derive(Clone, Copy)]
pub struct Occasion<'a> {
    pub journal: &'a Arc<Journal>,
    pub kind: SubjectKind,
    pub name: &'a Name,
    pub version: u64,
}

/// Shared by the subscriptions that still owe an answer. The last to let go writes the journal entry.
#[derive(Debug)]
pub(super) struct Round {
    journal: Arc<Journal>,
    kind: SubjectKind,
    name: Name,
    version: u64,
    changed: Tick,
    started: Now,
    finished: AtomicU64,
    acknowledged: AtomicU32,
    failed: AtomicU32,
}

impl Round {
    pub(super) fn new(occasion: Occasion<'_>, changed: Tick, started: Now) -> Self {
        Self {
            journal: Arc::clone(occasion.journal),
            kind: occasion.kind,
            name: Name::clone(occasion.name),
            version: occasion.version,
            changed,
            started,
            finished: AtomicU64::new(0),
            acknowledged: AtomicU32::new(0),
            failed: AtomicU32::new(0),
        }
    }

    /// The version that it is about, and when that was made.
    pub(super) fn change(&self) -> (u64, Tick) {
        (self.version, self.changed)
    }

    pub(super) fn answered(&self, acknowledged: bool, now: Tick) {
        if acknowledged {
            self.journal.meters().acknowledged(self.kind, now - self.changed);
        }
        if acknowledged { &self.acknowledged } else { &self.failed }.fetch_add(1, Relaxed);
        self.finished.fetch_max(now.micros(), Relaxed);
    }
}

impl Drop for Round {
    fn drop(&mut self) {
        let (acknowledged, failed) = (*self.acknowledged.get_mut(), *self.failed.get_mut());
        if acknowledged + failed == 0 {
            return;
        }
        let finished = Tick::from_micros(*self.finished.get_mut());
        let took = finished - self.changed;
        if took > SLOW_ROUND {
            tracing::warn!(subject = &*self.name, ?took, acknowledged, failed, "a round of pushes was slow");
        }
        let event = Event::Pushed(RoundReport { version: self.version, acknowledged, failed, took });
        self.journal.record(self.started + (finished - self.started.tick), self.kind, &self.name, Actor::Server, event);
    }
}
