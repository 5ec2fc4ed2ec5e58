//! `drain`, `why` and `evict`, each given to a node that does not hold the client.

use serde_json::json;

use super::Cluster;
use crate::naming::{instance, ports};
use crate::support::eventually;

const DRAIN: &str = "drain orders 127.0.0.1:1";

#[tokio::test]
async fn a_drain_covers_every_node_follows_a_failover_and_needs_no_quorum() {
    let mut cluster = Cluster::start(&[]).await;
    cluster[0].await_members(3).await;
    let _leaving = cluster[1].provider("orders", instance(1)).await;
    let _staying = cluster[0].provider("orders", instance(2)).await;
    let (cli, subscriber) = (cluster[0].cli(), cluster[2].subscriber("orders").await);
    assert_eq!(cli.json(&format!("{DRAIN} --timeout 50s")).await["acknowledged"], 1);
    assert_eq!(ports(subscriber.views("orders").last().unwrap()), [2]);
    let story = cluster[2].cli().column("why orders 127.0.0.1:1", "/node").await;
    assert_eq!(story.as_array().unwrap()[..2], [1, 0].map(|node| json!(cluster.subnet.at(node, 7848))));

    cluster.kill(1).await;
    let cut_off = async || cli.column("instances orders", "/provisional_until_epoch_ms").await;
    eventually(cut_off, |until| until[0].is_u64()).await;
    let _returned = cluster[2].provider("orders", instance(1)).await;
    eventually(cut_off, |until| *until == json!([null, null])).await;
    assert_eq!(cli.column("instances orders", "/state").await, json!(["drained", "serving"]));
    cli.must("undrain orders 127.0.0.1:1").await;
    subscriber.told("orders", &[1, 2]).await;

    cluster.kill(2).await;
    let missing = format!("node {} does not answer", cluster.subnet.at(2, 7848));
    cli.fails("drain orders 127.0.0.1:2 --timeout 0s", 3, &missing).await;
    cluster[0].nacos().await_ports("orders", &[1]).await;
    cli.fails("why orders", 3, "did not answer").await;
}

#[tokio::test]
async fn any_node_lists_and_evicts_the_clients_of_all() {
    let cluster = Cluster::start(&[]).await;
    cluster[0].await_members(3).await;
    let provider = cluster[1].provider("orders", instance(1)).await;
    cluster[2].nacos().register("orders", 2, &[]).await;
    let cli = cluster[0].cli();
    assert_eq!(cli.column("clients", "/node").await, json!([2, 1].map(|node| cluster.subnet.at(node, 7848))));
    for id in cli.column("clients", "/id").await.as_array().unwrap() {
        cli.must(&format!("evict {}", id.as_str().unwrap())).await;
    }
    cluster.await_ports("orders", &[]).await;
    provider.closed().await;
}

#[tokio::test]
async fn a_provider_that_changed_node_before_the_old_one_was_lost_is_listed_once() {
    let mut cluster = Cluster::start(&[]).await;
    cluster[0].await_members(3).await;
    let _links = [cluster[1].provider("orders", instance(1)).await, cluster[2].provider("orders", instance(1)).await];
    let cli = cluster[0].cli();
    eventually(async || cli.json("instances orders").await["total"].take(), |total| total == 2).await;

    cluster.kill(1).await;
    let clients = async || cli.run("clients --json").await.out;
    eventually(clients, |clients| clients.contains(r#""provisional":true"#)).await;
    assert_eq!(cli.column("instances orders", "/owner/node").await, json!([cluster.subnet.at(2, 7848)]));
    let service = cli.run("services --json").await.json()["items"][0].take();
    assert_eq!(json!([service["instances"], service["provisional"]]), json!([1, 0]));
}
