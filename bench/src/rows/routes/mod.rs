//! How long every route takes: on a small registry, on a large one, and there for a giant service, config and topic.

mod player;
mod script;

use std::iter::repeat_with;
use std::rc::Rc;

use self::player::Player;
use self::script::{ROUTES, Step, parse};
use super::config::published;
use super::footprint::subscribed_population;
use super::{KIB, nsq};
use crate::failure::{PATIENCE, Result, within};
use crate::figure::Unit::Millis;
use crate::nacos::naming::{Population, Watched};
use crate::nsq::directory::{Directory, Size};
use crate::stats::column_medians;
use crate::trial::{Runs, Trial};

/// The figure of an area is the time of its slowest route on the large registry, whichever the subject.
pub(super) async fn each(trial: &Trial<'_>) -> Result<Runs> {
    let steps = parse(ROUTES);
    let few = Population::register(trial, 10, 10, 10).await?;
    published(trial, 10, KIB).await?;
    let few_topics = Directory::at_rest(trial, nsq::SMALL).await?;
    let small = time(trial, &steps, &few.services[0], KIB, &few_topics).await?;

    let mut population = subscribed_population(trial).await?;
    population.grow(trial, 1, 5_000).await?;
    published(trial, 3_000, KIB).await?;
    let topics = Directory::at_rest(trial, nsq::LARGE).await?;
    let wide_topics = Directory::at_rest(trial, Size { topics: 2, nodes_per_topic: 100, ..nsq::LARGE }).await?;
    let large = time(trial, &steps, &population.services[0], KIB, &topics).await?;
    let giant = time(trial, &steps, &population.services[10_000], 2 * KIB * KIB, &wide_topics).await?;
    population.listed().await?;

    eprintln!("  {:>10}{:>10}{:>10}", "small", "large", "giant");
    let mut slowest = vec![0.0_f64; steps.last().map_or(0, |step| step.area + 1)];
    for (place, step) in steps.iter().enumerate().filter(|(place, _)| small[*place] > 0.0) {
        slowest[step.area] = slowest[step.area].max(large[place]).max(giant[place]);
        let times = [&small, &large, &giant].map(|times| format!("{:>10}", Millis.show(times[place])));
        eprintln!("  {}  {} {}", times.concat(), step.verb, step.target);
    }
    Ok(vec![slowest])
}

/// The median time of each step, over one pass of all steps for each run.
async fn time(
    trial: &Trial<'_>,
    steps: &[Step],
    watched: &Rc<Watched>,
    config_bytes: usize,
    directory: &Directory,
) -> Result<Vec<f64>> {
    let mut rng = trial.rng();
    let values = [
        ("service", watched.service.name.clone()),
        ("size", watched.service.expected().instances.to_string()),
        ("config", format!("{}.txt", watched.service.name)),
        ("text", repeat_with(|| rng.alphanumeric()).take(config_bytes).collect()),
        ("topic", directory.topics[0].name.clone()),
        ("other", directory.topics[1].name.clone()),
        ("node", directory.first_node()),
    ];
    let mut player = Player::connect(trial, &values).await?;
    trial.server.settle().await?;
    let passes = trial.repeat(async || {
        let mut times = Vec::new();
        for step in steps {
            times.push(within(PATIENCE, &step.target, player.play(step)).await?.unwrap_or_default());
        }
        Ok(times)
    });
    Ok(column_medians(&passes.await?))
}
