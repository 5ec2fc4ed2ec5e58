//! The recent values of what the charts show, in memory.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;

const MAX_TRENDS: usize = 1000;
const MAX_POINTS: usize = 360;
/// However many people watch a page.
const LEAST_STEP_MS: u64 = 1500;
const KEPT_MS: u64 = 3_600_000;

/// Milliseconds since the epoch, and a value.
pub(crate) type Point = (u64, f64);

#[derive(Default)]
pub(crate) struct Trends(Mutex<HashMap<String, VecDeque<Point>>>);

impl Trends {
    pub(crate) fn of(&self, name: &str) -> Vec<Point> {
        self.0.lock().get(name).into_iter().flatten().copied().collect()
    }

    /// Returns the whole trend. When there are too many, the one that has gone longest without a point is dropped.
    pub(crate) fn note(&self, name: &str, point: Point) -> Vec<Point> {
        let mut trends = self.0.lock();
        if trends.len() >= MAX_TRENDS && !trends.contains_key(name) {
            let idlest = trends.iter().min_by_key(|(_, points)| points.back().map(|point| point.0));
            if let Some(idlest) = idlest.map(|(name, _)| name.clone()) {
                trends.remove(&idlest);
            }
        }
        let points = trends.entry(name.into()).or_default();
        if points.back().is_none_or(|last| point.0 >= last.0 + LEAST_STEP_MS) {
            points.push_back(point);
        }
        while points.len() > MAX_POINTS || points.front().is_some_and(|first| first.0 + KEPT_MS < point.0) {
            points.pop_front();
        }
        points.iter().copied().collect()
    }
}

/// How fast a counter grew, per second. A step in which it fell, as it does when its owner restarts, is left out.
pub(crate) fn rates(counts: &[Point]) -> Vec<Point> {
    let steps = counts.iter().zip(counts.iter().skip(1)).filter(|(from, to)| to.1 >= from.1);
    steps.map(|(from, to)| (to.0, (to.1 - from.1) * 1000.0 / (to.0 - from.0) as f64)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_restarted_counter_gives_no_negative_rate() {
        assert_eq!(rates(&[(0, 10.0), (2000, 30.0), (4000, 5.0), (6000, 5.0)]), [(2000, 10.0), (6000, 0.0)]);
    }

    #[test]
    fn points_and_trends_are_bounded() {
        let trends = Trends::default();
        let lengths = (0..2000).map(|step| trends.note("busy", (step * 1000, 1.0)).len());
        assert_eq!(lengths.max(), Some(MAX_POINTS));
        for number in 0..MAX_TRENDS {
            trends.note(&number.to_string(), (2_000_000, 1.0));
        }
        assert_eq!(trends.note("busy", (2_100_000, 2.0)), [(2_100_000, 2.0)]);
    }
}
