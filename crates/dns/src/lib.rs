//! The DNS front: an authoritative server for one zone, whose names are services and topics. `docs/dns.md` lists them.

mod host_names;
mod message;
mod names;
mod records;
mod settings;
mod targets;
mod transport;

use std::sync::Arc;

use rollcall_access::Gate;
use rollcall_net::{Listener, Tasks};
use rollcall_node::RequestCounter;
use rollcall_node::naming::Naming;
use rollcall_node::topics::TopicDirectory;
pub use settings::DnsSettings;
use tokio::net::UdpSocket;

use crate::host_names::HostNames;

pub struct Dns {
    settings: DnsSettings,
    gate: Arc<Gate>,
    naming: Arc<Naming>,
    topics: Arc<TopicDirectory>,
    host_names: HostNames,
    /// By [`transport::Transport`].
    requests: [RequestCounter; 2],
}

impl Dns {
    pub fn new(settings: DnsSettings, gate: Arc<Gate>, naming: Arc<Naming>, topics: Arc<TopicDirectory>) -> Self {
        let requests = ["udp", "tcp"].map(|transport| naming.node().requests().counter("dns", transport));
        Self { settings, gate, naming, topics, host_names: HostNames::default(), requests }
    }

    /// Answers until `tasks` stop.
    pub fn serve(self, udp: UdpSocket, tcp: Listener, tasks: &Tasks) {
        let dns = Arc::new(self);
        tasks.spawn_until_stopped(transport::serve_udp(Arc::clone(&dns), udp));
        let group = tasks.clone();
        tcp.serve(tasks, move |connection| transport::converse(Arc::clone(&dns), connection, group.stopping()));
    }
}
