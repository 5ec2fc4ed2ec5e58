//! Running totals of what this node has done since it started.

mod latencies;
mod tallies;

use std::time::Duration;

use latencies::Histogram;
pub use latencies::Latencies;
pub use tallies::Tallies;

use crate::Ending;
use crate::journal::{Cause, Event, SubjectKind};

const REMOVALS: [&str; 6] = ["deregistered", "closed", "silent", "heartbeats_stopped", "never_returned", "other"];

/// By kind of subject: services, topics, configs and everything else.
#[derive(Debug, Default)]
pub struct Meters([KindMeters; 4]);

#[derive(Debug, Default)]
struct KindMeters {
    push_latency: Histogram,
    failed_pushes: Tallies<1>,
    registrations: Tallies<1>,
    removals: Tallies<{ REMOVALS.len() }>,
}

impl Meters {
    /// From a change until a subscriber acknowledged it, with one observation for each subscriber.
    pub fn push_latency(&self, kind: SubjectKind) -> Latencies {
        self.of(kind).push_latency.read()
    }

    /// Pushes that timed out or were refused.
    pub fn failed_pushes(&self, kind: SubjectKind) -> u64 {
        self.of(kind).failed_pushes.read()[0]
    }

    pub fn registrations(&self, kind: SubjectKind) -> u64 {
        self.of(kind).registrations.read()[0]
    }

    /// By the name of their cause.
    pub fn removals(&self, kind: SubjectKind) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        REMOVALS.into_iter().zip(self.of(kind).removals.read())
    }

    pub(crate) fn acknowledged(&self, kind: SubjectKind, took: Duration) {
        self.of(kind).push_latency.observe(took);
    }

    pub(crate) fn count(&self, kind: SubjectKind, event: &Event) {
        let meters = self.of(kind);
        match event {
            Event::Registered(_) => meters.registrations.add(0, 1),
            Event::Removed(_, cause) => meters.removals.add(place_in_removals(*cause), 1),
            Event::PushTimedOut | Event::PushRefused => meters.failed_pushes.add(0, 1),
            _ => {}
        }
    }

    fn of(&self, kind: SubjectKind) -> &KindMeters {
        match kind {
            SubjectKind::Service => &self.0[0],
            SubjectKind::Topic => &self.0[1],
            SubjectKind::Config => &self.0[2],
            _ => &self.0[3],
        }
    }
}

fn place_in_removals(cause: Cause) -> usize {
    match cause {
        Cause::Deregistered => 0,
        Cause::ClientEnded(Ending::Closed) => 1,
        Cause::ClientEnded(Ending::Silent) => 2,
        Cause::HeartbeatsStopped => 3,
        Cause::NeverReturned => 4,
        _ => 5,
    }
}
