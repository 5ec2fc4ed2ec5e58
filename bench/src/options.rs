//! The command line.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::PossibleValuesParser;

use crate::failure::{Failure, Result};
use crate::rows;
use crate::server::Product;

/// Starts each given server on loopback, loads it, checks its answers and prints a Markdown table.
#[derive(Debug, clap::Parser)]
#[command(group = clap::ArgGroup::new("servers").required(true).multiple(true))]
pub(crate) struct Options {
    /// The rollcall binary
    #[arg(long, value_name = "FILE", value_parser = existing, group = "servers")]
    rollcall: Option<PathBuf>,
    /// The r-nacos binary
    #[arg(long, value_name = "FILE", value_parser = existing, group = "servers")]
    rnacos: Option<PathBuf>,
    /// nacos-server.jar
    #[arg(long, value_name = "FILE", value_parser = existing, group = "servers")]
    nacos: Option<PathBuf>,
    /// The directory that holds nsqlookupd and nsqadmin
    #[arg(long, value_name = "DIR", value_parser = existing, group = "servers")]
    nsq: Option<PathBuf>,
    /// The Java launcher for Nacos [default: java on the PATH]
    #[arg(long, value_name = "FILE", value_parser = existing)]
    pub java: Option<PathBuf>,
    /// Rows or groups to run, separated by commas [default: all but endurance]
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(rows::selectors()))]
    pub rows: Vec<String>,
    /// Runs of each row; the table shows their median
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    pub runs: u16,
    /// Length of one run of a request row
    #[arg(long, default_value = "1s", value_parser = humantime::parse_duration)]
    pub duration: Duration,
    /// Longest time that Nacos is warmed for one row
    #[arg(long, default_value = "20s", value_parser = humantime::parse_duration)]
    pub warm_up: Duration,
    /// Length of the endurance row
    #[arg(long, default_value = "30m", value_parser = humantime::parse_duration)]
    pub endure: Duration,
    /// Rollcall asks for credentials, and each request to it carries a token
    #[arg(long)]
    pub with_token: bool,
    /// Every server may use the generator's core too, which is for profiling and not for comparing
    #[arg(long)]
    pub both_cores: bool,
    /// Put the rows into this page's table, and into the .json and .svg files beside it. Other rows are kept
    #[arg(long, value_name = "PAGE", conflicts_with_all = ["with_token", "both_cores"])]
    pub update: Option<PathBuf>,
}

impl Options {
    /// The servers to measure, in the order of the table's columns.
    pub(crate) fn products(&self) -> impl Iterator<Item = Product> {
        let all = [Product::Rollcall, Product::RNacos, Product::Nacos, Product::Nsq];
        all.into_iter().filter(|&product| self.path(product).is_ok())
    }

    pub(crate) fn path(&self, product: Product) -> Result<&Path> {
        let path = match product {
            Product::Rollcall => &self.rollcall,
            Product::RNacos => &self.rnacos,
            Product::Nacos => &self.nacos,
            Product::Nsq => &self.nsq,
        };
        path.as_deref().ok_or_else(|| Failure::Start(format!("no path to {product} was given")))
    }
}

/// Servers run in a directory of their own, so their paths must be absolute.
fn existing(path: &str) -> std::io::Result<PathBuf> {
    std::fs::metadata(path)?;
    std::path::absolute(path)
}
