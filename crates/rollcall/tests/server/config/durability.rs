use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::{CONFIGS, GROUP, content, params, publish};
use crate::support::{Server, Web};

const WRITERS: usize = 8;

async fn changes(web: &Web, data_id: &str) -> Value {
    web.ask("GET", "/v1/cs/history", &params(data_id, &[("search", "accurate")])).await.json()["totalCount"].clone()
}

/// Publishes rising numbers until the server is gone, and returns the last that was acknowledged.
async fn count_up(web: Web, writer: usize, mut acknowledged: u32, progress: watch::Sender<usize>) -> (usize, u32) {
    // Padded, so that the log is compacted every few dozen writes.
    let form = |number: u32| format!("dataId=w{writer}&group={GROUP}&content={number}.{}", "x".repeat(30_000));
    while let Some(reply) = web.send("POST", CONFIGS, form(acknowledged + 1)).await {
        reply.ok();
        acknowledged += 1;
        progress.send_modify(|writes| *writes += 1);
    }
    (writer, acknowledged)
}

#[tokio::test]
async fn acknowledged_publishes_and_their_history_survive_kill_9() {
    let (mut server, mut random) = (Server::start(&[]).await, fastrand::Rng::with_seed(9));
    let mut numbers = [0; WRITERS];
    for _ in 0..10 {
        let (mut writers, (progress, mut writes)) = (JoinSet::new(), watch::channel(0));
        for (writer, &number) in numbers.iter().enumerate() {
            writers.spawn(count_up(server.nacos(), writer, number, progress.clone()));
        }
        drop(progress);
        let enough = random.usize(10..120);
        writes.wait_for(|&writes| writes >= enough).await.unwrap();
        server.end(Signal::KILL).await;
        let acknowledged = writers.join_all().await;
        server = server.launch.start().await;

        for (writer, acknowledged) in acknowledged {
            let (web, data_id) = (server.nacos(), format!("w{writer}"));
            let found =
                content(&web, &data_id, &[]).await.map_or(0, |text| text.split('.').next().unwrap().parse().unwrap());
            assert!((acknowledged..=acknowledged + 1).contains(&found), "{found} after {acknowledged}");
            assert_eq!(changes(&web, &data_id).await, found);
            numbers[writer] = found;
        }
    }
}

#[tokio::test]
async fn variants_details_and_removals_survive_a_restart() {
    let mut server = Server::start(&[]).await;
    let web = server.nacos();
    publish(&web, "app", "main", &[("type", "yaml"), ("desc", "说明"), ("config_tags", "a,b"), ("appName", "shop")])
        .await;
    publish(&web, "app", "trial", &[("betaIps", "127.0.0.7")]).await;
    publish(&web, "gone", "x", &[]).await;
    web.ask("DELETE", CONFIGS, &params("gone", &[])).await.ok();
    let state = async |web: Web| {
        let show = async |switch| web.ask("GET", CONFIGS, &params("app", &[switch])).await.json();
        json!([
            show(("show", "all")).await,
            show(("beta", "true")).await,
            content(&web, "gone", &[]).await,
            changes(&web, "gone").await
        ])
    };
    let before = state(web).await;
    assert_eq!(
        [&before[0]["desc"], &before[1]["data"]["content"], &before[3]],
        [&json!("说明"), &json!("trial"), &json!(2)]
    );
    for signal in [Signal::KILL, Signal::TERM] {
        server.restart(signal).await;
        assert_eq!(state(server.nacos()).await, before);
    }
}
