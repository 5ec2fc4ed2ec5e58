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
    Micros,
    Millis,
    Mebibytes,
    Percent,
    PerSecond,
}

#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// This many times better than the best peer.
    Times(f64),
    /// This many times better than one named peer.
    TimesThan(f64, Product),
    /// Less than this value, whatever the peers do.
    Under(f64),
}

impl Unit {
    /// Three significant digits, or all the digits before the point.
    pub(crate) fn show(self, value: f64) -> String {
        let (scale, suffix) = match self {
            Self::Micros => (1e6, " µs"),
            Self::Millis => (1e3, " ms"),
            Self::Mebibytes => (1.0 / f64::from(1 << 20), " MiB"),
            Self::Percent => (100.0, "%"),
            Self::PerSecond => (1.0, "/s"),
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
    /// How many times better Rollcall is than the peer that the target names, or else than the best one.
    pub(crate) fn ratio(&self, ours: f64, peers: &[(Product, f64)]) -> Option<f64> {
        peers
            .iter()
            .filter(|(peer, _)| !matches!(self.target, Target::TimesThan(_, named) if named != *peer))
            .map(|(_, theirs)| if self.unit == Unit::PerSecond { ours / theirs } else { theirs / ours })
            .min_by(f64::total_cmp)
    }

    /// `None` when the target needs a peer that has no figure.
    pub(crate) fn is_met(&self, ours: f64, peers: &[(Product, f64)]) -> Option<bool> {
        match self.target {
            Target::Times(factor) | Target::TimesThan(factor, _) => Some(self.ratio(ours, peers)? >= factor),
            Target::Under(limit) => Some(ours < limit),
        }
    }

    pub(crate) fn show_target(&self) -> String {
        match self.target {
            Target::Times(factor) => format!("{factor}×"),
            Target::TimesThan(factor, peer) => format!("{factor}× {peer}"),
            Target::Under(limit) => format!("under {}", self.unit.show(limit)),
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
        assert_eq!(cpu.ratio(10.0, &PEERS), Some(2.0));
        assert_eq!(cpu.is_met(10.0, &PEERS), Some(true));
        assert_eq!(cpu.is_met(10.1, &PEERS), Some(false));
        assert_eq!(cpu.is_met(10.0, &[]), None);
    }

    #[test]
    fn a_rate_is_compared_with_the_highest_peer() {
        assert_eq!(figure(Unit::PerSecond, Target::Times(1.5)).ratio(40.0, &PEERS), Some(0.5));
    }

    #[test]
    fn a_named_peer_is_the_only_one_that_counts() {
        let storm = figure(Unit::Millis, Target::TimesThan(4.0, Product::Nacos));
        assert_eq!(storm.ratio(10.0, &PEERS), Some(8.0));
        assert_eq!(storm.is_met(10.0, &PEERS[..1]), None);
    }

    #[test]
    fn an_absolute_target_needs_no_peer() {
        let start = figure(Unit::Millis, Target::Under(0.1));
        assert_eq!((start.is_met(0.09, &[]), start.is_met(0.1, &PEERS)), (Some(true), Some(false)));
    }
}
