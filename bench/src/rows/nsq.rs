//! The lookup server's requests, and the admin API's view of a topic.

use std::time::{Duration, Instant};

use tokio::time::sleep;

use crate::failure::{PATIENCE, Result, within};
use crate::nsq::directory::{Directory, Size};
use crate::stats::median;
use crate::trial::{CALLERS, Runs, Trial, Window, random_name};
use crate::web::{Client, Verified};

pub(super) const LARGE: Size = Size { nodes: 100, topics: 2_000, nodes_per_topic: 10, is_ephemeral: false };
pub(super) const SMALL: Size = Size { nodes: 3, topics: 20, nodes_per_topic: 3, ..LARGE };

pub(super) async fn lookup(trial: &Trial<'_>, size: Size) -> Result<Runs> {
    let directory = Directory::at_rest(trial, size).await?;
    let topics: Vec<_> = directory.topics.iter().map(|topic| (topic, Verified::default())).collect();
    let callers = lookup_clients(trial).await?.into_iter().map(|mut client| {
        let (topics, mut rng) = (&topics, trial.rng());
        async move || {
            let (topic, verified) = &topics[rng.usize(..topics.len())];
            let answer = client.get(&topic.lookup_target()).await?;
            verified.check(&answer, || topic.check_lookup(&answer))
        }
    });
    trial.saturate(callers, Window::cpu_per_operation).await
}

/// Only four callers, since nsqlookupd would need seconds for one request from each of 64.
pub(super) async fn nodes(trial: &Trial<'_>) -> Result<Runs> {
    let directory = Directory::at_rest(trial, LARGE).await?;
    let (directory, verified) = (&directory, &Verified::default());
    let callers = lookup_clients(trial).await?.into_iter().take(4).map(|mut client| {
        async move || {
            let answer = client.get("/nodes").await?;
            verified.check(&answer, || directory.check_nodes(&answer))
        }
    });
    trial.saturate(callers, Window::cpu_per_operation).await
}

/// Each of 64 nodes registers a new ephemeral channel and unregisters it again.
pub(super) async fn register(trial: &Trial<'_>) -> Result<Runs> {
    let (directory, mut links) = Directory::register(trial, LARGE).await?;
    let _idle: Vec<_> = links.drain(CALLERS..).map(|link| link.keep_alive(&trial.background)).collect();
    let callers = links.iter_mut().zip(directory.first_topics()).map(|(link, topic)| {
        let (mut rng, mut registered) = (trial.rng(), None::<String>);
        async move || match registered.take() {
            Some(line) => link.command(&format!("UN{line}")).await,
            None => {
                let line = format!("REGISTER {topic} {}#ephemeral\n", random_name(&mut rng, "tail-"));
                link.command(registered.insert(line)).await
            }
        }
    });
    trial.saturate(callers, Window::cpu_per_operation).await
}

/// One viewer opens each topic once, so that no answer can come from a cache.
pub(super) async fn admin(trial: &Trial<'_>) -> Result<Runs> {
    const PAUSE: Duration = Duration::from_millis(10);
    let directory = Directory::at_rest(trial, Size { topics: 30, nodes_per_topic: 100, ..LARGE }).await?;
    let mut viewer = Client::connect(trial.server.addresses().admin, &trial.background).await?;
    trial
        .repeat(async || {
            let mut delays = Vec::new();
            for topic in &directory.topics {
                sleep(PAUSE).await;
                let asked = Instant::now();
                let view = within(PATIENCE, "a view", viewer.get(&format!("/api/topics/{}", topic.name))).await?;
                delays.push(asked.elapsed().as_secs_f64());
                topic.check_view(&view)?;
            }
            Ok(vec![median(&delays)])
        })
        .await
}

async fn lookup_clients(trial: &Trial<'_>) -> Result<Vec<Client>> {
    Client::for_callers(trial.server.addresses().lookup_http, &trial.background).await
}
