use std::fmt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, SystemTime};

use rollcall_registry::{Now, Tick};
use tokio::time::{Instant, sleep};

const PULSE: Duration = Duration::from_millis(100);
/// Serving time runs at most this far past the last pulse.
const LEAD_MICROS: u64 = 300_000;
/// SDKs give up on a request after 3 s, so a pause near that may make them leave.
const STALL_MICROS: u64 = 2_000_000;
/// How long after a stall the connections that it broke are still closing.
const AFTERMATH: Duration = Duration::from_secs(15);

/// Gives the time since the epoch. The default is the system's clock.
pub struct TimeOfDay(pub Box<dyn Fn() -> Duration + Send + Sync>);

impl Default for TimeOfDay {
    fn default() -> Self {
        Self(Box::new(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()))
    }
}

impl TimeOfDay {
    fn micros(&self) -> u64 {
        self.0().as_micros() as u64
    }
}

impl fmt::Debug for TimeOfDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0().fmt(f)
    }
}

/// Tells serving time, which stands still while the process does not run, and the time of day.
///
/// A task has to keep it going. When that task is late, so was everything else, and the time is left out.
#[derive(Debug)]
pub struct Clock {
    origin: Instant,
    skipped: AtomicU64,
    horizon: AtomicU64,
    /// The epoch time of `origin`, in µs. It follows the system's clock forwards only, so that stamps never fall.
    epoch_offset: AtomicU64,
    /// When the last stall ended, or zero.
    stalled_at: AtomicU64,
    /// As `epoch_offset`, for the node whose clock is furthest ahead.
    stamp_offset: AtomicU64,
    time_of_day: TimeOfDay,
}

impl Clock {
    pub(crate) fn start(time_of_day: TimeOfDay) -> Self {
        let (epoch_offset, horizon) = (AtomicU64::new(time_of_day.micros()), AtomicU64::new(LEAD_MICROS));
        let (skipped, stalled_at, stamp_offset) = Default::default();
        Self { origin: Instant::now(), skipped, horizon, epoch_offset, stalled_at, stamp_offset, time_of_day }
    }

    pub fn now(&self) -> Now {
        self.now_from(self.epoch_offset.load(SeqCst))
    }

    /// With the latest time of day that any node has, so that stamps keep rising for a subscriber who changes node.
    pub(crate) fn now_for_stamps(&self) -> Now {
        self.now_from(self.epoch_offset.load(SeqCst).max(self.stamp_offset.load(SeqCst)))
    }

    /// `stamp` was read before it was sent, so two nodes cannot drive each other ahead.
    pub(crate) fn keep_stamps_above(&self, stamp: u64) {
        let (.., elapsed) = self.read();
        self.stamp_offset.fetch_max(stamp.saturating_mul(1000).saturating_sub(elapsed), SeqCst);
    }

    fn now_from(&self, epoch_offset: u64) -> Now {
        let (horizon, running, elapsed) = self.read();
        Now { tick: Tick::from_micros(running.min(horizon)), epoch_ms: epoch_offset.saturating_add(elapsed) / 1000 }
    }

    /// The real time at which serving time reaches `tick`, if nothing stalls. Look at the clock again on waking.
    pub fn instant_of(&self, tick: Tick) -> Instant {
        const FAR: Duration = Duration::from_secs(24 * 3600);
        Instant::now() + (tick - self.now().tick).min(FAR)
    }

    pub async fn sleep_until(&self, tick: Tick) {
        while self.now().tick < tick {
            tokio::time::sleep_until(self.instant_of(tick)).await;
        }
    }

    /// Whether a connection made at `connected` has sat through a stall that is only just over.
    pub(crate) fn stalled_since(&self, connected: Tick) -> bool {
        let (horizon, running, _) = self.read();
        let stalled_at = Tick::from_micros(self.stalled_at.load(SeqCst));
        let unnoticed = running > horizon + STALL_MICROS;
        unnoticed || (stalled_at != Tick::START && connected <= stalled_at && self.now().tick < stalled_at + AFTERMATH)
    }

    /// Runs until it is dropped.
    pub(crate) async fn keep_going(&self) {
        loop {
            sleep(PULSE).await;
            self.pulse(self.time_of_day.micros());
        }
    }

    /// `epoch` has to be read first: a stall after that makes it too early, which does no harm.
    fn pulse(&self, epoch: u64) {
        let (horizon, running, elapsed) = self.read();
        let offset = epoch.saturating_sub(elapsed);
        // A suspended machine shows only as a leap in the time of day.
        let leap = offset.saturating_sub(self.epoch_offset.fetch_max(offset, SeqCst));
        let (tick, late) = (running.min(horizon), running.saturating_sub(horizon));
        if late.max(leap) > STALL_MICROS {
            self.stalled_at.store(tick, SeqCst);
            tracing::warn!(stalled_for = ?Duration::from_micros(late.max(leap)), "the server was not running");
        }
        self.skipped.fetch_add(late, SeqCst);
        self.horizon.store(tick + LEAD_MICROS, SeqCst);
    }

    /// The horizon, serving time if there were no horizon, and real time. [`Clock::pulse`] writes in the opposite
    /// order, so a new horizon is never seen without the time skipped before it.
    fn read(&self) -> (u64, u64, u64) {
        let (horizon, skipped) = (self.horizon.load(SeqCst), self.skipped.load(SeqCst));
        let elapsed = self.origin.elapsed().as_micros() as u64;
        (horizon, elapsed.saturating_sub(skipped), elapsed)
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;

    async fn run(clock: &Clock, seconds: u64) {
        for _ in 0..seconds * 10 {
            advance(PULSE).await;
            clock.pulse(0);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn stamps_do_not_wrap_around_whatever_another_node_sends() {
        let clock = Clock::start(TimeOfDay::default());
        clock.keep_stamps_above(u64::MAX);
        run(&clock, 1).await;
        assert_eq!(clock.now_for_stamps().epoch_ms, u64::MAX / 1000);
    }

    #[tokio::test(start_paused = true)]
    async fn a_stall_is_left_out_of_serving_time_and_remembered_for_a_while() {
        let clock = Clock::start(TimeOfDay::default());
        run(&clock, 5).await;
        let before = clock.now();
        assert_eq!(before.tick - Tick::START, Duration::from_secs(5));
        assert!(!clock.stalled_since(before.tick));

        advance(Duration::from_secs(20)).await;
        assert!(clock.stalled_since(before.tick), "also before the pulse has noticed");
        run(&clock, 1).await;
        let after = clock.now();
        assert_eq!(after.tick - before.tick, Duration::from_millis(1200));
        assert_eq!(after.epoch_ms - before.epoch_ms, 21_000);
        assert_eq!((clock.stalled_since(before.tick), clock.stalled_since(after.tick)), (true, false));

        run(&clock, 15).await;
        assert!(!clock.stalled_since(before.tick));
    }
}
