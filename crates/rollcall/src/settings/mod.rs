//! Every setting of the server. Each is declared once, as a flag; [`sources`] gives it a variable and a key in the file.

pub(crate) mod sources;

use std::net::IpAddr;
use std::path::PathBuf;

use rollcall_access::AccessSettings;
use rollcall_config::ConfigSettings;
use rollcall_dns::DnsSettings;
use rollcall_nacos::NacosSettings;
use rollcall_net::ReceptionSettings;
use rollcall_node::NodeSettings;
use rollcall_node::topics::TopicSettings;
use rollcall_nsq::admin::AdminSettings;

use crate::cluster::ClusterSettings;
use crate::logging::LogSettings;
use crate::ports::PortSettings;

#[derive(Clone, Debug, clap::Args)]
pub(crate) struct Settings {
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    pub(crate) config: Option<PathBuf>,

    /// Where every port listens. Beyond loopback, callers need credentials or --trust
    #[arg(long, default_value = "127.0.0.1", value_name = "ADDRESS", value_parser = parse_bind)]
    pub(crate) bind: IpAddr,

    /// What the server gives out as its own address [default: the bind address, or the host name if that is a wildcard]
    #[arg(long, value_name = "HOST")]
    pub(crate) advertise: Option<String>,

    /// Where durable state and checkpoints are kept. Made if missing
    #[arg(long, default_value = "rollcall-data", value_name = "DIR")]
    pub(crate) data_dir: Option<PathBuf>,

    #[command(flatten)]
    pub(crate) ports: PortSettings,

    #[command(flatten)]
    pub(crate) access: AccessSettings,

    #[command(flatten)]
    pub(crate) reception: ReceptionSettings,

    #[command(flatten)]
    pub(crate) cluster: ClusterSettings,

    #[command(flatten)]
    pub(crate) node: NodeSettings,

    #[command(flatten)]
    pub(crate) nacos: NacosSettings,

    #[command(flatten)]
    pub(crate) configs: ConfigSettings,

    #[command(flatten)]
    pub(crate) topics: TopicSettings,

    #[command(flatten)]
    pub(crate) nsq_admin: AdminSettings,

    #[command(flatten)]
    pub(crate) dns: DnsSettings,

    #[command(flatten)]
    pub(crate) log: LogSettings,

    /// Whether it was started as nsqlookupd or nsqadmin.
    #[arg(skip)]
    pub(crate) is_drop_in: bool,

    /// About how these settings were given.
    #[arg(skip)]
    pub(crate) warnings: Vec<String>,
}

impl Settings {
    pub(crate) fn advertised_host(&self, bind: IpAddr) -> String {
        self.advertise.clone().unwrap_or_else(|| match bind.is_unspecified() {
            true => gethostname::gethostname().to_string_lossy().into_owned(),
            false => bind.to_string(),
        })
    }
}

fn parse_bind(text: &str) -> Result<IpAddr, &'static str> {
    if text.eq_ignore_ascii_case("localhost") {
        return Ok([127, 0, 0, 1].into());
    }
    text.trim_start_matches('[').trim_end_matches(']').parse().map_err(|_| "it must be an IP address, with no port")
}
