//! Reading, publishing and listening to configs.

use std::rc::Rc;
use std::time::Instant;

use super::pushes::{cost_of_change, rest};
use crate::failure::{Result, eventually};
use crate::nacos::config::{Client, Config};
use crate::nacos::http;
use crate::stats::column_medians;
use crate::trial::{CALLERS, Runs, Trial, Window, gather};

pub(super) async fn grpc_read(trial: &Trial<'_>, size: usize) -> Result<Runs> {
    let (clients, configs) = published(trial, CALLERS, size).await?;
    read_with(trial, &clients, &configs).await
}

pub(super) async fn read_with(trial: &Trial<'_>, clients: &[Client], configs: &[Rc<Config>]) -> Result<Runs> {
    let callers = clients.iter().map(|client| {
        let (configs, mut rng) = (&configs, trial.rng());
        async move || client.read(&configs[rng.usize(..configs.len())]).await
    });
    trial.saturate(callers, Window::cpu_per_operation).await
}

pub(super) async fn http_read(trial: &Trial<'_>, size: usize) -> Result<Runs> {
    let (_, configs) = published(trial, CALLERS, size).await?;
    let callers = http::callers(trial).await?.into_iter().map(|mut client| {
        let (configs, mut rng) = (&configs, trial.rng());
        async move || {
            let config = &configs[rng.usize(..configs.len())];
            config.check_content(&client.get(&config.http_target()).await?)
        }
    });
    trial.saturate(callers, Window::cpu_per_operation).await
}

/// Each writer keeps changing a config of its own.
pub(super) async fn publish(trial: &Trial<'_>, size: usize) -> Result<Runs> {
    let (clients, configs) = published(trial, CALLERS, size).await?;
    publish_with(trial, &clients, &configs).await
}

pub(super) async fn publish_with(trial: &Trial<'_>, clients: &[Client], configs: &[Rc<Config>]) -> Result<Runs> {
    let callers = clients.iter().zip(configs).map(|(client, config)| async move || client.publish(config).await);
    let runs = trial.saturate(callers, Window::rate).await?;
    readable(clients, configs).await?;
    Ok(runs)
}

/// One config changes three times before 1,000 listeners, which read it and listen again as SDKs do.
pub(super) async fn notice(trial: &Trial<'_>, size: usize) -> Result<Runs> {
    let (publishers, configs) = published(trial, 1, size).await?;
    let (publisher, config) = (&publishers[0], &configs[0]);
    let listeners = Client::connect_many(trial, 1_000, Some(config)).await?;
    let listen = async || gather(listeners.iter().map(|listener| listener.listen(config))).await;
    listen().await?;
    trial
        .repeat(async || {
            let mut changes = Vec::new();
            for _ in 0..3 {
                rest(trial).await?;
                config.audience.hush();
                let change = async {
                    let sent = Instant::now();
                    publisher.publish(config).await?;
                    let told = config.noticed().await?;
                    gather(listeners.iter().map(|listener| listener.read(config))).await?;
                    Ok(told - sent)
                };
                changes.push(cost_of_change(trial, change).await?);
                listen().await?;
            }
            Ok(column_medians(&changes))
        })
        .await
}

/// Clients that have each published one config.
pub(super) async fn published(trial: &Trial<'_>, count: usize, size: usize) -> Result<(Vec<Client>, Vec<Rc<Config>>)> {
    let clients = Client::connect_many(trial, count, None).await?;
    let configs: Vec<_> = (0..count).map(|_| Config::random(&mut trial.rng(), size)).collect();
    // r-nacos refuses writes until it has elected itself.
    gather(clients.iter().zip(&configs).map(|(client, config)| eventually(async || client.publish(config).await)))
        .await?;
    readable(&clients, &configs).await?;
    Ok((clients, configs))
}

pub(super) async fn readable(clients: impl IntoIterator<Item = &Client>, configs: &[Rc<Config>]) -> Result<()> {
    let reads = clients.into_iter().zip(configs).map(|(client, config)| eventually(async || client.read(config).await));
    gather(reads).await.map(drop)
}
