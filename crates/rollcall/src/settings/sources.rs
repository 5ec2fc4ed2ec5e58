//! Lets variables and a TOML file stand behind the flags. A flag wins over a variable, and that over the file.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command};
use toml::{Table, Value};

pub(crate) const HELP: &str = "Each setting is also a variable and a key of the --config file: \
    --data-dir is ROLLCALL_DATA_DIR and data_dir. A flag wins over a variable, and a variable over the file.";

/// Gives each flag its variable, and the file's value as its default. `args` start with the command's name.
pub(crate) fn add_to(command: Command, args: &[OsString]) -> Result<Command, clap::Error> {
    let command = command.mut_args(|arg| {
        let variable = format!("ROLLCALL_{}", key_of(&arg).to_uppercase());
        let arg = match arg.get_action() {
            ArgAction::SetTrue => arg.value_parser(clap::builder::BoolishValueParser::new()),
            _ => arg,
        };
        // An empty variable is how templates say "not set".
        if std::env::var_os(&variable).is_some_and(|value| !value.is_empty()) {
            arg.env(variable).hide_env(true)
        } else {
            arg
        }
    });
    let found = command.clone().ignore_errors(true).try_get_matches_from(args);
    match found.ok().and_then(|found| found.get_one::<PathBuf>("config").cloned()) {
        Some(path) => add_file(command, &path)
            .map_err(|fault| clap::Error::raw(ErrorKind::InvalidValue, format!("{}: {fault}\n", path.display()))),
        None => Ok(command),
    }
}

fn key_of(arg: &Arg) -> String {
    arg.get_long().unwrap_or_default().replace('-', "_")
}

/// An error names the line but does not quote it, as the library would, since it may hold a secret.
pub(crate) fn read_table(path: &Path) -> Result<Table, String> {
    let text = std::fs::read_to_string(path).map_err(|error| error.to_string())?;
    text.parse().map_err(|error: toml::de::Error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        format!("line {}: {}", 1 + before.filter(|&byte| byte == b'\n').count(), error.message())
    })
}

fn add_file(mut command: Command, path: &Path) -> Result<Command, String> {
    let table = read_table(path)?;
    let mut seen = Vec::new();
    for (key, value) in &table {
        let spelt = key.to_lowercase().replace('-', "_");
        let arg = command.get_arguments().find(|arg| key_of(arg) == spelt && spelt != "config");
        let arg = arg.ok_or_else(|| format!("unknown setting '{key}'; `rollcall serve --help` lists them"))?;
        if seen.contains(&spelt) {
            return Err(format!("'{key}' is set twice"));
        }
        seen.push(spelt);
        let values = texts_of(arg, value).map_err(|fault| format!("'{key}': {fault}"))?;
        let id = arg.get_id().clone();
        command = command.mut_arg(id, |arg| arg.default_values(values));
    }
    Ok(command)
}

/// The value as it would be written after its flag, checked by that flag's parser.
fn texts_of(arg: &Arg, value: &Value) -> Result<Vec<String>, String> {
    let values = match (value, arg.get_action()) {
        (Value::Array(values), ArgAction::Append) => &values[..],
        (value, _) => std::slice::from_ref(value),
    };
    let checked = |value: &Value| text_of(value).and_then(|text| check(arg, &text).map(|()| text));
    values.iter().map(checked).collect()
}

pub(crate) fn text_of(value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => Ok(value.to_string()),
        _ => Err(format!("expected a single value, found {}", value.type_str())),
    }
}

/// Tries `text` on the flag's parser.
pub(crate) fn check(arg: &Arg, text: &str) -> Result<(), String> {
    let alone = Arg::new("value")
        .long("value")
        .value_parser(arg.get_value_parser().clone())
        .value_delimiter(arg.get_value_delimiter())
        .ignore_case(arg.is_ignore_case_set());
    let checked = Command::new("").arg(alone).try_get_matches_from(["", &format!("--value={text}")]);
    checked.map(drop).map_err(|error| {
        let cause = std::error::Error::source(&error).map(ToString::to_string);
        format!(
            "{text:?} is not valid: {}",
            cause.unwrap_or_else(|| format!("see `--{}` in the help", arg.get_long().unwrap_or_default()))
        )
    })
}
