use std::io::{self, IsTerminal};

use rollcall_node::LogLevel;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{fmt, reload};

#[derive(Clone, Copy, Debug, clap::Args)]
#[command(next_help_heading = "Logs")]
pub(crate) struct LogSettings {
    /// error, warn, info or debug. At debug every journal entry is logged
    #[arg(long, default_value = "info", value_name = "LEVEL")]
    pub(crate) log_level: LevelFilter,

    /// How lines are written to standard error
    #[arg(long, default_value = "text", value_name = "FORMAT", ignore_case = true)]
    pub(crate) log_format: LogFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

/// Only Rollcall's own lines. It reports the failures of its libraries itself, and theirs could hold secrets.
fn filter(level: LevelFilter) -> Targets {
    Targets::new().with_target("rollcall", level).with_target("journal", level)
}

pub(crate) fn start(settings: LogSettings) -> LogLevel {
    let (levels, handle) = reload::Layer::new(filter(settings.log_level));
    let as_json = settings.log_format == LogFormat::Json;
    let text = fmt::layer().with_writer(io::stderr).with_ansi(io::stderr().is_terminal()).with_target(false);
    let json = fmt::layer().with_writer(io::stderr).json().flatten_event(true);
    tracing_subscriber::registry().with(levels).with((!as_json).then_some(text)).with(as_json.then_some(json)).init();
    // Reloading fails only once the subscriber is gone, and it lives as long as the process.
    LogLevel::new(settings.log_level, move |level| drop(handle.reload(filter(level))))
}
