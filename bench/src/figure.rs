//! One line of the table: what is measured, in which unit, and what Rollcall aims for.

use std::fmt;

use crate::server::Product;

pub(crate) struct Figure {
    pub title: &'static str,
    pub unit: Unit,
    pub target: Target,
}

/// Values are kept in seconds, bytes, cores and operations a second; the unit says how to show them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unit {
    /// Of CPU, for each byte.
    NanosPerByte,
    Micros,
    Millis,
    Minutes,
    Kibibytes,
    Mebibytes,
    Percent,
    PerSecond,
    Count,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// This many times better than the best peer.
    Times(f64),
    /// This many times better than one named peer.
    TimesThan(f64, Product),
    /// Less than this value, whatever the peers do.
    Under(f64),
    /// At most this many times a second value of Rollcall's own, which follows the first in a run.
    Within(f64),
    /// The figure is for information.
    Nothing,
}

impl Unit {
    /// Three significant digits, or all the digits before the point.
    pub(crate) fn show(self, value: f64) -> String {
        let (scale, suffix) = match self {
            Self::NanosPerByte => (1e9, " ns/B"),
            Self::Micros => (1e6, " µs"),
            Self::Millis => (1e3, " ms"),
            Self::Minutes => (1.0 / 60.0, " min"),
            Self::Kibibytes => (1.0 / 1024.0, " KiB"),
            Self::Mebibytes => (1.0 / f64::from(1 << 20), " MiB"),
            Self::Percent => (100.0, "%"),
            Self::PerSecond => (1.0, "/s"),
            Self::Count => (1.0, ""),
        };
        format!("{}{suffix}", Rounded(value * scale))
    }
}

pub(crate) struct Rounded(pub f64);

impl fmt::Display for Rounded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = [100.0, 10.0, 1.0].iter().filter(|&&bound| self.0 < bound).count();
        write!(f, "{:.decimals$}", self.0)
    }
}

impl Figure {
    /// How many of a run's values are this figure's.
    pub(crate) fn width(&self) -> usize {
        if matches!(self.target, Target::Within(_)) { 2 } else { 1 }
    }

    pub(crate) fn show(&self, values: &[f64]) -> String {
        Vec::from_iter(values.iter().map(|&value| self.unit.show(value))).join(" against ")
    }

    /// How many times better Rollcall is than the peer that the target names, or else than the best one. With a
    /// second value of its own, how many times that the first is.
    pub(crate) fn ratio(&self, ours: &[f64], peers: &[(Product, f64)]) -> Option<f64> {
        if let [value, reference] = ours {
            return Some(value / reference);
        }
        peers
            .iter()
            .filter(|(peer, _)| !matches!(self.target, Target::TimesThan(_, named) if named != *peer))
            .map(|(_, theirs)| if self.unit == Unit::PerSecond { ours[0] / theirs } else { theirs / ours[0] })
            .min_by(f64::total_cmp)
    }

    /// `None` without a target, or when it needs a peer that has no figure.
    pub(crate) fn is_met(&self, ours: &[f64], peers: &[(Product, f64)]) -> Option<bool> {
        match self.target {
            Target::Times(factor) | Target::TimesThan(factor, _) => Some(self.ratio(ours, peers)? >= factor),
            Target::Under(limit) => Some(ours[0] < limit),
            Target::Within(factor) => Some(self.ratio(ours, peers)? <= factor),
            Target::Nothing => None,
        }
    }

    pub(crate) fn show_ratio(&self, ratio: f64) -> String {
        format!("{}×{}", Rounded(ratio), if self.width() > 1 { " as much" } else { "" })
    }

    pub(crate) fn show_target(&self) -> Option<String> {
        match self.target {
            Target::Times(factor) => Some(format!("{factor}×")),
            Target::TimesThan(factor, peer) => Some(format!("{factor}× {peer}")),
            Target::Under(limit) => Some(format!("under {}", self.unit.show(limit))),
            Target::Within(factor) => Some(format!("within {factor}×")),
            Target::Nothing => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PEERS: [(Product, f64); 2] = [(Product::RNacos, 20.0), (Product::Nacos, 80.0)];

    fn figure(unit: Unit, target: Target) -> Figure {
        Figure { title: "", unit, target }
    }

    #[test]
    fn a_cost_is_compared_with_the_lowest_peer() {
        let cpu = figure(Unit::Micros, Target::Times(2.0));
        assert_eq!(cpu.ratio(&[10.0], &PEERS), Some(2.0));
        assert_eq!(cpu.is_met(&[10.0], &PEERS), Some(true));
        assert_eq!(cpu.is_met(&[10.1], &PEERS), Some(false));
        assert_eq!(cpu.is_met(&[10.0], &[]), None);
    }

    #[test]
    fn a_rate_is_compared_with_the_highest_peer() {
        assert_eq!(figure(Unit::PerSecond, Target::Times(1.5)).ratio(&[40.0], &PEERS), Some(0.5));
    }

    #[test]
    fn a_named_peer_is_the_only_one_that_counts() {
        let storm = figure(Unit::Millis, Target::TimesThan(4.0, Product::Nacos));
        assert_eq!(storm.ratio(&[10.0], &PEERS), Some(8.0));
        assert_eq!(storm.is_met(&[10.0], &PEERS[..1]), None);
    }

    #[test]
    fn a_cost_at_scale_is_compared_with_the_usual_one() {
        let scaled = figure(Unit::Micros, Target::Within(1.5));
        assert_eq!(scaled.show(&[15e-6, 10e-6]), "15.0 µs against 10.0 µs");
        assert_eq!((scaled.is_met(&[15.0, 10.0], &[]), scaled.is_met(&[15.1, 10.0], &[])), (Some(true), Some(false)));
    }

    #[test]
    fn an_absolute_target_needs_no_peer() {
        let start = figure(Unit::Millis, Target::Under(0.1));
        assert_eq!((start.is_met(&[0.09], &[]), start.is_met(&[0.1], &PEERS)), (Some(true), Some(false)));
    }
}
