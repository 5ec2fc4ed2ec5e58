//! `rollcall nsqlookupd` and `rollcall nsqadmin`: the originals' flags and files, put into the settings of `serve`.

mod flags;
mod given;
mod program;

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Arg, Command};
use rollcall_nsq::NSQ_VERSION;

use self::flags::Flags;
use self::given::{CommandLine, Given};
use self::program::Meaning;
pub(crate) use self::program::Program;

pub(crate) struct Translation {
    /// For `serve`.
    pub(crate) arguments: Vec<String>,
    /// To be logged once there is a log.
    pub(crate) warnings: Vec<String>,
    /// The address flags that were left out. Their ports follow `--bind`.
    pub(crate) unplaced: Vec<&'static str>,
}

impl Program {
    /// Its entry in the list of commands. Its flags are read by [`Program::translate`].
    pub(crate) fn command(self) -> Command {
        Command::new(self.name()).about(format!("Stand in for {} alone, with its flags and its file", self.name()))
    }

    /// Exits after printing the help or the version, if one is asked for.
    pub(crate) fn translate(self, serve: &Command, words: &[OsString]) -> Result<Translation, clap::Error> {
        let name = self.name();
        let invalid = |fault: String| {
            clap::Error::raw(ErrorKind::InvalidValue, format!("{fault}\n\n`rollcall {name} --help` lists the flags.\n"))
        };
        let words =
            words.iter().map(|word| word.clone().into_string().map_err(|word| format!("{word:?} is not UTF-8")));
        let words = words.collect::<Result<Vec<_>, _>>().map_err(invalid)?;
        let flags = Flags { program: self, serve };
        let (given, config) = match given::command_line(&flags, &words).map_err(invalid)? {
            CommandLine::Help => print_and_exit(&flags.help()),
            CommandLine::Version => print_and_exit(&format!("{name} v{NSQ_VERSION}")),
            CommandLine::Run { given, config } => (given, config),
        };
        let read = |path: String| given::file(&flags, &path).map_err(|fault| invalid(format!("{path}: {fault}")));
        let mut all = config.map(read).transpose()?.unwrap_or_default();
        all.arguments.extend(given.arguments);
        all.warnings.extend(given.warnings);
        all.arguments.retain(|_, arguments| !arguments.is_empty());

        let sources = ["lookupd-http-address", "nsqd-http-address"].map(|flag| all.arguments.contains_key(flag));
        if self == Self::Admin && sources[0] == sources[1] {
            return Err(invalid("give either --lookupd-http-address or --nsqd-http-address, and not both".into()));
        }
        Ok(self.alone(serve, all))
    }

    /// Turns off every port but this program's. Of two arguments for one setting, the later counts.
    fn alone(self, serve: &Command, given: Given) -> Translation {
        let Given { arguments: given, warnings } = given;
        let mut unplaced = Vec::new();
        let ports = serve.get_arguments().filter_map(Arg::get_long).filter(|long| long.ends_with("-port"));
        let mut arguments: Vec<_> = ports.map(|long| format!("--{long}=off")).collect();
        for (flag, meaning) in self.flags() {
            if let (Meaning::Listener(long, port), false) = (meaning, given.contains_key(flag)) {
                arguments.push(format!("--{long}={port}"));
                unplaced.push(flag);
            }
        }
        arguments.extend(given.into_values().flatten());
        Translation { arguments, warnings, unplaced }
    }
}

fn print_and_exit(text: &str) -> ! {
    use std::io::Write;
    let printed = writeln!(std::io::stdout(), "{text}");
    std::process::exit(i32::from(printed.is_err()))
}

#[cfg(test)]
mod tests {
    use clap::Args;

    use super::*;
    use crate::settings::Settings;

    fn translate(words: &[&str]) -> Translation {
        let words: Vec<_> = words.iter().map(OsString::from).collect();
        Program::Lookupd.translate(&Settings::augment_args(Command::new("serve")), &words).unwrap()
    }

    #[test]
    fn a_default_address_follows_bind_and_a_given_one_is_kept() {
        let Translation { arguments, unplaced, .. } = translate(&["-tcp-address", ":5160"]);
        assert!(arguments.ends_with(&["--lookup-http-port=4161".into(), "--lookup-tcp-port=0.0.0.0:5160".into()]));
        assert_eq!(unplaced, ["http-address"]);
    }

    #[test]
    fn as_in_go_the_last_value_counts_and_flags_end_at_the_first_other_word() {
        let words = ["-log-level=debug", "--log-level", "FATAL", "stray", "-log-level=warn"];
        let Translation { arguments, warnings, .. } = translate(&words);
        assert!(arguments.iter().filter(|argument| argument.starts_with("--log-level")).eq(["--log-level=error"]));
        assert!(warnings[0].starts_with("\"stray\" is not a flag"));
    }

    #[test]
    fn every_flag_with_a_meaning_has_its_setting() {
        let serve = Settings::augment_args(Command::new("serve"));
        for program in Program::ALL {
            for (name, meaning) in program.flags() {
                let setting = Flags { program, serve: &serve }.find(name).unwrap().setting;
                assert_eq!(setting.is_none(), matches!(meaning, Meaning::None { .. }), "{name}");
            }
        }
    }
}
