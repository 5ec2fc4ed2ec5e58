//! A load generator that treats every server alike, checks every answer and prints a side-by-side table.
//!
//! It shares no code with Rollcall, so a misreading of a protocol cannot cancel out.

mod campaign;
mod dns;
mod failure;
mod figure;
mod nacos;
mod nsq;
mod options;
mod report;
mod rows;
mod server;
mod stats;
mod tls;
mod token;
mod trial;
mod web;

use std::process::ExitCode;

use clap::Parser;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::LocalSet;

use crate::campaign::Campaign;
use crate::failure::Result;
use crate::options::Options;
use crate::report::{Page, Results, Table};
use crate::server::Cores;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let options = Options::parse();
    LocalSet::new().run_until(run(&options)).await.unwrap_or_else(|failure| {
        eprintln!("error: {failure}");
        ExitCode::FAILURE
    })
}

async fn run(options: &Options) -> Result<ExitCode> {
    // The servers inherit the limit, and one row needs 15,000 sockets on each side.
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)?;
    let cores = Cores::claim(options.both_cores)?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);

    let page = options.update.as_deref().map(Page::open).transpose()?;
    let (mut rows, mut results) = (rows::select(&options.rows), Results::default());
    rows.sort_by_key(|row| row.jvm);
    let measure = async {
        let mut campaign = Campaign::new(cores, options);
        for row in &rows {
            results.record(row, campaign.measure(row).await);
        }
    };
    // Dropping the measurement kills its server and removes its directory; finished rows are still printed.
    let finished = tokio::select! {
        () = measure => true,
        _ = interrupt.recv() => false,
        _ = terminate.recv() => false,
    };
    print!("{}", Table(&results));
    if let Some(page) = page.filter(|_| finished) {
        page.update(&results)?;
    }
    Ok(if finished && results.failures().next().is_none() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
