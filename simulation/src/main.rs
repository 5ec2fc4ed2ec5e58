//! Runs the real Raft, replication and registry code on a simulated network, under faults drawn from a seed, and checks
//! the promises against what the clients were told. `docs/cluster.md` says how to use it.

mod checks;
mod consumers;
mod counter;
#[allow(dead_code, reason = "the store's tests use more of it")]
mod disk;
mod faults;
mod history;
mod machine;
mod providers;
mod wire;
mod world;

use std::process::{Command, ExitCode};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Instant;

use clap::Parser;

use crate::history::History;

/// A crashed node is never freed, so each process runs only a few seeds. The first of them is run twice.
const SEEDS_PER_PROCESS: u64 = 20;

/// Runs a cluster under seeded faults, and checks what its clients were told
#[derive(Parser)]
struct Options {
    /// How many seeds to run
    #[arg(long, default_value_t = 300)]
    seeds: u64,

    #[arg(long, default_value_t = 0)]
    first: u64,

    /// Run this one seed, and print its history
    #[arg(long, value_name = "SEED")]
    replay: Option<u64>,

    /// Start no further seeds once one has failed
    #[arg(long)]
    stop_at_first: bool,

    #[arg(long, hide = true)]
    in_this_process: bool,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let passed = match options.replay {
        Some(seed) => {
            let history = faults::run(seed);
            print!("{history}");
            judge(seed, &history)
        }
        None if options.in_this_process => run_here(&options),
        None => run_in_processes(&options),
    };
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn judge(seed: u64, history: &History) -> bool {
    let verdict = checks::check(history);
    verdict.inspect_err(|broken| println!("seed {seed}: {broken} (simulation/run --replay {seed})")).is_ok()
}

fn run_here(&Options { first, seeds, stop_at_first, .. }: &Options) -> bool {
    let mut passed = true;
    for seed in first..first + seeds {
        let history = faults::run(seed);
        passed &= judge(seed, &history);
        if !passed && stop_at_first {
            break;
        }
        if seed == first && history.to_string() != faults::run(seed).to_string() {
            println!("seed {seed}: a second run went differently");
            passed = false;
        }
    }
    passed
}

fn run_in_processes(&Options { first, seeds, stop_at_first, .. }: &Options) -> bool {
    let (next, end, began) = (AtomicU64::new(first), first + seeds, Instant::now());
    let run_block = |first: u64| {
        let count = SEEDS_PER_PROCESS.min(end - first);
        let arguments = ["--in-this-process".into(), format!("--first={first}"), format!("--seeds={count}")];
        let arguments = arguments.into_iter().chain(stop_at_first.then(|| "--stop-at-first".to_owned()));
        let status = std::env::current_exe().and_then(|program| Command::new(program).args(arguments).status());
        status.inspect_err(|error| println!("cannot start a process: {error}")).is_ok_and(|status| status.success())
    };
    let work = || {
        let blocks = std::iter::repeat_with(|| next.fetch_add(SEEDS_PER_PROCESS, Relaxed));
        let failed = blocks.take_while(|&first| first < end).filter(|&first| !run_block(first));
        failed.inspect(|_| _ = next.fetch_max(if stop_at_first { end } else { 0 }, Relaxed)).count() == 0
    };
    let passed = thread::scope(|scope| {
        let workers: Vec<_> =
            (0..thread::available_parallelism().map_or(1, usize::from)).map(|_| scope.spawn(work)).collect();
        workers.into_iter().all(|worker| worker.join().unwrap_or(false))
    });
    println!("{seeds} seeds in {:.0?}: {}", began.elapsed(), if passed { "every promise held" } else { "FAILED" });
    passed
}
