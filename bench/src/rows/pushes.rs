//! How soon, and at what cost, subscribers learn of a change.

use std::rc::Rc;
use std::time::{Duration, Instant};

use tokio::time::{sleep, sleep_until};

use crate::failure::{PATIENCE, Result, within};
use crate::nacos::naming::{Change, Client, Population, Watched};
use crate::nacos::service::Instance;
use crate::server::Meter;
use crate::stats::{column_medians, percentile};
use crate::trial::{Runs, Trial, all_at_once, gather};

/// Longer than any server holds back or paces a push, so that a change after it stands alone.
const REST: Duration = Duration::from_millis(650);

/// One instance comes and goes in each of 200 services, which have 10 subscribers and 10 other instances.
pub(super) async fn single(trial: &Trial<'_>) -> Result<Runs> {
    const SPACING: Duration = Duration::from_millis(5);
    let population = Population::register(trial, 200, 10, 10).await?;
    let services = &population.services;
    let _subscribers = subscribe(trial, services, 10).await?;
    trial
        .repeat(async || {
            let providers = Client::connect_many(trial, services.len()).await?;
            rest(trial).await?;
            let began = Instant::now();
            let lives = services.iter().zip(providers).zip(0..).map(async |((watched, provider), turn)| {
                let instance = Instance::random(&mut trial.rng());
                sleep_until((began + SPACING * turn).into()).await;
                let registered = Instant::now();
                provider.apply(Change::Register, &watched.service, &instance).await?;
                let arrival = watched.converged().await? - registered;
                // The closes begin once the registrations are over, and fall midway between their moments.
                let due = began + SPACING * (turn + services.len() as u32) + SPACING / 2;
                sleep_until(due.max(Instant::now() + REST).into()).await;
                watched.service.remove(&instance);
                let closed = Instant::now();
                drop(provider);
                Ok([arrival, watched.converged().await? - closed].map(|delay| delay.as_secs_f64()))
            });
            let delays = within(3 * PATIENCE, "a run", all_at_once(lives)).await?;
            Ok(vec![percentile(delays.as_flattened(), 99)])
        })
        .await
}

/// One instance comes and goes beside 200 others, before 1,000 subscribers.
pub(super) async fn fan_out(trial: &Trial<'_>) -> Result<Runs> {
    let population = Population::register(trial, 1, 200, 200).await?;
    come_and_go(trial, &population.services[0], 1_000).await
}

/// The same for subscribers that accept gzip, and the size of a push.
pub(super) async fn fan_out_with_gzip(trial: &mut Trial<'_>) -> Result<Runs> {
    trial.accepts_gzip = true;
    let population = Population::register(trial, 1, 200, 200).await?;
    let mut runs = come_and_go(trial, &population.services[0], 1_000).await?;
    runs.iter_mut().for_each(|run| run.push(population.services[0].push_bytes.get() as f64));
    Ok(runs)
}

/// The time until the last subscriber holds a change of the service, and its CPU time.
pub(super) async fn come_and_go(trial: &Trial<'_>, watched: &Rc<Watched>, subscribers: usize) -> Result<Runs> {
    let _subscribers = subscribe(trial, std::slice::from_ref(watched), subscribers).await?;
    let provider = Client::connect(trial).await?;
    trial
        .repeat(async || {
            let instance = Instance::random(&mut trial.rng());
            let mut changes = Vec::new();
            for change in [Change::Register, Change::Deregister] {
                rest(trial).await?;
                watched.audience.hush();
                changes.push(
                    cost_of_change(trial, async {
                        let sent = Instant::now();
                        provider.apply(change, &watched.service, &instance).await?;
                        Ok(watched.converged().await? - sent)
                    })
                    .await?,
                );
            }
            Ok(column_medians(&changes))
        })
        .await
}

/// Within 2 s each of 500 providers closes its connection, opens another and registers a new address.
pub(super) async fn storm(trial: &Trial<'_>) -> Result<Runs> {
    const SPACING: Duration = Duration::from_millis(4);
    let watched = Watched::random(&mut trial.rng());
    let join = async |provider: Client| {
        let (instance, sent) = (Instance::random(&mut trial.rng()), Instant::now());
        provider.apply(Change::Register, &watched.service, &instance).await?;
        Ok((provider, instance, sent))
    };
    let mut providers = gather(Client::connect_many(trial, 500).await?.into_iter().map(join)).await?;
    let _subscribers = subscribe(trial, std::slice::from_ref(&watched), 500).await?;
    trial
        .repeat(async || {
            rest(trial).await?;
            trial.server.meter().reset_peak()?;
            let restarts = async {
                let began = Instant::now();
                let restarts = providers.drain(..).zip(0..).map(async |((provider, instance, _), turn)| {
                    sleep_until((began + SPACING * turn).into()).await;
                    watched.service.remove(&instance);
                    drop(provider);
                    join(Client::connect(trial).await?).await
                });
                providers = all_at_once(restarts).await?;
                let last_change = providers.iter().map(|&(_, _, sent)| sent).max().unwrap_or(began);
                Ok(watched.converged().await? - last_change)
            };
            let mut figures = cost_of_change(trial, restarts).await?;
            figures.push(trial.server.meter().peak_bytes()?);
            Ok(figures)
        })
        .await
}

/// The delay that `change` reports, and the server's CPU time until it has also taken the acknowledgements.
pub(super) async fn cost_of_change(
    trial: &Trial<'_>,
    change: impl Future<Output = Result<Duration>>,
) -> Result<Vec<f64>> {
    let (server, generator) = (trial.server.meter(), Meter::of_generator());
    let (server_before, generator_before) = (server.cpu()?, generator.cpu()?);
    let delay = within(2 * PATIENCE, "a change", change).await?;
    let own_cpu = generator.cpu()? - generator_before;
    trial.server.settle().await?;
    let cpu = server.cpu()? - server_before;
    eprintln!("  told after {delay:.1?}; CPU: server {cpu:.1?}, generator {own_cpu:.1?}");
    Ok(vec![delay.as_secs_f64(), cpu.as_secs_f64()])
}

pub(super) async fn rest(trial: &Trial<'_>) -> Result<()> {
    sleep(REST).await;
    trial.server.settle().await
}

/// Connects clients that subscribe to all the services, and waits out the push that follows a subscription.
pub(super) async fn subscribe(trial: &Trial<'_>, services: &[Rc<Watched>], count: usize) -> Result<Vec<Client>> {
    // In a cluster they are shared among the nodes that the providers are not on.
    let (mut clients, away) = (Vec::new(), (trial.server.nodes() - 1).max(1));
    for node in 1..=away {
        trial.server.face(node);
        clients.extend(Client::connect_many(trial, count / away).await?);
    }
    trial.server.face(0);
    gather(services.iter().flat_map(|watched| clients.iter().map(|client| client.subscribe(watched)))).await?;
    gather(services.iter().map(|watched| watched.converged())).await?;
    rest(trial).await?;
    Ok(clients)
}
