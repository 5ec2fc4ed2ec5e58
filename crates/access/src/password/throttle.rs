//! Spaces out guesses, for each user from each address and for each address as a whole.
//!
//! Nothing is counted against a user alone, so no stranger can lock one out. A password that is sent again, as by an
//! application with a stale one, is no new guess.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, Ipv6Addr};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::Fingerprint;

const PER_USER: Rate = Rate { at_once: 10, spacing_ms: 500 };
const PER_ADDRESS: Rate = Rate { at_once: 200, spacing_ms: 50 };
/// SDKs give up on a request after 3 s.
const LONGEST_WAIT_MS: u64 = 2000;
const GUESSES_REMEMBERED: usize = 8;
const SWEEP_EVERY_MS: u64 = 10_000;

#[derive(Clone, Copy)]
struct Rate {
    at_once: u64,
    spacing_ms: u64,
}

/// The time at which all the guesses so far are paid off.
#[derive(Clone, Copy, Default)]
struct Debt(u64);

impl Debt {
    fn wait_ms(self, rate: Rate, now: u64) -> u64 {
        self.0.saturating_sub(now + (rate.at_once - 1) * rate.spacing_ms)
    }

    fn add(&mut self, rate: Rate, now: u64) {
        self.0 = self.0.max(now) + rate.spacing_ms;
    }
}

/// Turns true if the password is right. Its sender is dropped once it has been checked.
type Verdict = watch::Receiver<bool>;

pub(super) enum Turn {
    After(Duration),
    /// The same password was offered a moment ago.
    Shared(Verdict),
}

#[derive(Default)]
pub(super) struct Throttle {
    origins: papaya::HashMap<IpAddr, Mutex<Origin>>,
    /// A guesser chooses the names, so only their hashes are kept.
    names: RandomState,
    swept: AtomicU64,
}

#[derive(Default)]
struct Origin {
    debt: Debt,
    users: HashMap<u64, Guesses>,
}

#[derive(Default)]
struct Guesses {
    debt: Debt,
    recent: VecDeque<(Fingerprint, Verdict)>,
}

impl Origin {
    fn wait_ms(&self, user: u64, now: u64) -> u64 {
        let for_user = self.users.get(&user).map_or(0, |guesses| guesses.debt.wait_ms(PER_USER, now));
        for_user.max(self.debt.wait_ms(PER_ADDRESS, now))
    }
}

impl Throttle {
    pub(super) fn is_calm(&self, from: IpAddr, user: &str, now: u64) -> bool {
        let origins = self.origins.pin();
        origins.get(&origin_of(from)).is_none_or(|origin| origin.lock().wait_ms(self.names.hash_one(user), now) == 0)
    }

    /// `None` if too many guesses are waiting.
    pub(super) fn turn(
        &self,
        from: IpAddr,
        user: &str,
        guess: Fingerprint,
        verdict: &Verdict,
        now: u64,
    ) -> Option<Turn> {
        self.sweep(now);
        let (origins, user) = (self.origins.pin(), self.names.hash_one(user));
        let mut origin = origins.get_or_insert_with(origin_of(from), Mutex::default).lock();
        let wait_ms = Some(origin.wait_ms(user, now)).filter(|&wait_ms| wait_ms <= LONGEST_WAIT_MS)?;
        let guesses = origin.users.entry(user).or_default();
        if let Some((_, earlier)) = guesses.recent.iter().find(|(earlier, _)| *earlier == guess) {
            return Some(Turn::Shared(earlier.clone()));
        }
        guesses.recent.truncate(GUESSES_REMEMBERED - 1);
        guesses.recent.push_front((guess, verdict.clone()));
        guesses.debt.add(PER_USER, now);
        origin.debt.add(PER_ADDRESS, now);
        Some(Turn::After(Duration::from_millis(wait_ms)))
    }

    fn sweep(&self, now: u64) {
        if self.swept.fetch_update(Relaxed, Relaxed, |last| (now >= last + SWEEP_EVERY_MS).then_some(now)).is_ok() {
            self.origins.pin().retain(|_, origin| {
                let mut origin = origin.lock();
                origin.users.retain(|_, guesses| guesses.debt.0 > now);
                origin.debt.0 > now || !origin.users.is_empty()
            });
        }
    }
}

/// One IPv6 host can have a whole /64.
fn origin_of(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(_) => address,
        IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits() >> 64 << 64).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: u64 = 1_000_000;

    fn wait_ms(throttle: &Throttle, from: &str, user: &str, guess: u64, now: u64) -> Option<u128> {
        throttle.turn(from.parse().unwrap(), user, guess.into(), &watch::channel(false).1, now).map(|turn| match turn {
            Turn::After(wait) => wait.as_millis(),
            Turn::Shared(_) => 0,
        })
    }

    #[test]
    fn guesses_at_one_user_are_free_then_spaced_then_refused() {
        let throttle = Throttle::default();
        let waits: Vec<_> = (0..15).map(|guess| wait_ms(&throttle, "2001:db8::1", "ann", guess, NOW)).collect();
        assert_eq!(waits[..10], [Some(0); 10]);
        assert_eq!(waits[10..], [Some(500), Some(1000), Some(1500), Some(2000), None]);
        assert_eq!(wait_ms(&throttle, "2001:db8::2", "ann", 13, NOW), None, "the same /64, and a recent guess");
        assert_eq!(wait_ms(&throttle, "2001:db8::1", "bob", 0, NOW), Some(0));
        assert_eq!(wait_ms(&throttle, "10.0.0.1", "ann", 0, NOW), Some(0));
        assert_eq!(wait_ms(&throttle, "2001:db8::1", "ann", 99, NOW + 2500), Some(0));
    }

    #[test]
    fn guesses_at_many_users_are_limited_too_and_forgotten_later() {
        let throttle = Throttle::default();
        let waits: Vec<_> = (0..241).map(|user| wait_ms(&throttle, "10.0.0.1", &user.to_string(), 0, NOW)).collect();
        assert_eq!([waits[199], waits[200], waits[239], waits[240]], [Some(0), Some(50), Some(2000), None]);
        wait_ms(&throttle, "10.0.0.2", "ann", 0, NOW + 60_000);
        assert_eq!(throttle.origins.len(), 1);
    }

    #[test]
    fn a_stale_password_is_one_guess() {
        let throttle = Throttle::default();
        assert!((0..1000).all(|_| wait_ms(&throttle, "10.0.0.1", "ann", 7, NOW) == Some(0)));
        assert!(throttle.is_calm("10.0.0.1".parse().unwrap(), "ann", NOW));
    }
}
