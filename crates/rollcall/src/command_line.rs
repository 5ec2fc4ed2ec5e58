use std::ffi::OsString;
use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::process::ExitCode;

use clap::parser::ValueSource;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};
use clap_complete::Shell;

use crate::access::ResetAdminPassword;
use crate::commands::ClientCommand;
use crate::drop_in::{Program, Translation};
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
    /// Give the user admin a new password, through the data directory. The server may be running
    ResetAdminPassword(ResetAdminPassword),
    #[command(flatten)]
    Client(Box<ClientCommand>),
    /// Print a script that completes these commands in a shell
    Completions { shell: Shell },
}

pub(crate) fn print_completions(shell: Shell) -> ExitCode {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "rollcall", &mut script);
    io::stdout().write_all(&script).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Exits with a message if the command line, a variable or the settings file is wrong.
pub(crate) fn parse() -> Command {
    let mut args: Vec<OsString> = std::env::args_os().collect();
    let named = args.iter().take(2).enumerate().find_map(|(place, word)| Some((place, Program::named(word)?)));
    if let Some((place, program)) = named {
        return Command::Serve(drop_in(program, &args[place + 1..]).unwrap_or_else(|error| error.exit()));
    }
    let is_about_the_program = |first: &OsString| ["-h", "--help", "-V", "--version"].iter().any(|flag| first == flag);
    if args.get(1).is_none_or(|first| first.as_encoded_bytes().starts_with(b"-") && !is_about_the_program(first)) {
        args.insert(args.len().min(1), SERVE.into());
    }
    Command::from_arg_matches(&matches(args)).unwrap_or_else(|error| error.exit())
}

fn matches(args: Vec<OsString>) -> ArgMatches {
    let mut command = Command::command().subcommands(Program::ALL.map(Program::command));
    if args.get(1).is_some_and(|first| first == SERVE) {
        command = command
            .mut_subcommand(SERVE, |serve| sources::add_to(serve, &args[1..]).unwrap_or_else(|error| error.exit()));
    }
    command.get_matches_from(args)
}

/// The originals write nothing, so the data directory has no default here. They listen on every address, and
/// so do these once they are told whom to trust.
fn drop_in(program: Program, words: &[OsString]) -> Result<Box<Settings>, clap::Error> {
    let serve = <Settings as clap::Args>::augment_args(clap::Command::new(SERVE));
    let Translation { arguments, mut warnings, unplaced } = program.translate(&serve, words)?;
    let all = matches(["rollcall".into(), SERVE.into()].into_iter().chain(arguments).map(OsString::from).collect());
    let found = all.subcommand_matches(SERVE).unwrap_or(&all);
    let mut settings = Settings::from_arg_matches(found)?;
    if found.value_source("bind") == Some(ValueSource::DefaultValue) {
        if settings.access.trust.is_empty() {
            warnings.extend(unplaced.iter().map(|flag| {
                format!(
                    "--{flag} is on 127.0.0.1, so only this machine can connect; `--trust CIDR` opens it to a network"
                )
            }));
        } else {
            settings.bind = Ipv4Addr::UNSPECIFIED.into();
        }
    }
    let data_dir = settings.data_dir.filter(|_| found.value_source("data_dir") != Some(ValueSource::DefaultValue));
    Ok(Box::new(Settings { data_dir, warnings, is_drop_in: true, ..settings }))
}
