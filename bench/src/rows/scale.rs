//! What an operation costs at a far larger size than usual. Each row measures both sizes on one server, the usual first.

use std::iter::repeat_with;
use std::time::Instant;

use super::footprint::{large_population, time_restart};
use super::pushes::{come_and_go, rest};
use super::requests::{churn_in, read_from};
use crate::failure::{PATIENCE, Result, within};
use crate::nacos::grpc::open_many;
use crate::nacos::http;
use crate::nacos::naming::{Change, Client, Population, Watched};
use crate::nacos::service::Instance;
use crate::stats::column_medians;
use crate::trial::{CALLERS, Runs, Trial, Window, all_at_once, gather};

/// Ten times the services of the hold row, on the same connections.
pub(super) async fn million(trial: &mut Trial<'_>) -> Result<Runs> {
    let mut population = large_population(trial).await?;
    let usual = register_and_query(trial, &population).await?;
    for _ in 1..10 {
        population.grow(trial, 10_000, 10).await?;
    }
    let large = register_and_query(trial, &population).await?;
    let rest = [trial.server.meter().resident_bytes()?, time_restart(trial, &population).await?];
    Ok(compared(&large, &usual, &rest))
}

pub(super) async fn service(trial: &Trial<'_>) -> Result<Runs> {
    let (usual, _) = service_of(trial, 200).await?;
    let (large, resident) = service_of(trial, 10_000).await?;
    Ok(compared(&large, &usual, &[resident]))
}

pub(super) async fn client(trial: &Trial<'_>) -> Result<Runs> {
    let (usual, _) = clients_with(trial, 20).await?;
    let (large, resident) = clients_with(trial, 10_000).await?;
    Ok(compared(&large, &usual, &[resident]))
}

pub(super) async fn crowd(trial: &Trial<'_>) -> Result<Runs> {
    let [usual, ..] = crowd_of(trial, 1_500).await?;
    let [large, rest @ ..] = crowd_of(trial, 15_000).await?;
    Ok(compared(&[large], &[usual], &rest))
}

/// One run: each cost followed by its reference, and then the figures that stand alone.
pub(super) fn compared(costs: &[f64], references: &[f64], rest: &[f64]) -> Runs {
    vec![costs.iter().zip(references).flat_map(|(cost, reference)| [cost, reference]).chain(rest).copied().collect()]
}

async fn register_and_query(trial: &Trial<'_>, population: &Population) -> Result<Vec<f64>> {
    let callers = async || Client::connect_many(trial, CALLERS).await;
    trial.server.settle().await?;
    let register = churn_in(trial, &population.services, callers().await?).await?;
    population.listed().await?;
    trial.server.settle().await?;
    let query = read_from(trial, &population.services, callers().await?).await?;
    Ok([column_medians(&register), column_medians(&query)].concat())
}

/// The costs of one service whose instances have a connection each, and the server's memory with it.
async fn service_of(trial: &Trial<'_>, size: usize) -> Result<(Vec<f64>, f64)> {
    const SUBSCRIBERS: usize = 50;
    let mut population = Population::of(open_many(size, || Client::connect_quiet(trial)).await?);
    population.grow(trial, 1, size).await?;
    let mut costs = register_and_query(trial, &population).await?;
    let (watched, service) = (&population.services[0], &population.services[0].service);
    costs.extend(column_medians(&read_from(trial, &population.services, http::callers(trial).await?).await?));

    let (client, instance) = (Client::connect(trial).await?, Instance::random(&mut trial.rng()));
    let change_and_query = async || {
        for change in [Change::Register, Change::Deregister] {
            client.apply(change, service, &instance).await?;
            client.query(service).await?;
        }
        Ok(())
    };
    costs.push(
        column_medians(&trial.saturate([change_and_query].into_iter(), Window::cpu_per_operation).await?)[0] / 2.0,
    );
    costs.push(column_medians(&come_and_go(trial, watched, SUBSCRIBERS).await?)[1] / SUBSCRIBERS as f64);
    costs[1..].iter_mut().for_each(|cost| *cost /= service.list_bytes());
    Ok((costs, trial.server.meter().resident_bytes()?))
}

/// The costs of 10,000 services, of which each provider and each subscriber has `share`, and the server's memory with
/// them. One request is in flight at a time, or a single connection would gain by carrying many at once.
async fn clients_with(trial: &Trial<'_>, share: usize) -> Result<(Vec<f64>, f64)> {
    const SERVICES: usize = 10_000;
    let connect = async || open_many(SERVICES / share, || Client::connect_quiet(trial)).await;
    let (providers, subscribers, mut rng) = (connect().await?, connect().await?, trial.rng());
    let slots: Vec<_> =
        repeat_with(|| (Watched::random(&mut rng), Instance::random(&mut rng))).take(SERVICES).collect();
    let register = cpu_for_each(trial, SERVICES, async {
        for (place, (watched, instance)) in slots.iter().enumerate() {
            providers[place / share].apply(Change::Register, &watched.service, instance).await?;
        }
        Ok(())
    })
    .await?;
    let converged = async || gather(slots.iter().map(|(watched, _)| watched.converged())).await.map(drop);
    let subscribe = cpu_for_each(trial, SERVICES, async {
        for (place, (watched, _)) in slots.iter().enumerate() {
            subscribers[place / share].subscribe(watched).await?;
        }
        converged().await
    })
    .await?;
    let resident = trial.server.meter().resident_bytes()?;
    let close = cpu_for_each(trial, SERVICES, async {
        slots.iter().for_each(|(watched, instance)| watched.service.remove(instance));
        drop(providers);
        converged().await
    })
    .await?;
    Ok((vec![register, subscribe, close], resident))
}

/// Clients connect all at once, and each registers in a service of ten. CPU for each, time for all, and memory.
async fn crowd_of(trial: &Trial<'_>, count: usize) -> Result<[f64; 3]> {
    let (mut population, mut took) = (Population::of(Vec::new()), 0.0);
    population.services.extend(repeat_with(|| Watched::random(&mut trial.rng())).take(count / 10));
    let cpu = cpu_for_each(trial, count, async {
        let began = Instant::now();
        let arrivals = population.services.iter().cycle().take(count).map(async |watched| {
            let client = Client::connect_quiet(trial).await?;
            client.apply(Change::Register, &watched.service, &Instance::random(&mut trial.rng())).await?;
            Ok(client)
        });
        population.providers = all_at_once(arrivals).await?;
        took = began.elapsed().as_secs_f64();
        Ok(())
    })
    .await?;
    population.listed().await?;
    Ok([cpu, took, trial.server.meter().resident_bytes()?])
}

/// The server's CPU time for each of `count` operations, with the pushes and checkpoint that follow them.
async fn cpu_for_each(trial: &Trial<'_>, count: usize, work: impl Future<Output = Result<()>>) -> Result<f64> {
    trial.server.settle().await?;
    let before = trial.server.meter().cpu()?;
    within(3 * PATIENCE, "a run", work).await?;
    rest(trial).await?;
    Ok((trial.server.meter().cpu()? - before).as_secs_f64() / count as f64)
}
