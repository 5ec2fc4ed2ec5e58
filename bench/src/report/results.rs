//! What each product achieved in each row, in a form that can be kept between runs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::failure::Result;
use crate::figure::Figure;
use crate::rows::{ROWS, Row};
use crate::server::Product;

/// By the name of the row.
#[derive(Default, Deserialize)]
pub(crate) struct Results(BTreeMap<String, BTreeMap<Product, Outcome>>);

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Outcome {
    Values(Vec<f64>),
    Failed(String),
}

/// One figure of a row that was measured.
pub(super) struct Line<'a> {
    pub figure: &'static Figure,
    /// `None` for a product that failed.
    pub values: BTreeMap<Product, Option<&'a [f64]>>,
    pub ratio: Option<f64>,
    pub is_met: Option<bool>,
}

impl Results {
    pub(crate) fn record(&mut self, row: &Row, outcomes: impl IntoIterator<Item = (Product, Result<Vec<f64>>)>) {
        let outcome = |outcome: Result<Vec<f64>>| match outcome {
            Ok(values) if values.iter().all(|value| value.is_finite()) => Outcome::Values(values),
            Ok(values) => Outcome::Failed(format!("not all are numbers: {values:?}")),
            Err(failure) => Outcome::Failed(failure.to_string()),
        };
        let outcomes: BTreeMap<_, _> = outcomes.into_iter().map(|(product, it)| (product, outcome(it))).collect();
        if !outcomes.is_empty() {
            self.0.insert(row.name.into(), outcomes);
        }
    }

    /// A newer row replaces the old one for all products, since only figures of one run compare. A row that is gone, or
    /// has other figures now, is dropped.
    pub(super) fn refresh(&mut self, newer: &Self) {
        self.0.extend(newer.0.clone());
        self.0.retain(|name, outcomes| {
            let width = ROWS.iter().find(|row| row.name == name).and_then(|row| Some(row.columns().last()?.1.end));
            let misfits = |outcome: &Outcome| matches!(outcome, Outcome::Values(values) if Some(values.len()) != width);
            width.is_some() && !outcomes.values().any(misfits)
        });
    }

    /// With a line for each row, so that a diff shows which were measured again.
    pub(super) fn to_json(&self) -> Result<String> {
        let lines =
            self.0.iter().map(|(name, outcomes)| Ok(format!("  {name:?}: {}", serde_json::to_string(outcomes)?)));
        Ok(format!("{{\n{}\n}}\n", lines.collect::<Result<Vec<_>>>()?.join(",\n")))
    }

    pub(super) fn products(&self) -> BTreeSet<Product> {
        self.0.values().flat_map(|outcomes| outcomes.keys().copied()).collect()
    }

    /// The row, the product and the cause.
    pub(crate) fn failures(&self) -> impl Iterator<Item = (&str, Product, &str)> {
        self.0.iter().flat_map(|(row, outcomes)| {
            outcomes.iter().filter_map(|(&product, outcome)| match outcome {
                Outcome::Failed(cause) => Some((row.as_str(), product, cause.as_str())),
                Outcome::Values(_) => None,
            })
        })
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        ROWS.iter().filter_map(|row| Some((row, self.0.get(row.name)?))).flat_map(|(row, outcomes)| {
            row.columns().map(|(figure, columns)| {
                let values = outcomes.iter().map(|(&product, outcome)| match outcome {
                    Outcome::Values(values) => (product, values.get(columns.clone())),
                    Outcome::Failed(_) => (product, None),
                });
                Line::new(figure, values.collect())
            })
        })
    }
}

impl<'a> Line<'a> {
    fn new(figure: &'static Figure, values: BTreeMap<Product, Option<&'a [f64]>>) -> Self {
        let peers = values.iter().filter(|(product, _)| **product != Product::Rollcall);
        let peers: Vec<_> = peers.filter_map(|(&peer, &values)| Some((peer, values?[0]))).collect();
        let (ratio, is_met) = match values.get(&Product::Rollcall) {
            Some(Some(ours)) => (figure.ratio(ours, &peers), figure.is_met(ours, &peers)),
            Some(None) => (None, Some(false)),
            None => (None, None),
        };
        Self { figure, values, ratio, is_met }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refresh_replaces_whole_rows_keeps_the_others_and_drops_what_no_longer_fits() {
        let read = |json| serde_json::from_str::<Results>(json).unwrap();
        let mut kept = read(
            r#"{"grpc-register": {"Rollcall": [1.0], "Nacos": [2.0]}, "nsq-nodes": {"Nsq": "too slow"},
                "grpc-storm": {"Rollcall": [1.0]}, "renamed": {"Rollcall": "failed"}}"#,
        );
        kept.refresh(&read(r#"{"grpc-register": {"Rollcall": [3.0]}}"#));
        assert_eq!(
            kept.to_json().unwrap(),
            "{\n  \"grpc-register\": {\"Rollcall\":[3.0]},\n  \"nsq-nodes\": {\"Nsq\":\"too slow\"}\n}\n"
        );
    }
}
