//! Starts the parts of the server, and stops them in order.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rollcall_config::ConfigCentre;
use rollcall_nacos::{Location, Nacos};
use rollcall_net::Tasks;
use rollcall_node::naming::Naming;
use rollcall_node::topics::TopicDirectory;
use rollcall_node::{LogLevel, Node, StartError, Surroundings};
use rollcall_operations::Operations;
use rollcall_store::{Dismissal, StoreError};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::access::{self, AccessError};
use crate::cluster::{self, ClusterSettingsError};
use crate::logging;
use crate::ports::{Listeners, PortError};
use crate::settings::Settings;

/// Below the 20 s within which the server promises to stop. The disk has what the two others leave.
const TIME_TO_STOP: Duration = Duration::from_secs(19);
const TIME_TO_LEAVE: Duration = Duration::from_secs(7);
const TIME_FOR_REQUESTS: Duration = Duration::from_secs(5);
const REMIND_EVERY: Duration = Duration::from_secs(15);

/// What the fronts serve.
pub(crate) struct Parts {
    pub(crate) naming: Arc<Naming>,
    pub(crate) topics: Arc<TopicDirectory>,
    pub(crate) configs: Arc<ConfigCentre>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ServeError {
    #[error(transparent)]
    Port(#[from] PortError),
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error(transparent)]
    Cluster(#[from] ClusterSettingsError),
    #[error(transparent)]
    Dismissed(#[from] Dismissal),
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    NsqTls(#[from] rollcall_nsq::TlsError),
    #[error("--base-path: {0}")]
    NsqRoutes(#[from] rollcall_nsq::RouteError),
    #[error("cannot start: {0}")]
    System(#[from] io::Error),
    #[error("the disk did not finish in time; acknowledged writes are safe, but the checkpoint may be behind")]
    SlowDisk,
}

/// Serves until SIGTERM or Ctrl-C.
pub(crate) fn run(settings: Settings) -> Result<(), ServeError> {
    let log_level = logging::start(settings.log);
    // Each client holds a descriptor, and the usual soft limit is 1024.
    let descriptors = rlimit::increase_nofile_limit(u64::MAX)?;
    tracing::info!(version = env!("CARGO_PKG_VERSION"), descriptors, "Rollcall is starting");
    settings.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let outcome = runtime.block_on(serve(settings, log_level));
    runtime.shutdown_background();
    outcome
}

async fn serve(settings: Settings, log_level: LogLevel) -> Result<(), ServeError> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let network = cluster::network(&settings).await?;
    let surroundings = Surroundings::real(settings.data_dir.as_deref().map(|directory| (directory, network))).await?;
    let node = Node::start_in(surroundings, settings.node.clone(), log_level)?;
    let (fronts, mut nacos) = (Tasks::default(), None);
    let serving = async {
        let parts = catch_up(&settings, &node).await?;
        nacos = start_fronts(&settings, &node, parts, &fronts).await?;
        std::future::pending().await
    };
    let outcome = tokio::select! {
        failed = serving => failed,
        dismissal = node.cluster().dismissal() => Err(dismissal.into()),
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    };
    tracing::info!("stopping");
    let deadline = Instant::now() + TIME_TO_STOP;
    node.begin_stopping();
    timeout(TIME_TO_LEAVE, leave(&node, nacos)).await.ok();
    if timeout(TIME_FOR_REQUESTS, fronts.stop()).await.is_err() {
        tracing::warn!("some requests were still under way, and are dropped");
    }
    timeout_at(deadline, node.stop()).await.map_err(|_| ServeError::SlowDisk)?;
    outcome
}

/// Loads the state. No port for clients is open meanwhile, so they turn to another node at once.
async fn catch_up(settings: &Settings, node: &Arc<Node>) -> Result<Parts, StoreError> {
    let topics = TopicDirectory::start(node, settings.topics)?;
    let configs = ConfigCentre::start(Arc::clone(node), &settings.configs)?;
    let parts = Parts { naming: Naming::start(node)?, topics, configs };
    let remind = async {
        loop {
            sleep(REMIND_EVERY).await;
            tracing::warn!(
                "still joining the cluster; a new node needs a leader, and `rollcall cluster add` unless its address \
                 is a member's or in the leader's --peers"
            );
        }
    };
    tokio::select! {
        () = node.cluster().join() => Ok(parts),
        never = remind => never,
    }
}

/// Hands the leadership and the clients to the other nodes.
async fn leave(node: &Node, nacos: Option<Arc<Nacos>>) {
    let Some(member) = node.store().member() else { return };
    member.hand_over().await;
    if let Some(nacos) = nacos {
        nacos.evacuate().await;
    }
}

async fn start_fronts(
    settings: &Settings,
    node: &Arc<Node>,
    parts: Parts,
    fronts: &Tasks,
) -> Result<Option<Arc<Nacos>>, ServeError> {
    let mut listeners = Listeners::bind(settings.bind, &settings.ports)?;
    let gate = access::guard(&mut listeners, settings, node, fronts).await?;
    let addresses: Vec<_> = listeners.iter().map(|port| (port.purpose(), port.address(), port.transport())).collect();
    let Listeners { nacos_http, nacos_grpc, nsq, dns } = listeners;

    let (naming, topics, configs) = (Arc::clone(&parts.naming), Arc::clone(&parts.topics), Arc::clone(&parts.configs));
    let operations = Operations::start(naming, topics, configs, Arc::clone(&gate), settings.data_dir.as_deref());
    nsq.serve(settings, &operations, nacos_http.as_ref().map(rollcall_net::Listener::address), fronts)?;
    dns.into_iter().for_each(|dns| dns.serve(settings, &parts, &gate, fronts));
    let mut front = None;
    if let Some(first) = nacos_http.as_ref().or(nacos_grpc.as_ref()) {
        let location = Location {
            bind: settings.bind,
            host: settings.advertised_host(settings.bind),
            port: first.address().port(),
        };
        let nacos = front.insert(Nacos::new(
            settings.nacos.clone(),
            location,
            gate,
            parts.naming,
            parts.configs,
            fronts.clone(),
        ));
        nacos_http.map(|listener| nacos.serve_http(listener)).transpose()?;
        nacos_grpc.into_iter().for_each(|listener| nacos.serve_grpc(listener));
    }

    for (serves, address, transport) in addresses {
        tracing::info!(serves, %address, transport, "listening");
    }
    match &settings.data_dir {
        Some(directory) => tracing::info!(data_dir = %directory.display(), "ready"),
        None => tracing::info!("ready"),
    }
    Ok(front)
}
