//! The way through a row: when each product's server is started, kept and stopped.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use crate::failure::Result;
use crate::options::Options;
use crate::rows::{Jvm, Row};
use crate::server::{Cores, Guard, Launch, Product, Server};
use crate::stats::column_medians;
use crate::trial::{Background, Runs, Trial};

pub(crate) struct Campaign<'a> {
    cores: Cores,
    options: &'a Options,
    /// The JVM that an earlier row left. It is paused, so that it takes nothing from the other servers.
    warm: Option<Server>,
}

impl<'a> Campaign<'a> {
    pub(crate) fn new(cores: Cores, options: &'a Options) -> Self {
        Self { cores, options, warm: None }
    }

    /// The median of each of the row's values, for each product. Progress goes to standard error.
    pub(crate) async fn measure(&mut self, row: &Row) -> BTreeMap<Product, Result<Vec<f64>>> {
        let began = Instant::now();
        let products: Vec<_> = self.options.products().filter(|&product| row.applies_to(product)).collect();
        let mut outcomes: BTreeMap<_, _> = products.iter().map(|&product| (product, Ok(Runs::new()))).collect();
        for (product, runs) in turns(row, &products, self.options.runs.into()) {
            let Some(Ok(so_far)) = outcomes.get_mut(&product) else { continue };
            eprintln!("{} on {product}", row.name);
            match self.trial(row, product, runs, seed(row.name, so_far.len())).await {
                Ok(more) => so_far.extend(more),
                Err(failure) => {
                    eprintln!("  FAILED: {failure}");
                    outcomes.insert(product, Err(failure));
                }
            }
        }
        eprintln!("{} took {:.1?}", row.name, began.elapsed());
        for (product, runs) in outcomes.iter().filter_map(|(product, runs)| Some((product, runs.as_ref().ok()?))) {
            for (figure, columns) in row.columns() {
                let values: Vec<_> = runs.iter().map(|run| figure.show(&run[columns.clone()])).collect();
                eprintln!("  {product}, {}: {}", figure.title, values.join("; "));
            }
        }
        outcomes.into_iter().map(|(product, runs)| (product, runs.map(|runs| column_medians(&runs)))).collect()
    }

    /// A native server is new for every trial. A JVM is kept, since it is only fair to measure it warm.
    async fn trial(&mut self, row: &Row, product: Product, runs: usize, seed: u64) -> Result<Runs> {
        let mut server = match self.warm.take_if(|_| product.is_jvm()).filter(|_| row.jvm != Jvm::Cold) {
            Some(server) => server.resume().await?,
            None => self.start(row, product).await?,
        };
        let (background, mut faults) = Background::new();
        let seeds = fastrand::Rng::with_seed(seed).into();
        let mut trial =
            Trial { server: &mut server, options: self.options, runs, seeds, background, accepts_gzip: false };
        let runs = tokio::select! {
            biased;
            Some(fault) = faults.recv() => Err(fault),
            outcome = (row.load)(&mut trial) => outcome,
        }?;
        if product.is_jvm() {
            self.warm = Some(server.pause().await?);
        }
        Ok(runs)
    }

    async fn start(&self, row: &Row, product: Product) -> Result<Server> {
        let path = self.options.path(product)?;
        if row.is_clustered() {
            return Server::start(Launch::plan_cluster(product, path)?, self.cores).await;
        }
        let guard = match self.options.with_token && product == Product::Rollcall {
            true if row.applies_to(Product::Nsq) => Guard::TokenOrTrust,
            true => Guard::Token,
            false => Guard::Open,
        };
        Server::start(Launch::plan(product, path, self.options.java.as_deref())?.guarded(guard)?, self.cores).await
    }
}

/// Whose trial comes when, and how many runs it makes. The products take turns, in an order that is reversed each
/// time, so that a machine which slows down or speeds up treats them alike. A kept server has its turn in the middle.
fn turns(row: &Row, products: &[Product], runs: usize) -> Vec<(Product, usize)> {
    let (mut order, mut turns) = (products.to_vec(), Vec::new());
    for run in 0..runs {
        for &product in &order {
            if !(row.has_one_server || product.is_jvm() && row.jvm != Jvm::Cold) {
                turns.push((product, 1));
            } else if run == runs / 2 {
                turns.push((product, runs));
            }
        }
        order.reverse();
    }
    turns
}

/// Every server meets the same names, and no two rows share any.
fn seed(row: &str, run: usize) -> u64 {
    let mut hasher = DefaultHasher::new();
    (row, run).hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rows::select;
    use crate::server::Product::{Nacos, RNacos, Rollcall};

    #[test]
    fn native_servers_take_turns_around_the_kept_jvm() {
        assert_eq!(
            turns(select(&["grpc-register".into()])[0], &[Rollcall, RNacos, Nacos], 3),
            [(Rollcall, 1), (RNacos, 1), (Nacos, 3), (RNacos, 1), (Rollcall, 1), (Rollcall, 1), (RNacos, 1)]
        );
    }
}
