//! The `rollcall` program: the command line, settings, wiring and shutdown.

mod access;
mod client;
mod cluster;
mod command_line;
mod commands;
mod dns;
mod drop_in;
mod logging;
mod nsq;
mod ports;
mod serve;
mod settings;

use std::process::ExitCode;

use command_line::Command;

/// Unlike the system's allocator, it gives freed memory back after a peak, from a thread of its own.
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

fn main() -> ExitCode {
    let outcome = match command_line::parse() {
        Command::Serve(settings) => serve::run(*settings),
        Command::ResetAdminPassword(reset) => {
            return reset
                .run()
                .inspect_err(|error| eprintln!("error: {error}"))
                .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
        }
        Command::Client(command) => return command.run(),
        Command::Completions { shell } => return command_line::print_completions(shell),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            ExitCode::FAILURE
        }
    }
}
