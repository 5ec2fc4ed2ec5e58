//! The steady load of the endurance row. Names and addresses are always new, so whatever the server keeps of a client,
//! service or topic that has gone adds up.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tokio::time::{MissedTickBehavior, interval};

use super::config::published;
use super::pushes::subscribe;
use super::{KIB, nsq};
use crate::failure::{PATIENCE, Result, ensure, eventually, excerpt, within};
use crate::nacos::grpc::Stall;
use crate::nacos::naming::{Change, Client, Population, Watched};
use crate::nacos::service::{Instance, Service};
use crate::nacos::{config, http};
use crate::nsq::directory::{Directory, Size};
use crate::trial::{Trial, gather, random_name};
use crate::web;

/// Ends only with a fault.
pub(super) async fn forever(trial: &Trial<'_>) -> Result<()> {
    let large = Population::register(trial, 10, 200, 200).await?;
    tokio::try_join!(
        instances(trial),
        restarts(trial, &large.services),
        visitors(trial),
        stalls(trial, &large.services),
        configs(trial),
        leases(trial),
        channels(trial),
        nodes(trial),
    )
    .map(drop)
}

async fn every(millis: u64, what: &str, mut step: impl AsyncFnMut() -> Result<()>) -> Result<()> {
    let mut ticks = interval(Duration::from_millis(millis));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    loop {
        ticks.tick().await;
        within(PATIENCE, what, step()).await?;
    }
}

/// An instance comes and goes in one of 800 services, before two subscribers.
async fn instances(trial: &Trial<'_>) -> Result<()> {
    let Population { services, providers: _providers } = Population::register(trial, 800, 10, 300).await?;
    let _subscribers = subscribe(trial, &services, 2).await?;
    let (provider, mut rng) = (Client::connect(trial).await?, trial.rng());
    every(20, "a change of an instance", async || {
        let (watched, instance) = (&services[rng.usize(..services.len())], Instance::random(&mut rng));
        for change in [Change::Register, Change::Deregister] {
            provider.apply(change, &watched.service, &instance).await?;
            watched.converged().await?;
        }
        Ok(())
    })
    .await
}

/// A provider of a large service closes its connection, and returns with another address.
async fn restarts(trial: &Trial<'_>, services: &[Rc<Watched>]) -> Result<()> {
    let (mut providers, mut rng, reader) = (VecDeque::new(), trial.rng(), Client::connect(trial).await?);
    let mut turns = (0..services.len()).cycle();
    every(200, "a restart", async || {
        let service = &services[turns.next().unwrap_or_default()].service;
        if providers.len() == services.len() {
            providers.pop_front().inspect(|(_, instance)| service.remove(instance));
        }
        let (provider, instance) = (Client::connect(trial).await?, Instance::random(&mut rng));
        provider.apply(Change::Register, service, &instance).await?;
        providers.push_back((provider, instance));
        eventually(async || reader.query(service).await).await
    })
    .await
}

/// A client connects, subscribes to a lasting service and to a new one, registers in the new one, and closes.
async fn visitors(trial: &Trial<'_>) -> Result<()> {
    let (lasting, mut rng) = (Population::register(trial, 1, 10, 10).await?, trial.rng());
    every(50, "a visit", async || {
        let (client, own) = (Client::connect(trial).await?, Watched::random(&mut rng));
        client.subscribe(&lasting.services[0]).await?;
        client.subscribe(&own).await?;
        client.apply(Change::Register, &own.service, &Instance::random(&mut rng)).await?;
        own.converged().await.map(drop)
    })
    .await
}

/// Subscribers of the large services stop reading, and stay for long enough to fill their windows.
async fn stalls(trial: &Trial<'_>, services: &[Rc<Watched>]) -> Result<()> {
    let stay = Duration::from_secs(100).min(trial.options.endure / 6);
    let (mut stalled, mut ways) = (VecDeque::new(), [Stall::Deaf, Stall::Frozen]);
    every(2_000, "a subscription", async || {
        let client = Client::connect(trial).await?;
        gather(services.iter().map(|watched| client.subscribe(watched))).await?;
        ways.reverse();
        client.connection.stall(ways[0]);
        stalled.retain(|(_, since): &(Client, Instant)| since.elapsed() < stay);
        stalled.push_back((client, Instant::now()));
        Ok(())
    })
    .await
}

/// A config changes, and its listener is told and reads it. The configs are few, so that their
/// histories reach the server's limit early.
async fn configs(trial: &Trial<'_>) -> Result<()> {
    let ((publishers, configs), mut rng) = (published(trial, 3, KIB).await?, trial.rng());
    let listeners = gather(configs.iter().map(|config| config::Client::connect(trial, Some(config)))).await?;
    every(50, "a publish", async || {
        let place = rng.usize(..configs.len());
        let (config, listener) = (&configs[place], &listeners[place]);
        listener.listen(config).await?;
        publishers[place].publish(config).await?;
        config.noticed().await?;
        listener.read(config).await
    })
    .await
}

/// An instance of a new service registers over HTTP and never beats.
async fn leases(trial: &Trial<'_>) -> Result<()> {
    const EXPIRED_AFTER: Duration = Duration::from_secs(35);
    let mut client = web::Client::connect(trial.server.addresses().http, &trial.background).await?;
    let (mut waiting, mut rng) = (VecDeque::new(), trial.rng());
    every(50, "a lease", async || {
        let (service, instance) = (Service::random(&mut rng), Instance::random(&mut rng));
        service.add(&instance);
        http::send(&mut client, Change::Register, &service, &instance).await?;
        http::list(&mut client, &service).await?;
        service.remove(&instance);
        waiting.push_back((service, Instant::now()));
        while let Some((service, _)) = waiting.pop_front_if(|(_, since)| since.elapsed() > EXPIRED_AFTER) {
            eventually(async || http::list(&mut client, &service).await).await?;
        }
        Ok(())
    })
    .await
}

/// An ephemeral channel comes and goes on a lasting topic.
async fn channels(trial: &Trial<'_>) -> Result<()> {
    let (directory, mut links) = Directory::register(trial, nsq::SMALL).await?;
    let mut client = web::Client::connect(trial.server.addresses().lookup_http, &trial.background).await?;
    let mut rng = trial.rng();
    every(20, "a channel", async || {
        let (topic, link) = (&directory.topics[rng.usize(..directory.topics.len())], rng.usize(..links.len()));
        let line = format!("REGISTER {} {}#ephemeral\n", topic.name, random_name(&mut rng, "tail-"));
        links[link].command(&format!("PING\n{line}UN{line}")).await?;
        topic.check_lookup(&client.get(&topic.lookup_target()).await?)
    })
    .await
}

/// An nsqd connects with five ephemeral topics, and closes without unregistering them.
async fn nodes(trial: &Trial<'_>) -> Result<()> {
    let mut client = web::Client::connect(trial.server.addresses().lookup_http, &trial.background).await?;
    every(200, "a node", async || {
        let size = Size { nodes: 1, topics: 5, nodes_per_topic: 1, is_ephemeral: true };
        let (directory, links) = Directory::register(trial, size).await?;
        let topic = &directory.topics[0];
        topic.check_lookup(&client.get(&topic.lookup_target()).await?)?;
        drop(links);
        eventually(async || {
            let topics = client.get("/topics").await?;
            ensure!(memchr::memmem::find(&topics, b"#ephemeral").is_none(), "topics stay: {}", excerpt(&topics));
            Ok(())
        })
        .await
    })
    .await
}
