//! How long the console takes over each of its pages, with the registry at its large size.

use std::time::Instant;

use super::footprint::subscribed_population;
use crate::failure::{Result, ensure};
use crate::figure::Unit::Millis;
use crate::nsq::directory::Directory;
use crate::stats::{largest, median};
use crate::trial::{Runs, Trial};
use crate::web::Client;

const VIEWS: usize = 5;

/// The time of the slowest page runs from the request to the last byte, so it is a little more
/// than the server's own.
pub(super) async fn pages(trial: &Trial<'_>) -> Result<Runs> {
    let population = subscribed_population(trial).await?;
    let _configs = super::config::published(trial, 64, super::KIB).await?;
    let directory = Directory::at_rest(trial, super::nsq::LARGE).await?;
    let mut viewer = Client::connect(trial.server.addresses().admin, &trial.background).await?;
    let service = &population.services[0].service.name;
    let pages = addresses(&mut viewer, service, &directory.topics[0].name).await?;
    trial
        .repeat(async || {
            let mut times = Vec::new();
            for page in &pages {
                times.push(time(&mut viewer, page).await?);
            }
            Ok(vec![largest(&times)])
        })
        .await
}

async fn time(viewer: &mut Client, page: &str) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..VIEWS {
        let asked = Instant::now();
        let markup = viewer.get(page).await?;
        times.push(asked.elapsed().as_secs_f64());
        ensure!(markup.ends_with(b"</html>"), "{page} is not a whole page");
    }
    eprintln!("  {:>10}  {page}", Millis.show(median(&times)));
    Ok(median(&times))
}

/// What follows `start` in the first link of the page that starts so.
async fn linked(viewer: &mut Client, page: &str, start: &str) -> Result<String> {
    let markup = viewer.get(page).await?;
    let markup = String::from_utf8_lossy(&markup);
    let rest = markup.split(&format!("href=\"{start}")).nth(1).and_then(|rest| rest.split('"').next());
    ensure!(rest.is_some(), "{page} has no link to {start}");
    Ok(rest.unwrap_or_default().replace("&amp;", "&"))
}

async fn addresses(viewer: &mut Client, service: &str, topic: &str) -> Result<Vec<String>> {
    let search = format!("/services?q={service}");
    let service = linked(viewer, &search, "services/instances?").await?;
    let config = linked(viewer, "/configs", "configs/content?").await?;
    let client = linked(viewer, "/clients", "clients/view?").await?;
    let node = linked(viewer, "/nodes", "nodes/").await?;
    let channel = linked(viewer, &format!("/topics/{topic}"), &format!("topics/{topic}/")).await?;
    let areas = [
        "/".into(),
        format!(
            "/services /services?page=200 /services?troubled=1 {search} /services/instances?{service} \
             /services/subscribers?{service} /services/timeline?{service} /services/graph?{service} \
             /services/settings?{service}"
        ),
        format!("/clients /clients?page=100 /clients?q=127 /clients/view?{client}"),
        format!(
            "/configs /configs/new /configs/content?{config} /configs/history?{config} \
             /configs/change?{config}&number=1 /configs/listeners?{config}"
        ),
        format!("/topics /topics/{topic} /topics/{topic}/{channel} /nodes /nodes/{node} /counter /lookup"),
        "/login /namespaces /users /roles /tokens /cluster /audit".into(),
    ];
    Ok(areas.iter().flat_map(|area| area.split_whitespace()).map(str::to_owned).collect())
}
