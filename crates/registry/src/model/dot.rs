//! Tells a record that has ended from one that has not arrived yet, with no clock and no tombstone.

use serde::{Deserialize, Serialize};

/// Enough for every run whose records can still be about. Forgetting one can at worst keep a provisional record.
const MAX_RUNS: usize = 64;

/// Names one version of a record on every node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dot {
    /// The run of the node that wrote it. See [`Rules::run`](super::Rules::run).
    pub run: u64,
    /// Its place among the changes of that run.
    pub sequence: u64,
}

/// For each run, the sequence below which a node has heard of every record. One that it covers and lacks has ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen(Vec<(u64, u64)>);

impl Seen {
    pub fn horizon(&self, run: u64) -> u64 {
        self.0.iter().find(|(known, _)| *known == run).map_or(0, |(_, horizon)| *horizon)
    }

    /// The run that was heard of last. In what a node reports, that is its own.
    pub fn latest(&self) -> Option<u64> {
        self.0.first().map(|(run, _)| *run)
    }

    pub(super) fn covers(&self, dot: Dot) -> bool {
        dot.sequence < self.horizon(dot.run)
    }

    /// Keeps the runs in the order in which they were last heard of.
    pub(super) fn raise(&mut self, run: u64, horizon: u64) {
        let horizon = horizon.max(self.horizon(run));
        self.0.retain(|(known, _)| *known != run);
        self.0.insert(0, (run, horizon));
        self.0.truncate(MAX_RUNS);
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        other.0.iter().rev().for_each(|&(run, horizon)| self.raise(run, horizon));
    }
}
