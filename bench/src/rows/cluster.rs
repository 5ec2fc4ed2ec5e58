//! Rows on three nodes, which share the server's core.

use super::config::{publish_with, published, read_with, readable};
use super::{KIB, SMALL, pushes, requests};
use crate::failure::{Result, eventually};
use crate::nacos::config;
use crate::nacos::naming::{Change, Client};
use crate::nacos::service::{Instance, Service};
use crate::stats::column_medians;
use crate::trial::{CALLERS, Runs, Trial, gather};

pub(super) async fn push(trial: &Trial<'_>) -> Result<Runs> {
    replicates(trial).await?;
    pushes::single(trial).await
}

pub(super) async fn register(trial: &Trial<'_>) -> Result<Runs> {
    replicates(trial).await?;
    let runs = requests::churn(trial, spread(trial, CALLERS, async || Client::connect(trial).await).await?).await?;
    replicates(trial).await?;
    Ok(runs)
}

/// The small query, the small config read and the config publish, with the callers spread over the nodes.
pub(super) async fn requests(trial: &Trial<'_>) -> Result<Runs> {
    replicates(trial).await?;
    let population = requests::listed_population(trial, SMALL).await?;
    let readers = spread(trial, CALLERS, async || Client::connect(trial).await).await?;
    for reader in &readers[..trial.server.nodes()] {
        gather(population.services.iter().map(|watched| eventually(async || reader.query(&watched.service).await)))
            .await?;
    }
    let query = requests::read_from(trial, &population.services, readers).await?;

    let (_, configs) = published(trial, CALLERS, KIB).await?;
    let clients = spread(trial, CALLERS, async || config::Client::connect(trial, None).await).await?;
    for client in &clients[..trial.server.nodes()] {
        readable(std::iter::repeat(client), &configs).await?;
    }
    let (read, publish) = (read_with(trial, &clients, &configs).await?, publish_with(trial, &clients, &configs).await?);
    Ok(vec![[query, read, publish].map(|runs| column_medians(&runs)).concat()])
}

/// Connects to each node in turn.
async fn spread<C>(trial: &Trial<'_>, count: usize, connect: impl AsyncFn() -> Result<C>) -> Result<Vec<C>> {
    let mut clients = Vec::new();
    for node in 0..count {
        trial.server.face(node);
        clients.push(connect().await?);
    }
    trial.server.face(0);
    Ok(clients)
}

/// Waits until every node lists what was registered on each of them.
async fn replicates(trial: &Trial<'_>) -> Result<()> {
    let (clients, mut rng) =
        (spread(trial, trial.server.nodes(), async || Client::connect(trial).await).await?, trial.rng());
    let service = Service::random(&mut rng);
    for client in &clients {
        client.apply(Change::Register, &service, &Instance::random(&mut rng)).await?;
    }
    for client in &clients {
        eventually(async || client.query(&service).await).await?;
    }
    Ok(())
}
