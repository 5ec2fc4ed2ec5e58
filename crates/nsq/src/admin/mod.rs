//! nsqadmin's work: statistics gathered from the nsqd nodes and merged, and actions sent to them.

mod action;
mod directory;
mod graphite;
mod http;
mod latency;
mod merge;
mod node;
mod notify;
mod nsqd;
mod origin;
mod partial;
mod perform;
mod settings;
mod stats;
mod views;

use std::sync::Arc;

use parking_lot::RwLock;
use rollcall_access::Caller;
use rollcall_net::Tasks;
use rollcall_node::topics::TopicDirectory;

pub use self::action::{Action, Verb};
use self::directory::Directory;
pub use self::http::{AdminApi, NsqLogLevel};
pub use self::latency::{Latency, Percentile};
pub use self::node::{Node, NodeTopic};
use self::notify::Notifier;
pub use self::notify::Origin;
pub use self::origin::NotAnAdminUser;
pub use self::partial::{AdminError, Failure, Failures, Partial};
pub use self::settings::{AdminSettings, ConfigNetwork};
pub use self::stats::{ChannelStats, ClientStats, TopicStats};
pub use self::views::NodeStats;
use crate::Advertised;
use crate::upstream::{Address, Tls, TlsError, Upstream};

/// The operations behind the admin API.
pub struct Admin {
    settings: AdminSettings,
    topics: Arc<TopicDirectory>,
    /// Among the lookup servers, this address means `topics`.
    own_address: Address,
    lookupds: RwLock<Arc<[Address]>>,
    upstream: Arc<Upstream>,
    notifier: Option<Notifier>,
    tasks: Tasks,
}

impl Admin {
    pub fn new(
        settings: AdminSettings,
        topics: Arc<TopicDirectory>,
        advertised: &Advertised,
        tasks: &Tasks,
    ) -> Result<Self, TlsError> {
        let policy = topics.node().settings().outbound;
        let own_address = Address::new(&advertised.broadcast_address, advertised.http_port);
        let lookupds = match settings.lookupd_addresses.is_empty() && settings.nsqd_addresses.is_empty() {
            true => [own_address.clone()].into(),
            false => settings.lookupd_addresses.clone().into(),
        };
        let upstream = Upstream::new(policy, Tls::load(&settings.tls)?, settings.timeouts);
        // The TLS settings are for the NSQ cluster, and the endpoint is usually elsewhere.
        let notifier = settings.notification_http_endpoint.clone().map(|endpoint| {
            let upstream = Upstream::new(policy, Tls::default(), settings.timeouts);
            Notifier::start(endpoint, upstream, advertised.hostname.clone(), tasks)
        });
        let (lookupds, tasks) = (RwLock::new(lookupds), tasks.clone());
        Ok(Self { settings, topics, own_address, lookupds, upstream, notifier, tasks })
    }

    /// None, if the nodes are fixed.
    pub fn lookup_servers(&self) -> Arc<[Address]> {
        Arc::clone(&self.lookupds.read())
    }

    fn directory<'a>(&'a self, caller: &'a Caller) -> Directory<'a> {
        Directory { admin: self, caller, lookupds: self.lookup_servers() }
    }
}
