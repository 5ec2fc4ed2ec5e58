//! The Nacos front: gRPC, HTTP v1 to v3 and UDP push. It translates, and holds no rule of the registry.

mod auth;
mod config;
mod credentials;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod grpc;
mod gzip;
mod http;
mod json;
mod machine;
mod moving;
mod naming;
mod refusal;
mod server;
mod settings;
mod short_list;

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::{fmt, io};

use compact_str::CompactString;
use foldhash::HashMap;
use parking_lot::Mutex;
use rollcall_access::Gate;
use rollcall_config::ConfigCentre;
use rollcall_net::{Authority, Listener, Tasks, serve_http};
use rollcall_node::namespaces::Namespaces;
use rollcall_node::naming::Naming;
use rollcall_node::{Node, RequestCounter};
pub use settings::NacosSettings;

use crate::grpc::session::Session;
use crate::http::HttpFront;
use crate::machine::Machine;
use crate::naming::udp::UdpPush;

/// What clients say about themselves is kept up to this many characters.
const MAX_DESCRIPTION_CHARS: usize = 256;

/// Where this server is.
#[derive(Clone, Debug)]
pub struct Location {
    pub bind: IpAddr,
    /// The host and HTTP port that it gives out as its own.
    pub host: String,
    pub port: u16,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Authority(&self.host, self.port).fmt(f)
    }
}

/// What the ports of the Nacos front share.
pub struct Nacos {
    settings: NacosSettings,
    location: Location,
    gate: Arc<Gate>,
    naming: Arc<Naming>,
    configs: Arc<ConfigCentre>,
    namespaces: Namespaces,
    udp: UdpPush,
    machine: Machine,
    /// The open gRPC connections. Locked when one opens or closes, and for listings.
    sessions: Mutex<HashMap<Arc<str>, Arc<Session>>>,
    /// The bytes of unfinished gRPC messages from callers who are not known yet.
    backlog_of_strangers: AtomicUsize,
    /// In the order of [`grpc_types`], and then one for all unknown types.
    grpc_requests: Vec<RequestCounter>,
    tasks: Tasks,
}

impl Nacos {
    /// Whatever the front runs ends when `tasks` stop.
    pub fn new(
        settings: NacosSettings,
        location: Location,
        gate: Arc<Gate>,
        naming: Arc<Naming>,
        configs: Arc<ConfigCentre>,
        tasks: Tasks,
    ) -> Arc<Self> {
        let namespaces = Namespaces::new(Arc::clone(naming.node()));
        let udp = UdpPush::new(naming.node());
        let counter = |kind| naming.node().requests().counter("nacos-grpc", kind);
        let grpc_requests = grpc_types().chain(["unknown"]).map(counter).collect();
        let nacos = Arc::new(Self {
            settings,
            location,
            gate,
            naming,
            configs,
            namespaces,
            udp,
            machine: Machine::default(),
            sessions: Mutex::default(),
            backlog_of_strangers: AtomicUsize::new(0),
            grpc_requests,
            tasks,
        });
        nacos.answer_other_nodes();
        nacos
    }

    pub fn serve_grpc(self: &Arc<Self>, listener: Listener) {
        let nacos = Arc::clone(self);
        listener.serve(&self.tasks, move |connection| {
            grpc::converse(Arc::clone(&nacos), connection, nacos.tasks.stopping())
        });
    }

    /// Also opens the socket for UDP push, on a port that the system picks.
    pub fn serve_http(self: &Arc<Self>, listener: Listener) -> io::Result<()> {
        UdpPush::start(self)?;
        serve_http(listener, &self.tasks, Arc::new(HttpFront::new(Arc::clone(self))?));
        Ok(())
    }

    fn node(&self) -> &Arc<Node> {
        self.naming.node()
    }
}

/// Every method and path of the HTTP API, below the context path.
pub fn http_routes() -> impl Iterator<Item = (&'static ::http::Method, &'static str)> {
    http::routes()
        .flat_map(|route| route.paths.iter().flat_map(|path| route.methods.iter().map(|method| (method, *path))))
}

/// Every type of gRPC request that is answered.
pub fn grpc_types() -> impl Iterator<Item = &'static str> {
    grpc::operation::operations().map(|operation| operation.request)
}

fn clipped(description: &str) -> CompactString {
    description.chars().take(MAX_DESCRIPTION_CHARS).collect()
}
