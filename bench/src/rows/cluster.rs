//! The push and register rows on three nodes, which share the server's core.

use super::{pushes, requests};
use crate::failure::{Result, eventually};
use crate::nacos::naming::{Change, Client};
use crate::nacos::service::{Instance, Service};
use crate::trial::{CALLERS, Runs, Trial};

pub(super) async fn push(trial: &Trial<'_>) -> Result<Runs> {
    replicates(trial).await?;
    pushes::single(trial).await
}

pub(super) async fn register(trial: &Trial<'_>) -> Result<Runs> {
    replicates(trial).await?;
    let runs = requests::churn(trial, spread(trial, CALLERS).await?).await?;
    replicates(trial).await?;
    Ok(runs)
}

/// Connects to each node in turn.
async fn spread(trial: &Trial<'_>, count: usize) -> Result<Vec<Client>> {
    let mut clients = Vec::new();
    for node in 0..count {
        trial.server.face(node);
        clients.push(Client::connect(trial).await?);
    }
    trial.server.face(0);
    Ok(clients)
}

/// Waits until every node lists what was registered on each of them.
async fn replicates(trial: &Trial<'_>) -> Result<()> {
    let (clients, mut rng) = (spread(trial, trial.server.nodes()).await?, trial.rng());
    let service = Service::random(&mut rng);
    for client in &clients {
        client.apply(Change::Register, &service, &Instance::random(&mut rng)).await?;
    }
    for client in &clients {
        eventually(async || client.query(&service).await).await?;
    }
    Ok(())
}
