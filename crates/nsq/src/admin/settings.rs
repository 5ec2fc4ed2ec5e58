use std::convert::Infallible;
use std::time::Duration;

use http::HeaderName;
use ipnet::IpNet;

use crate::upstream::{Address, Endpoint, Timeouts, TlsSettings};

/// The settings of nsqadmin's API, under nsqadmin's names.
#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "NSQ admin API")]
pub struct AdminSettings {
    /// Ask this lookup server for topics and nodes, and not this server's own registry (repeatable)
    #[arg(long = "lookupd-http-address", value_name = "HOST:PORT", value_delimiter = ',')]
    pub lookupd_addresses: Vec<Address>,
    /// Manage this nsqd, and ask no lookup server (repeatable)
    #[arg(long = "nsqd-http-address", value_name = "HOST:PORT", value_delimiter = ',')]
    #[arg(conflicts_with = "lookupd_addresses")]
    pub nsqd_addresses: Vec<Address>,
    /// The path under which the admin port serves its routes
    #[arg(long, value_name = "PATH", default_value = "/", value_parser = base_path)]
    pub base_path: String,
    /// Allow NSQ actions only to this user, as named by a proxy in the ACL header (repeatable)
    #[arg(long = "admin-user", value_name = "NAME")]
    pub admin_users: Vec<String>,
    /// The header in which a proxy names the user
    #[arg(long, value_name = "HEADER", default_value = "X-Forwarded-User", value_parser = header_name)]
    pub acl_http_header: String,
    /// A network from which the ACL header is believed (repeatable)
    #[arg(long = "acl-proxy-cidr", value_name = "CIDR", value_delimiter = ',', default_value = "127.0.0.0/8,::1/128")]
    pub acl_proxies: Vec<IpNet>,
    /// The network that may use /config
    #[arg(long, value_name = "CIDR", default_value = "127.0.0.1/8", value_parser = config_network)]
    pub allow_config_from_cidr: ConfigNetwork,
    /// POST a JSON notification of each NSQ action to this URL
    #[arg(long, value_name = "URL")]
    pub notification_http_endpoint: Option<Endpoint>,
    /// The Graphite server that holds nsqd's statsd output
    #[arg(long, value_name = "URL")]
    pub graphite_url: Option<Endpoint>,
    /// Pass /render on to Graphite
    #[arg(long)]
    pub proxy_graphite: bool,
    /// How often nsqd sends to statsd
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = rollcall_node::parse_duration)]
    pub statsd_interval: Duration,
    /// The prefix of nsqd's statsd keys, given out by /config
    #[arg(long, value_name = "TEXT", default_value = "nsq.%s")]
    pub statsd_prefix: String,
    /// How statsd names counters in Graphite, given out by /config
    #[arg(long, value_name = "TEXT", default_value = "stats.counters.%s.count")]
    pub statsd_counter_format: String,
    /// How statsd names gauges in Graphite, given out by /config
    #[arg(long, value_name = "TEXT", default_value = "stats.gauges.%s")]
    pub statsd_gauge_format: String,
    #[command(flatten)]
    pub timeouts: Timeouts,
    #[command(flatten)]
    pub tls: TlsSettings,
}

/// `None`, written as an empty value, stands for every address.
#[derive(Clone, Copy, Debug)]
pub struct ConfigNetwork(pub Option<IpNet>);

fn config_network(text: &str) -> Result<ConfigNetwork, ipnet::AddrParseError> {
    (!text.is_empty()).then(|| text.parse()).transpose().map(ConfigNetwork)
}

fn base_path(text: &str) -> Result<String, Infallible> {
    Ok(crate::routing::tidy(text))
}

/// Keeps the operator's spelling.
fn header_name(text: &str) -> Result<String, http::header::InvalidHeaderName> {
    text.parse::<HeaderName>().map(|_| text.to_owned())
}
