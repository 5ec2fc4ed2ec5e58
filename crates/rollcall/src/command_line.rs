use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::settings::{Settings, sources};

const SERVE: &str = "serve";

/// A service registry that stands in for the Nacos server, nsqlookupd and nsqadmin
#[derive(Debug, Parser)]
#[command(
    name = "rollcall",
    version,
    propagate_version = true,
    after_help = "With no command, `serve` is meant. `rollcall serve --help` lists its settings."
)]
pub(crate) enum Command {
    /// Run the server
    #[command(after_help = sources::HELP, args_override_self = true)]
    Serve(Box<Settings>),
}

/// Exits with a message if the command line, a variable or the settings file is wrong.
pub(crate) fn parse() -> Command {
    let mut args: Vec<OsString> = std::env::args_os().collect();
    let is_about_the_program = |first: &OsString| ["-h", "--help", "-V", "--version"].iter().any(|flag| first == flag);
    if args.get(1).is_none_or(|first| first.as_encoded_bytes().starts_with(b"-") && !is_about_the_program(first)) {
        args.insert(args.len().min(1), SERVE.into());
    }
    let mut command = Command::command();
    if args.get(1).is_some_and(|first| first == SERVE) {
        command = command
            .mut_subcommand(SERVE, |serve| sources::add_to(serve, &args[1..]).unwrap_or_else(|error| error.exit()));
    }
    Command::from_arg_matches(&command.get_matches_from(args)).unwrap_or_else(|error| error.exit())
}
