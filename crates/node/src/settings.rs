use std::time::Duration;

use rollcall_access::OutboundPolicy;

/// Keeps sums of durations far from any overflow.
const LONGEST_DURATION: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Registry")]
pub struct NodeSettings {
    /// How long records outlast a restart or stall of the server, waiting for their clients
    #[arg(long, default_value = "90s", value_name = "TIME", value_parser = parse_duration)]
    pub grace_period: Duration,

    /// A checkpoint older than this is ignored at start
    #[arg(long, default_value = "5m", value_name = "TIME", value_parser = parse_duration)]
    pub checkpoint_max_age: Duration,

    /// The least that a change waits before it is pushed, to be merged with the next
    #[arg(long, default_value = "0s", value_name = "TIME", value_parser = parse_duration)]
    pub push_delay: Duration,

    /// How long a service without instances stays; twice as long if it has stored settings
    #[arg(long, default_value = "60s", value_name = "TIME", value_parser = parse_period)]
    pub empty_service_lifetime: Duration,

    /// How long an override outlasts its instance
    #[arg(long, default_value = "60s", value_name = "TIME", value_parser = parse_duration)]
    pub override_retention: Duration,

    /// The pause between two probes of a persistent instance
    #[arg(long, default_value = "2s", value_name = "TIME", value_parser = parse_period)]
    pub probe_interval: Duration,

    #[command(flatten)]
    pub outbound: OutboundPolicy,
}

/// Reads a setting such as `90s`, `1m30s` or `250ms`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration <= LONGEST_DURATION => Ok(duration),
        Ok(_) => Err("it is longer than ten years".into()),
        Err(error) => Err(error.to_string()),
    }
}

/// As [`parse_duration`], for a setting that must not be zero.
pub fn parse_period(text: &str) -> Result<Duration, String> {
    let period = parse_duration(text)?;
    if period.is_zero() { Err("it must be longer than zero".into()) } else { Ok(period) }
}
