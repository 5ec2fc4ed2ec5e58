use std::time::Duration;

use crate::Tick;

/// No change is held for longer, unless the operator asks for a longer push delay.
const LONGEST_HOLD: Duration = Duration::from_millis(500);
/// A subject under churn may push 100 MB a second, which is a few percent of a core.
const BYTES_PER_MICROSECOND: usize = 100;
/// What a push costs apart from its bytes: system calls and an acknowledgement.
const PUSH_OVERHEAD_BYTES: usize = 10_000;
/// Churn counts as over after this share of the pause has passed without a change.
const QUIET_SHARE: u32 = 20;

/// Decides when the changes of one subject go out.
///
/// The first goes at once, and each round is paid for by a pause in proportion to its bytes. Changes during the pause
/// are merged. If they stop, one round may go early, so that the end of a storm is not kept waiting.
#[derive(Debug, Default)]
pub(super) struct Pacer {
    /// The first and the last change that has not gone out.
    waiting: Option<(Tick, Tick)>,
    paid_until: Tick,
    pause: Duration,
    went_early: bool,
}

impl Pacer {
    pub(super) fn changed(&mut self, now: Tick) {
        self.waiting = Some((self.waiting.map_or(now, |(first, _)| first), now));
    }

    pub(super) fn due(&self, least_wait: Duration) -> Tick {
        let Some((first, last)) = self.waiting else { return Tick::NEVER };
        let quiet = if self.went_early { Tick::NEVER } else { last + self.pause / QUIET_SHARE };
        self.paid_until.min(quiet).max(first + least_wait)
    }

    /// Returns when the oldest change of the round was made.
    pub(super) fn round_started(&mut self, subscribers: usize, bytes: usize, now: Tick) -> Tick {
        let cost = subscribers.saturating_mul(bytes + PUSH_OVERHEAD_BYTES);
        self.pause = Duration::from_micros((cost / BYTES_PER_MICROSECOND) as u64).min(LONGEST_HOLD);
        self.went_early = now < self.paid_until;
        self.paid_until = (self.paid_until.max(now) + self.pause).min(now + LONGEST_HOLD);
        self.waiting.take().map_or(now, |(first, _)| first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ms(millis: u64) -> Tick {
        Tick::from_micros(millis * 1000)
    }

    /// The times of the rounds, in ms, for a subject whose round costs a pause of 400 ms.
    fn rounds(changes: impl IntoIterator<Item = u64>, least_wait: u64) -> Vec<u64> {
        let changes: Vec<_> = changes.into_iter().collect();
        let mut pacer = Pacer::default();
        let started = |&now: &u64| {
            if changes.contains(&now) {
                pacer.changed(ms(now));
            }
            let due = pacer.due(Duration::from_millis(least_wait)) <= ms(now);
            if due {
                pacer.round_started(1000, 30_000, ms(now));
            }
            due
        };
        (0..3000).filter(started).collect()
    }

    #[test]
    fn a_change_after_a_quiet_time_goes_at_once() {
        assert_eq!(rounds([5, 1000], 0), [5, 1000]);
    }

    #[test]
    fn churn_is_merged_and_its_end_goes_early() {
        assert_eq!(rounds((0..=900).step_by(5), 0), [0, 400, 800, 920]);
    }

    #[test]
    fn spaced_changes_cannot_buy_a_round_each() {
        assert_eq!(rounds((0..=1100).step_by(50), 0), [0, 70, 570, 620, 1120]);
    }

    #[test]
    fn the_push_delay_is_a_least_wait() {
        assert_eq!(rounds([0, 100, 2000], 700), [700, 2700]);
    }
}
