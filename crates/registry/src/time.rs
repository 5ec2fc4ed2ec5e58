use std::ops::{Add, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A point in serving time: microseconds that this process has run, less the time it was stalled.
/// Every timeout is measured in it, so a stall counts against no client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tick(u64);

impl Tick {
    pub const START: Self = Self(0);
    pub const NEVER: Self = Self(u64::MAX);

    pub const fn from_micros(micros: u64) -> Self {
        Self(micros)
    }

    pub const fn micros(self) -> u64 {
        self.0
    }
}

impl Add<Duration> for Tick {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(u64::try_from(span.as_micros()).unwrap_or(u64::MAX)))
    }
}

/// Zero if the other tick is the later one.
impl Sub for Tick {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }
}

/// One reading of the clock. Neither part ever falls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Now {
    pub tick: Tick,
    /// For stamps and for people. No timeout depends on it.
    pub epoch_ms: u64,
}

impl Now {
    /// The time of day of a past tick, as if there had been no stall since.
    pub fn epoch_ms_of(self, tick: Tick) -> u64 {
        self.epoch_ms.saturating_sub((self.tick - tick).as_millis() as u64)
    }
}

impl Add<Duration> for Now {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        let tick = self.tick + span;
        Self { tick, epoch_ms: self.epoch_ms + (tick.0 / 1000 - self.tick.0 / 1000) }
    }
}
