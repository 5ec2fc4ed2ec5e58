//! What a server takes to start, and to hold a large registry.

use std::time::{Duration, Instant};

use tokio::time::sleep;

use super::pushes::rest;
use crate::failure::Result;
use crate::nacos::grpc::HEALTH_PERIOD;
use crate::nacos::naming::{Client, Population};
use crate::trial::{Runs, Trial, gather};

pub(super) async fn start(trial: &Trial<'_>) -> Result<Runs> {
    sleep(Duration::from_secs(1)).await;
    Ok(vec![vec![trial.server.meter().resident_bytes()?, trial.server.startup.as_secs_f64()]])
}

pub(super) async fn restart(trial: &mut Trial<'_>) -> Result<Runs> {
    let population = large_population(trial).await?;
    Ok(vec![vec![time_restart(trial, &population).await?]])
}

/// Stops a loaded server. No provider returns, so whatever it lists afterwards came from its checkpoint.
pub(super) async fn time_restart(trial: &mut Trial<'_>, population: &Population) -> Result<f64> {
    trial.background.excuse_all();
    trial.server.restart().await?;
    let reader = Client::connect(trial).await?;
    gather(population.services.iter().map(|watched| reader.query(&watched.service))).await?;
    Ok(trial.server.startup.as_secs_f64())
}

/// The window is two periods of the connections' health checks, so it holds two checks from each.
pub(super) async fn hold(trial: &Trial<'_>) -> Result<Runs> {
    const WINDOW: Duration = HEALTH_PERIOD.saturating_mul(2);
    let population = subscribed_population(trial).await?;
    rest(trial).await?;
    let runs = trial
        .repeat(async || {
            let meter = trial.server.meter();
            let (began, cpu) = (Instant::now(), meter.cpu()?);
            sleep(WINDOW).await;
            Ok(vec![meter.resident_bytes()?, (meter.cpu()? - cpu).div_duration_f64(began.elapsed())])
        })
        .await?;
    population.listed().await?;
    Ok(runs)
}

pub(super) async fn large_population(trial: &Trial<'_>) -> Result<Population> {
    Population::register(trial, 10_000, 10, 5_000).await
}

pub(super) async fn subscribed_population(trial: &Trial<'_>) -> Result<Population> {
    const SUBSCRIPTIONS_PER_CONNECTION: usize = 5;
    let population = large_population(trial).await?;
    let Population { services, providers } = &population;
    let mut rng = trial.rng();
    let subscriptions = providers.iter().flat_map(|client| {
        let first = rng.usize(..=services.len() - SUBSCRIPTIONS_PER_CONNECTION);
        services[first..][..SUBSCRIPTIONS_PER_CONNECTION].iter().map(|watched| client.subscribe(watched))
    });
    gather(subscriptions).await?;
    population.converged().await?;
    Ok(population)
}
