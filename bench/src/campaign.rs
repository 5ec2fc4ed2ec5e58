//! One product's way through the rows: when its server is started, kept and stopped.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::Instant;

use crate::failure::Result;
use crate::options::Options;
use crate::rows::{Jvm, Row};
use crate::server::{Cores, Launch, Product, Server};
use crate::stats::column_medians;
use crate::token;
use crate::trial::{Background, Trial};

pub(crate) struct Campaign<'a> {
    product: Product,
    path: &'a Path,
    cores: Cores,
    options: &'a Options,
    /// The JVM that the previous row left running.
    warm: Option<Server>,
}

impl<'a> Campaign<'a> {
    pub(crate) fn new(product: Product, path: &'a Path, cores: Cores, options: &'a Options) -> Self {
        Self { product, path, cores, options, warm: None }
    }

    /// The median of each of the row's figures. Progress goes to standard error.
    pub(crate) async fn measure(&mut self, row: &Row) -> Result<Vec<f64>> {
        let began = Instant::now();
        eprintln!("{} on {}", row.name, self.product);
        let outcome = self.runs(row).await;
        match &outcome {
            Ok(runs) => {
                for (column, figure) in row.figures.iter().enumerate() {
                    let values: Vec<_> = runs.iter().map(|run| figure.unit.show(run[column])).collect();
                    eprintln!("  {}: {}", figure.title, values.join(", "));
                }
            }
            Err(failure) => eprintln!("  FAILED: {failure}"),
        }
        eprintln!("  took {:.1?}", began.elapsed());
        outcome.map(|runs| column_medians(&runs))
    }

    /// A native server is new for every run. A JVM is kept, since it is only fair to measure it warm.
    async fn runs(&mut self, row: &Row) -> Result<Vec<Vec<f64>>> {
        let wanted = usize::from(self.options.runs);
        let keep = self.product.is_jvm() && row.jvm != Jvm::Cold;
        let mut runs = Vec::new();
        while runs.len() < wanted {
            let mut server = match self.warm.take().filter(|_| keep) {
                Some(server) => server,
                None => self.start(row).await?,
            };
            let (background, mut faults) = Background::new();
            let mut trial = Trial {
                server: &mut server,
                options: self.options,
                runs: if keep { wanted } else { 1 },
                seeds: fastrand::Rng::with_seed(seed(row.name, runs.len())).into(),
                background,
            };
            runs.extend(tokio::select! {
                biased;
                Some(fault) = faults.recv() => Err(fault),
                outcome = (row.load)(&mut trial) => outcome,
            }?);
            if self.product.is_jvm() {
                server.settle().await?;
                self.warm = Some(server);
            }
        }
        Ok(runs)
    }

    async fn start(&self, row: &Row) -> Result<Server> {
        token::forget();
        if row.is_clustered() {
            return Server::start(Launch::plan_cluster(self.product, self.path)?, self.cores).await;
        }
        let mut launch = Launch::plan(self.product, self.path, self.options.java.as_deref())?;
        if !(self.options.with_token && self.product == Product::Rollcall) {
            return Server::start(launch, self.cores).await;
        }
        launch.ask_for_credentials(row.applies_to(Product::Nsq));
        let server = Server::start(launch, self.cores).await?;
        token::obtain(server.addresses().http).await?;
        Ok(server)
    }
}

/// Every server meets the same names, and no two rows share any.
fn seed(row: &str, run: usize) -> u64 {
    let mut hasher = DefaultHasher::new();
    (row, run).hash(&mut hasher);
    hasher.finish()
}
