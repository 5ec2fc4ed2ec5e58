use std::time::Duration;

use rollcall_net::Network;

use crate::Secret;

pub(crate) const LONGEST_LIFETIME: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Who gets in")]
pub struct AccessSettings {
    /// When callers are asked for credentials
    #[arg(long, default_value = "auto", value_name = "WHEN", ignore_case = true)]
    pub auth: AuthMode,

    /// A network whose callers need no credentials to register, discover and read configs (repeatable)
    #[arg(long, value_name = "CIDR", value_delimiter = ',')]
    pub trust: Vec<Network>,

    /// What else the trusted networks may do (repeatable)
    #[arg(long, value_name = "GRANT", value_delimiter = ',', ignore_case = true)]
    pub trust_also: Vec<Grant>,

    /// The password of the user `admin`, read at the first start that asks for credentials. Give it as
    /// ROLLCALL_ADMIN_PASSWORD, since others can see a command line [default: a random one, in DIR/admin-password]
    #[arg(long, value_name = "PASSWORD", hide_default_value = true, allow_hyphen_values = true)]
    #[arg(value_parser = str::parse::<Secret>)]
    pub admin_password: Option<Secret>,

    /// How long a login lasts
    #[arg(long, default_value = "5h", value_name = "TIME", value_parser = parse_lifetime)]
    pub token_lifetime: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum AuthMode {
    /// Whenever the server can be reached from beyond loopback
    Auto,
    /// On loopback too
    Always,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Grant {
    /// Publish and delete configs, as Dubbo does
    ConfigWrites,
    /// Create, change and delete services and their clusters
    ServiceWrites,
    /// Create, delete, pause, empty and tombstone topics and channels
    NsqActions,
}

impl Grant {
    /// As it is written after `--trust-also`.
    pub fn name(self) -> &'static str {
        match self {
            Self::ConfigWrites => "config-writes",
            Self::ServiceWrites => "service-writes",
            Self::NsqActions => "nsq-actions",
        }
    }
}

/// SDKs are told the lifetime in whole seconds.
fn parse_lifetime(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text).map_err(|error| error.to_string())? {
        lifetime if (Duration::from_secs(1)..=LONGEST_LIFETIME).contains(&lifetime) => Ok(lifetime),
        _ => Err("it must be from one second to ten years".into()),
    }
}
