//! The `rollcall` program: the command line, settings, wiring and shutdown.

mod command_line;
mod drop_in;
mod logging;
mod nsq;
mod ports;
mod serve;
mod settings;

use std::process::ExitCode;

use command_line::Command;

fn main() -> ExitCode {
    let outcome = match command_line::parse() {
        Command::Serve(settings) => serve::run(*settings),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            ExitCode::FAILURE
        }
    }
}
