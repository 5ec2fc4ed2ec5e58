use std::time::Duration;

use super::Tallies;

const BOUNDS_MICROS: [u64; 14] = [
    250, 500, 1_000, 2_500, 5_000, 10_000, 25_000, 50_000, 100_000, 250_000, 500_000, 1_000_000, 2_500_000, 10_000_000,
];
/// The last takes what is above every bound.
const BUCKETS: usize = BOUNDS_MICROS.len() + 1;
const SUM: usize = BUCKETS;

#[derive(Debug, Default)]
pub(super) struct Histogram(Tallies<{ BUCKETS + 1 }>);

/// One reading of a histogram.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Latencies([u64; BUCKETS + 1]);

impl Histogram {
    pub(super) fn observe(&self, took: Duration) {
        let micros = took.as_micros() as u64;
        self.0.add(BOUNDS_MICROS.partition_point(|&bound| bound < micros), 1);
        self.0.add(SUM, micros);
    }

    pub(super) fn read(&self) -> Latencies {
        Latencies(self.0.read())
    }
}

impl Latencies {
    /// What was observed after an earlier reading.
    pub fn since(&self, earlier: &Self) -> Self {
        Self(std::array::from_fn(|place| self.0[place].saturating_sub(earlier.0[place])))
    }

    pub fn count(&self) -> u64 {
        self.0[..BUCKETS].iter().sum()
    }

    pub fn sum(&self) -> Duration {
        Duration::from_micros(self.0[SUM])
    }

    /// Each bound, and how many took no longer.
    pub fn cumulative(&self) -> impl Iterator<Item = (Duration, u64)> {
        BOUNDS_MICROS.into_iter().zip(self.0).scan(0, |below, (bound, count)| {
            *below += count;
            Some((Duration::from_micros(bound), *below))
        })
    }

    /// Interpolates within a bucket, as Prometheus does, and stops at the last bound. `None` without observations.
    pub fn quantile(&self, share: f64) -> Option<Duration> {
        let rank = share.clamp(0.0, 1.0) * self.count() as f64;
        let (mut floor, mut below) = (Duration::ZERO, 0);
        for (bound, up_to) in self.cumulative() {
            if up_to > below && up_to as f64 >= rank {
                return Some(floor + (bound - floor).mul_f64((rank - below as f64) / (up_to - below) as f64));
            }
            (floor, below) = (bound, up_to);
        }
        (self.count() > 0).then_some(floor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_of_what_came_between_two_readings() {
        let histogram = Histogram::default();
        histogram.observe(Duration::from_secs(60));
        let earlier = histogram.read();
        assert_eq!(earlier.quantile(0.5), Some(Duration::from_secs(10)));
        assert_eq!(earlier.since(&earlier).quantile(0.5), None);

        [600, 1000, 1001, 2000].map(Duration::from_micros).into_iter().for_each(|took| histogram.observe(took));
        let between = histogram.read().since(&earlier);
        assert_eq!((between.count(), between.sum()), (4, Duration::from_micros(4601)));
        let quantiles = [0.25, 0.5, 1.0].map(|share| between.quantile(share).unwrap().as_micros());
        assert_eq!(quantiles, [750, 1000, 2500]);
    }
}
