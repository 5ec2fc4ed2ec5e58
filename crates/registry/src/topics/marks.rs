//! An operator's overrides on one connection's record. Each lasts for the tombstone lifetime, or until the record goes.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Name;
use crate::{Address, Now, Tick};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Mark {
    pub(super) since_epoch_ms: u64,
    #[serde(skip)]
    until: Tick,
}

impl Mark {
    pub(super) fn new(now: Now, lifetime: Duration) -> Self {
        Self { since_epoch_ms: now.epoch_ms, until: now.tick + lifetime }
    }
}

/// An nsqd unregisters whatever is deleted on it, and never repeats a registration. So a name that is deleted here is
/// only withheld: if the nsqd has not unregistered it by the time the mark ends, it still has it, and it is listed again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Marks {
    pub(super) address: Address,
    pub(super) tombstone: Option<Mark>,
    pub(super) withheld_topic: Option<Mark>,
    pub(super) withheld_channels: BTreeMap<Name, Mark>,
}

impl Marks {
    pub(super) fn is_empty(&self) -> bool {
        self.tombstone.is_none() && self.withheld_topic.is_none() && self.withheld_channels.is_empty()
    }

    /// Whether a tombstone ended.
    pub(super) fn lapse_tombstone(&mut self, now: Tick) -> bool {
        self.tombstone.take_if(|mark| mark.until <= now).is_some()
    }

    /// Whether anything is withheld no longer.
    pub(super) fn lapse_withheld(&mut self, now: Tick) -> bool {
        let channels = self.withheld_channels.len();
        self.withheld_channels.retain(|_, mark| mark.until > now);
        self.withheld_topic.take_if(|mark| mark.until <= now).is_some() || self.withheld_channels.len() < channels
    }

    pub(super) fn next_lapse(&mut self, now: Tick) -> Tick {
        self.each().map(|mark| mark.until).filter(|until| *until > now).min().unwrap_or(Tick::NEVER)
    }

    /// Sets the marks of an earlier run against this run's clock. The time between the runs counts.
    pub(super) fn resume(&mut self, now: Now, lifetime: Duration) {
        for mark in self.each() {
            let age = Duration::from_millis(now.epoch_ms.saturating_sub(mark.since_epoch_ms));
            mark.until = now.tick + lifetime.saturating_sub(age);
        }
    }

    fn each(&mut self) -> impl Iterator<Item = &mut Mark> {
        self.tombstone.iter_mut().chain(&mut self.withheld_topic).chain(self.withheld_channels.values_mut())
    }
}
