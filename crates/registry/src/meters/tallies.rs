use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

const STRIPES: usize = 16;

/// `N` counters that never fall. Each thread adds to a copy of its own, so counting takes no lock, and busy threads do
/// not fight over a cache line. Counters that are never used take no memory.
#[derive(Debug, Default)]
pub struct Tallies<const N: usize>(OnceLock<Box<[Stripe<N>]>>);

#[derive(Debug)]
#[repr(align(64))]
struct Stripe<const N: usize>([AtomicU64; N]);

impl<const N: usize> Tallies<N> {
    pub fn add(&self, place: usize, amount: u64) {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static STRIPE: usize = THREADS.fetch_add(1, Relaxed) % STRIPES);
        let stripes = self.0.get_or_init(|| (0..STRIPES).map(|_| Stripe([const { AtomicU64::new(0) }; N])).collect());
        stripes[STRIPE.with(|stripe| *stripe)].0[place].fetch_add(amount, Relaxed);
    }

    pub fn read(&self) -> [u64; N] {
        let stripes = self.0.get().map_or(&[][..], |stripes| stripes);
        std::array::from_fn(|place| stripes.iter().map(|stripe| stripe.0[place].load(Relaxed)).sum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_count_is_lost_between_threads() {
        let tallies = Tallies::<2>::default();
        assert_eq!(tallies.read(), [0, 0]);
        std::thread::scope(|scope| {
            for _ in 0..STRIPES + 3 {
                scope.spawn(|| (0..1000).for_each(|_| tallies.add(1, 2)));
            }
        });
        assert_eq!(tallies.read(), [0, 38_000]);
    }
}
