//! The side-by-side Markdown table.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

use crate::failure::{Failure, Result};
use crate::figure::Figure;
use crate::rows::Row;
use crate::server::Product;

const BLANK: &str = "–";

pub(crate) struct Table(Vec<Entry>);

struct Entry {
    row: &'static Row,
    outcomes: BTreeMap<Product, Result<Vec<f64>>>,
}

impl Table {
    pub(crate) fn new(rows: &[&'static Row]) -> Self {
        Self(rows.iter().map(|&row| Entry { row, outcomes: BTreeMap::new() }).collect())
    }

    pub(crate) fn record(&mut self, row: &Row, product: Product, outcome: Result<Vec<f64>>) {
        if let Some(entry) = self.0.iter_mut().find(|entry| entry.row.name == row.name) {
            entry.outcomes.insert(product, outcome);
        }
    }

    pub(crate) fn has_failures(&self) -> bool {
        self.failures().next().is_some()
    }

    fn failures(&self) -> impl Iterator<Item = (&Row, Product, &Failure)> {
        self.0.iter().flat_map(|Entry { row, outcomes }| {
            outcomes.iter().filter_map(move |(&product, outcome)| Some((*row, product, outcome.as_ref().err()?)))
        })
    }
}

impl Entry {
    fn cells(&self, figure: &Figure, columns: Range<usize>, products: &BTreeSet<Product>) -> Vec<String> {
        let value = |product| Some(&self.outcomes.get(&product)?.as_ref().ok()?[columns.clone()]);
        let ours = value(Product::Rollcall);
        let peers: Vec<_> =
            products.iter().filter(|&&p| p != Product::Rollcall).filter_map(|&p| Some((p, value(p)?[0]))).collect();

        let mut cells = vec![figure.title.to_owned()];
        cells.extend(products.iter().map(|product| match self.outcomes.get(product) {
            Some(Ok(values)) => figure.show(&values[columns.clone()]),
            Some(Err(_)) => "failed".into(),
            None => BLANK.into(),
        }));
        let ratio = ours.and_then(|ours| figure.ratio(ours, &peers));
        cells.push(ratio.map_or(BLANK.into(), |ratio| figure.show_ratio(ratio)));
        cells.push(figure.show_target().unwrap_or(BLANK.into()));
        let met = match self.outcomes.get(&Product::Rollcall) {
            Some(Err(_)) => Some(false),
            _ => ours.and_then(|ours| figure.is_met(ours, &peers)),
        };
        cells.push(met.map_or(BLANK, |met| if met { "yes" } else { "**no**" }).into());
        cells
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let products: BTreeSet<_> = self.0.iter().flat_map(|entry| entry.outcomes.keys().copied()).collect();
        f.write_str("| Row |")?;
        products.iter().try_for_each(|product| write!(f, " {product} |"))?;
        writeln!(f, " Times better | Target | Met |\n|---|{}---|", "--:|".repeat(products.len() + 2))?;
        for entry in self.0.iter().filter(|entry| !entry.outcomes.is_empty()) {
            for (figure, columns) in entry.row.columns() {
                writeln!(f, "| {} |", entry.cells(figure, columns, &products).join(" | "))?;
            }
        }
        self.failures().try_for_each(|(row, product, failure)| writeln!(f, "\n{product}, `{}`: {failure}", row.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows::select;

    #[test]
    fn a_failure_fills_its_own_cell_and_leaves_the_rest() {
        let rows = select(&["grpc-register".into(), "grpc-push".into()]);
        let mut table = Table::new(&rows);
        table.record(rows[0], Product::Rollcall, Ok(vec![8e-6]));
        table.record(rows[1], Product::Rollcall, Err(Failure::Closed));
        table.record(rows[0], Product::RNacos, Err(Failure::Wrong("no hosts".into())));
        table.record(rows[0], Product::Nacos, Ok(vec![30e-6]));
        table.record(rows[1], Product::Nacos, Ok(vec![0.598]));
        assert!(table.has_failures());
        assert_eq!(
            table.to_string(),
            "| Row | Rollcall | r-nacos | Nacos | Times better | Target | Met |\n\
             |---|--:|--:|--:|--:|--:|---|\n\
             | gRPC register, CPU | 8.00 µs | failed | 30.0 µs | 3.75× | 2.3× | yes |\n\
             | gRPC push, p99 | failed | – | 598 ms | – | 200× | **no** |\n\
             \nr-nacos, `grpc-register`: wrong answer: no hosts\n\
             \nRollcall, `grpc-push`: the server closed a connection\n"
        );
    }
}
