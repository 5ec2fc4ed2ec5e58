//! The side-by-side Markdown table.

use std::fmt;

use super::Results;

const BLANK: &str = "–";

pub(crate) struct Table<'a>(pub &'a Results);

impl fmt::Display for Table<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let products = self.0.products();
        f.write_str("| Row |")?;
        products.iter().try_for_each(|product| write!(f, " {product} |"))?;
        writeln!(f, " Times better | Target | Met |\n|---|{}---|", "--:|".repeat(products.len() + 2))?;
        for line in self.0.lines() {
            let figure = line.figure;
            let values = products
                .iter()
                .map(|product| Some(line.values.get(product)?.map_or("failed".into(), |values| figure.show(values))));
            let verdict = [
                line.ratio.map(|ratio| figure.show_ratio(ratio)),
                figure.show_target(),
                line.is_met.map(|is_met| if is_met { "yes" } else { "**no**" }.into()),
            ];
            write!(f, "| {} |", figure.title)?;
            values.chain(verdict).try_for_each(|cell| write!(f, " {} |", cell.as_deref().unwrap_or(BLANK)))?;
            writeln!(f)?;
        }
        self.0.failures().try_for_each(|(row, product, cause)| writeln!(f, "\n{product}, `{row}`: {cause}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::failure::Failure;
    use crate::rows::select;
    use crate::server::Product::{Nacos, RNacos, Rollcall};

    #[test]
    fn a_failure_fills_its_own_cell_and_leaves_the_rest() {
        let rows = select(&["grpc-register".into(), "grpc-push".into(), "scale-crowd".into()]);
        let (mut results, wrong) = (Results::default(), Err(Failure::Wrong("no hosts".into())));
        results.record(rows[0], [(Rollcall, Ok(vec![8e-6])), (RNacos, wrong), (Nacos, Ok(vec![30e-6]))]);
        results.record(rows[1], [(Rollcall, Err(Failure::Closed)), (Nacos, Ok(vec![0.598]))]);
        results.record(rows[2], [(Rollcall, Ok(vec![80e-6, 50e-6, 2.0, 1048576.0]))]);
        assert_eq!(
            Table(&results).to_string(),
            "| Row | Rollcall | r-nacos | Nacos | Times better | Target | Met |\n\
             |---|--:|--:|--:|--:|--:|---|\n\
             | gRPC register, CPU | 8.00 µs | failed | 30.0 µs | 3.75× | 2.3× | yes |\n\
             | gRPC push, p99 | failed | – | 598 ms | – | 200× | **no** |\n\
             | 15,000 connections at once against 1,500: CPU for each | 80.0 µs against 50.0 µs | – | – \
             | 1.60× as much | within 1.5× | **no** |\n\
             | The same: time until all are registered | 2000 ms | – | – | – | – | – |\n\
             | The same: RSS | 1.00 MiB | – | – | – | – | – |\n\
             \nRollcall, `grpc-push`: the server closed a connection\n\
             \nr-nacos, `grpc-register`: wrong answer: no hosts\n"
        );
    }
}
