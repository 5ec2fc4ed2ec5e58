//! The settings that make a server one node of a cluster.

use std::io;
use std::net::SocketAddr;

use rollcall_node::cluster::{BadAddress, full_address};
use rollcall_peer::{Network, Secret, TlsWire};
use tokio::net::TcpListener;

use crate::ports::Port;
use crate::settings::Settings;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct ClusterSettings {
    /// The addresses of the cluster's first members, this node among them. The port may be left out
    #[arg(long, value_name = "A,B,C", value_delimiter = ',')]
    pub(crate) peers: Vec<String>,

    /// Where the other nodes call this one. It is open only with --peers
    #[arg(long, default_value = "7848", value_name = "PORT")]
    cluster_port: Port,

    /// What the nodes prove to each other. Give it as ROLLCALL_CLUSTER_SECRET, where other users cannot read it
    #[arg(long, value_name = "SECRET", hide_default_value = true)]
    cluster_secret: Option<Secret>,

    /// A second secret that is accepted too, while the first is being changed
    #[arg(long, value_name = "SECRET", hide_default_value = true)]
    cluster_other_secret: Option<Secret>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ClusterSettingsError {
    #[error("--peers needs ROLLCALL_CLUSTER_SECRET, the same on every node; `openssl rand -hex 32` makes one")]
    NoSecret,
    #[error("--peers needs --data-dir")]
    NoDataDir,
    #[error("--peers needs a --cluster-port that the other nodes can know, so neither 0 nor off")]
    NoPort,
    #[error("--peers or --advertise: {0}")]
    Address(#[from] BadAddress),
    #[error("cannot listen on {0} for the other nodes: {1}; `--cluster-port` moves that port")]
    Bind(SocketAddr, io::Error),
}

/// Opens the cluster port, if there are peers.
pub(crate) async fn network(settings: &Settings) -> Result<Option<Network>, ClusterSettingsError> {
    let ClusterSettings { peers, cluster_port, cluster_secret, cluster_other_secret } = &settings.cluster;
    let peers: Vec<_> = peers.iter().filter(|peer| !peer.trim().is_empty()).collect();
    if peers.is_empty() {
        return Ok(None);
    }
    let secret = cluster_secret.as_ref().ok_or(ClusterSettingsError::NoSecret)?;
    settings.data_dir.as_ref().ok_or(ClusterSettingsError::NoDataDir)?;
    let local = match *cluster_port {
        Port::Number(port) if port != 0 => SocketAddr::new(settings.bind, port),
        Port::At(address) if address.port() != 0 => address,
        _ => return Err(ClusterSettingsError::NoPort),
    };
    let mut seeds = peers.iter().map(|peer| full_address(peer, local.port())).collect::<Result<Vec<_>, _>>()?;
    seeds.sort_unstable();
    seeds.dedup();
    let address = full_address(&settings.advertised_host(local.ip()), local.port())?;
    if secret.is_short() {
        tracing::warn!("the cluster secret is short enough to be guessed; `openssl rand -hex 32` makes a good one");
    }
    let secrets: Vec<_> = [secret].into_iter().chain(cluster_other_secret).cloned().collect();
    let wire = TcpListener::bind(local).await.and_then(|listener| TlsWire::new(listener, &secrets));
    let wire = Box::new(wire.map_err(|cause| ClusterSettingsError::Bind(local, cause))?);
    tracing::info!(serves = "other nodes", address = %local, transport = "TLS", "listening");
    Ok(Some(Network { wire, address, seeds, level: rollcall_store::LEVEL }))
}
