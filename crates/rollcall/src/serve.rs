//! Starts the parts of the server, and stops them in order.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use rollcall_config::ConfigCentre;
use rollcall_nacos::{Location, Nacos};
use rollcall_net::Tasks;
use rollcall_node::naming::Naming;
use rollcall_node::{LogLevel, Node, StartError};
use rollcall_store::StoreError;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::timeout;

use crate::access::{self, AccessError};
use crate::logging;
use crate::ports::{Listeners, PortError};
use crate::settings::Settings;

/// The two together stay below the 20 s within which the server promises to stop.
const TIME_FOR_REQUESTS: Duration = Duration::from_secs(5);
const TIME_FOR_THE_DISK: Duration = Duration::from_secs(14);

#[derive(Debug, thiserror::Error)]
pub(crate) enum ServeError {
    #[error(transparent)]
    Port(#[from] PortError),
    #[error(transparent)]
    Access(#[from] AccessError),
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
    let node = Node::start(settings.node.clone(), settings.data_dir.as_deref(), log_level).await?;
    let fronts = Tasks::default();
    let started = start_fronts(&settings, &node, &fronts).await;
    if started.is_ok() {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("stopping");
    }
    node.begin_stopping();
    if timeout(TIME_FOR_REQUESTS, fronts.stop()).await.is_err() {
        tracing::warn!("some requests were still under way, and are dropped");
    }
    timeout(TIME_FOR_THE_DISK, node.stop()).await.map_err(|_| ServeError::SlowDisk)?;
    started
}

async fn start_fronts(settings: &Settings, node: &Arc<Node>, fronts: &Tasks) -> Result<(), ServeError> {
    let mut listeners = Listeners::bind(settings.bind, &settings.ports)?;
    let gate = access::guard(&mut listeners, settings, node, fronts).await?;
    let addresses: Vec<_> = listeners.iter().map(|port| (port.purpose(), port.address(), port.transport())).collect();
    let Listeners { nacos_http, nacos_grpc, nsq } = listeners;

    nsq.serve(settings, node, &gate, fronts)?;
    if let Some(first) = nacos_http.as_ref().or(nacos_grpc.as_ref()) {
        let location = Location {
            bind: settings.bind,
            host: settings.advertised_host(settings.bind),
            port: first.address().port(),
        };
        let configs = ConfigCentre::start(Arc::clone(node), &settings.configs)?;
        let nacos = Nacos::new(settings.nacos.clone(), location, gate, Naming::start(node)?, configs, fronts.clone());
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
    Ok(())
}
