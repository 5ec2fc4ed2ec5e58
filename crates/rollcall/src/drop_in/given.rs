//! Reads a command line as Go's `flag` package does, and a TOML file as NSQ does.

use std::collections::BTreeMap;

use toml::Value;

use super::flags::{Flag, Flags};
use super::program::{Meaning, flag_of_key};
use crate::settings::sources;

/// What one source sets.
#[derive(Default)]
pub(super) struct Given {
    /// The arguments of `serve` that each flag comes to.
    pub(super) arguments: BTreeMap<String, Vec<String>>,
    pub(super) warnings: Vec<String>,
}

pub(super) enum CommandLine {
    Help,
    Version,
    Run { given: Given, config: Option<String> },
}

impl Given {
    fn set(&mut self, name: &str, flag: Flag<'_>, value: &str) -> Result<(), String> {
        if let Meaning::None { .. } = flag.meaning {
            self.warnings.push(format!("--{name} has no meaning here, and is ignored"));
        }
        let argument = flag.translate(value)?;
        let arguments = self.arguments.entry(name.into()).or_default();
        if !flag.is_repeatable() {
            arguments.clear();
        }
        arguments.extend(argument);
        Ok(())
    }
}

pub(super) fn command_line(flags: &Flags<'_>, words: &[String]) -> Result<CommandLine, String> {
    let (mut given, mut config, mut words) = (Given::default(), None, words.iter().map(String::as_str));
    while let Some(word) = words.next() {
        let Some(flag) = word.strip_prefix("--").or(word.strip_prefix('-')).filter(|flag| !flag.is_empty()) else {
            let ignored: Vec<_> = [word].into_iter().filter(|word| *word != "--").chain(words).collect();
            if let Some(first) = ignored.first() {
                let rest = ignored.len() - 1;
                given
                    .warnings
                    .push(format!("{first:?} is not a flag, so it and the {rest} words after it are ignored"));
            }
            break;
        };
        let (name, attached) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        let mut value = || attached.or_else(|| words.next()).ok_or_else(|| format!("--{name} needs a value"));
        match name {
            "h" | "help" => return Ok(CommandLine::Help),
            "version" if attached == Some("false") => {}
            "version" => return Ok(CommandLine::Version),
            "config" => config = Some(value()?.to_owned()).filter(|path| !path.is_empty()),
            _ => {
                let flag = flags.find(name).ok_or_else(|| format!("unknown flag --{name}"))?;
                let value = if flag.takes_value() { value()? } else { attached.unwrap_or("true") };
                given.set(name, flag, value).map_err(|fault| format!("--{name}: {fault}"))?;
            }
        }
    }
    Ok(CommandLine::Run { given, config })
}

/// NSQ passes over keys that it does not know, so here they are only warned of.
pub(super) fn file(flags: &Flags<'_>, path: &str) -> Result<Given, String> {
    let table = sources::read_table(path.as_ref())?;
    let mut given = Given::default();
    for (key, value) in &table {
        let name = flag_of_key(key);
        let Some(flag) = flags.find(&name).filter(|_| name != "config") else {
            given.warnings.push(format!("{key:?} in {path} is not a setting, and is ignored"));
            continue;
        };
        if given.arguments.contains_key(&name) {
            return Err(format!("'{key}' is set twice"));
        }
        let set = |texts: Vec<String>| texts.iter().try_for_each(|text| given.set(&name, flag, text));
        texts(flag, value).and_then(set).map_err(|fault| format!("'{key}': {fault}"))?;
    }
    Ok(given)
}

/// A list may be one text with commas, and a duration without a unit is in milliseconds.
fn texts(flag: Flag<'_>, value: &Value) -> Result<Vec<String>, String> {
    let single = |value: &Value| {
        let text = sources::text_of(value)?;
        Ok(if flag.is_duration() && text.parse::<u64>().is_ok() { text + "ms" } else { text })
    };
    match value {
        Value::Array(values) if flag.is_repeatable() => values.iter().map(single).collect(),
        Value::String(list) if flag.is_repeatable() => Ok(list.split(',').map(|item| item.trim().into()).collect()),
        value => single(value).map(|text| vec![text]),
    }
}
