//! What credentials and TLS cost.

use std::iter::repeat_with;
use std::rc::Rc;
use std::time::Instant;

use fastrand::Rng;

use super::pushes::rest;
use super::scale::compared;
use super::{SMALL, requests};
use crate::failure::{PATIENCE, Result, ensure, eventually, within};
use crate::nacos::naming::{Change, Client, Population, Watched};
use crate::nacos::service::Instance;
use crate::server::Guard;
use crate::stats::column_medians;
use crate::trial::{Runs, Trial, all_at_once, gather};

const CLIENTS: usize = 5_000;
const SERVICES: usize = 10_000;

/// The two small reads, each on a server that asks for a token and on an open one, in a random order.
pub(super) async fn token(trial: &mut Trial<'_>) -> Result<Runs> {
    let (mut costs, mut turns) = ([Vec::new(), Vec::new()], [(0, Guard::Token), (1, Guard::Open)]);
    trial.rng().shuffle(&mut turns);
    for (place, guard) in turns {
        trial.server.replace(guard).await?;
        let runs = [requests::grpc_query(trial, SMALL).await?, requests::http_list(trial, SMALL).await?];
        costs[place] = runs.map(|runs| column_medians(&runs)).concat();
    }
    Ok(compared(&costs[0], &costs[1], &[]))
}

/// The server of the hold row restarts, and all its clients return at once.
pub(super) async fn reconnect(trial: &mut Trial<'_>) -> Result<Runs> {
    trial.server.replace(Guard::TokenAndTls).await?;
    let (mut population, seed) = (Population::of(Vec::new()), trial.rng().u64(..));
    population.services.extend(repeat_with(|| Watched::random(&mut trial.rng())).take(SERVICES));
    for (watched, instance) in (0..CLIENTS).flat_map(|number| instances(&population.services, seed, number)) {
        watched.service.add(&instance);
    }
    let _cut_off = arrive(trial, &population.services, seed).await?;
    population.converged().await?;
    trial.background.excuse_all();
    trial.server.restart().await?;

    let (began, cpu) = (Instant::now(), trial.server.meter().cpu()?);
    population.providers = arrive(trial, &population.services, seed).await?;
    population.converged().await?;
    let took = began.elapsed();
    rest(trial).await?;
    let cpu = trial.server.meter().cpu()? - cpu;

    // The checkpoint alone would fill the lists. Only an instance that was taken over goes with its connection.
    population.providers.clear();
    let reader = &Client::connect(trial).await?;
    let emptied = population.services.iter().map(|watched| {
        eventually(async || {
            let left = reader.listed(&watched.service).await?.instances;
            ensure!(left == 0, "{} keeps {left} instances", watched.service.name);
            Ok(())
        })
    });
    gather(emptied).await?;
    Ok(vec![vec![took.as_secs_f64(), cpu.as_secs_f64()]])
}

/// A client's 20 instances, which are the same whenever it is asked.
fn instances(services: &[Rc<Watched>], seed: u64, client: usize) -> impl Iterator<Item = (&Rc<Watched>, Instance<'_>)> {
    let mut rng = Rng::with_seed(seed ^ client as u64);
    services[client * 20 % SERVICES..][..20].iter().map(move |watched| (watched, Instance::random(&mut rng)))
}

/// All clients connect at once. Then each registers its instances one by one, and subscribes to five services. If the
/// first did not wait for the last, their requests would hold the generator's other handshakes past the server's limit.
async fn arrive(trial: &Trial<'_>, services: &[Rc<Watched>], seed: u64) -> Result<Vec<Client>> {
    let clients = within(PATIENCE, "connecting", all_at_once((0..CLIENTS).map(|_| Client::connect(trial)))).await?;
    let arrivals = clients.into_iter().enumerate().map(async |(number, client)| {
        for (watched, instance) in instances(services, seed, number) {
            client.send(Change::Register, &watched.service, &instance).await?;
        }
        for watched in &services[number * 5 % SERVICES..][..5] {
            client.subscribe(watched).await?;
        }
        Ok(client)
    });
    within(3 * PATIENCE, "registering", all_at_once(arrivals)).await
}
