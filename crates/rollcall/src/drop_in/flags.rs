//! The flags that a drop-in command takes: the original's, and then any of `serve`'s.

use std::fmt::Write;
use std::net::{SocketAddr, ToSocketAddrs};

use clap::builder::PossibleValue;
use clap::{Arg, ArgAction, Command, ValueEnum};
use rollcall_nsq::admin::NsqLogLevel;

use super::program::{Meaning, Program};
use crate::settings::sources;

pub(super) struct Flags<'a> {
    pub(super) program: Program,
    pub(super) serve: &'a Command,
}

#[derive(Clone, Copy)]
pub(super) struct Flag<'a> {
    pub(super) meaning: Meaning,
    /// The setting of `serve` that it sets.
    pub(super) setting: Option<&'a Arg>,
}

impl<'a> Flags<'a> {
    pub(super) fn find(&self, name: &str) -> Option<Flag<'a>> {
        let own = self.program.flags().find(|(flag, _)| *flag == name).map(|(_, meaning)| meaning);
        let meaning = own.unwrap_or(Meaning::Same);
        let long = match meaning {
            Meaning::Renamed(long) | Meaning::Listener(long, _) => long,
            _ => name,
        };
        let setting = self.serve.get_arguments().find(|arg| arg.get_long() == Some(long));
        (own.is_some() || setting.is_some()).then_some(Flag { meaning, setting })
    }

    pub(super) fn help(&self) -> String {
        let name = self.program.name();
        let mut help = format!("Rollcall in the place of {name}\n\nUsage: rollcall {name} [FLAGS]\n\n");
        let mut line = |flag: &str, about: String| writeln!(help, "  -{flag}\n        {about}").unwrap_or_default();
        line("config FILE", format!("{name}'s TOML file. Flags win over it"));
        for (name, Flag { meaning, setting }) in self.program.flags().filter_map(|(f, _)| Some((f, self.find(f)?))) {
            let about = setting.and_then(Arg::get_help).map(ToString::to_string).unwrap_or_default();
            let value = setting.and_then(|arg| arg.get_value_names()?.first()).map_or("", |value| value.as_str());
            match (meaning, setting.and_then(|arg| arg.get_default_values().first())) {
                (Meaning::None { .. }, _) => line(name, "Accepted, and has no effect".into()),
                (Meaning::Listener(_, port), _) => line(&format!("{name} HOST:PORT"), format!("{about} [port {port}]")),
                _ if setting.is_some_and(is_switch) => line(name, about),
                (_, Some(default)) => line(&format!("{name} {value}"), format!("{about} [{}]", default.display())),
                (_, None) => line(&format!("{name} {value}"), about),
            }
        }
        line("data-dir DIR", "Keep state across restarts. Without it nothing is written".into());
        line("version", "Print the version".into());
        help + "\nA flag takes one dash or two. The other settings of `rollcall serve --help` can be given too."
    }
}

fn is_switch(setting: &Arg) -> bool {
    matches!(setting.get_action(), ArgAction::SetTrue)
}

impl Flag<'_> {
    pub(super) fn takes_value(self) -> bool {
        self.meaning != Meaning::None { takes_value: false } && !self.setting.is_some_and(is_switch)
    }

    pub(super) fn is_repeatable(self) -> bool {
        self.setting.is_some_and(|setting| matches!(setting.get_action(), ArgAction::Append))
    }

    pub(super) fn is_duration(self) -> bool {
        self.setting.and_then(Arg::get_value_names).is_some_and(|names| names.iter().any(|name| name == "TIME"))
    }

    /// The argument of `serve` for this value, if it takes one to say that.
    pub(super) fn translate(self, value: &str) -> Result<Option<String>, String> {
        let Some((setting, long)) = self.setting.and_then(|arg| Some((arg, arg.get_long()?))) else { return Ok(None) };
        let value = match self.meaning {
            _ if is_switch(setting) => return Ok(boolean(value)?.then(|| format!("--{long}"))),
            meaning if value.is_empty() && meaning != Meaning::SameEvenIfEmpty => return Ok(None),
            Meaning::Listener(..) => listening_address(value)?.to_string(),
            Meaning::LogLevel => log_level(value)?,
            _ => value.to_owned(),
        };
        sources::check(setting, &value)?;
        Ok(Some(format!("--{long}={value}")))
    }
}

fn boolean(text: &str) -> Result<bool, &'static str> {
    match text.to_lowercase().as_str() {
        "1" | "t" | "true" => Ok(true),
        "0" | "f" | "false" => Ok(false),
        _ => Err("expected true or false"),
    }
}

/// As in Go, no host means every address, and a name means its IPv4 address if it has one.
fn listening_address(text: &str) -> Result<SocketAddr, String> {
    let wildcard = if text.starts_with(':') { "0.0.0.0" } else { "" };
    let found = [wildcard, text].concat().to_socket_addrs().map_err(|error| format!("expected HOST:PORT: {error}"))?;
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "the host has no address".into())
}

/// What stops the server is logged as an error, so `fatal` keeps errors.
fn log_level(text: &str) -> Result<String, &'static str> {
    let level = match NsqLogLevel::from_str(text, true) {
        Ok(NsqLogLevel::Fatal) => NsqLogLevel::Error,
        level => level.map_err(|_| "expected debug, info, warn, error or fatal")?,
    };
    Ok(level.to_possible_value().as_ref().map_or("", PossibleValue::get_name).to_owned())
}
