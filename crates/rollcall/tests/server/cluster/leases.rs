//! HTTP instances, whose requests may land on any node.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use rustix::process::Signal;
use serde_json::json;
use tokio::time::sleep;

use super::{ALL, Cluster};
use crate::naming::{instance, ports};
use crate::support::Web;

fn timings(seconds: u64) -> String {
    let millis = (1000 * seconds).to_string();
    json!({"preserved.heart.beat.interval": "500", "preserved.heart.beat.timeout": millis, "preserved.ip.delete.timeout": millis})
        .to_string()
}

/// Beats for each port on one node after another, as behind a load balancer. It never ends.
async fn keep_beating(nodes: &[Web], service: &str, ports: &[u16]) {
    for node in nodes.iter().cycle() {
        for port in ports {
            let target = format!("/v1/ns/instance/beat?serviceName={service}&ip=127.0.0.1&port={port}");
            if let Some(reply) = node.send("PUT", &target, "").await {
                assert_eq!(reply.json()["code"], 10200, "for {port}");
            }
        }
        sleep(Duration::from_millis(300)).await;
    }
}

#[tokio::test]
async fn s02_thousands_of_leases_that_stop_together_leave_every_node() {
    let cluster = Cluster::start(&[]).await;
    let (nodes, timings) = (ALL.map(|node| cluster[node].nacos()), timings(20));
    let register =
        async |port: u16| nodes[usize::from(port % 3)].register("orders", port, &[("metadata", &timings)]).await;
    stream::iter(1..=2000).for_each_concurrent(32, register).await;
    assert!(ports(&nodes[0].list("orders").await).len() > 1000);
    cluster.await_ports("orders", &[]).await;
}

#[tokio::test]
async fn s05_beats_on_any_node_keep_a_lease_through_a_restart_with_no_push() {
    let mut cluster = Cluster::start(&["--grace-period=0s"]).await;
    let (nodes, all) = (ALL.map(|node| cluster[node].nacos()), Vec::from_iter(1..=20));
    for &port in &all {
        nodes[0].register("orders", port, &[("metadata", &timings(8))]).await;
    }
    let subscriber = cluster[2].subscriber("orders").await;
    let story = async {
        for signal in [Signal::KILL, Signal::TERM] {
            cluster.nodes[0].restart(signal).await;
            // A lease that nobody beats for shows that a whole timeout has passed.
            nodes[0].register("marker", 1, &[("metadata", &timings(8))]).await;
            nodes[0].await_ports("marker", &[]).await;
        }
    };
    tokio::select! {
        () = keep_beating(&nodes, "orders", &all) => {}
        () = story => {}
    }
    let views = subscriber.views("orders");
    assert_eq!(Vec::from_iter(views.iter().map(ports)), [all], "only the repeat after the subscribe");
    assert!(!views[0].to_string().contains("\"healthy\":false"));
}

#[tokio::test]
async fn s09_a_lease_outlasts_a_long_partition_and_a_restart_of_another_node() {
    let mut cluster = Cluster::start(&["--grace-period=1s"]).await;
    let home = [cluster[0].nacos()];
    home[0].register("orders", 1, &[("metadata", &timings(8))]).await;
    cluster.await_ports("orders", &[1]).await;
    let story = async {
        cluster.links.isolate(0);
        cluster[1].nacos().await_ports("orders", &[]).await;
        cluster.links.heal();
        cluster.await_ports("orders", &[1]).await;
        cluster.nodes[2].restart(Signal::KILL).await;
        assert_eq!(ports(&cluster[2].nacos().list("orders").await), [1]);
    };
    tokio::select! {
        () = keep_beating(&home, "orders", &[1]) => {}
        () = story => {}
    }
}

#[tokio::test]
async fn requests_for_one_lease_take_effect_in_order_whichever_nodes_they_land_on() {
    let cluster = Cluster::start(&[]).await;
    let (nodes, lasting) = (ALL.map(|node| cluster[node].nacos()), timings(600));
    cluster.links.delay_to(1, Duration::from_millis(10));
    for port in 1..=15 {
        let node = |step: u16| &nodes[usize::from((port + step) % 3)];
        node(0).register("orders", port, &[("metadata", &lasting)]).await;
        assert_eq!(node(1).beat("orders", port).await, 10200);
        node(2).register("orders", port, &[("metadata", &lasting), ("weight", "2")]).await;
        if port > 3 {
            node(0).about("DELETE", "instance", "orders", port, &[]).await;
        }
    }
    cluster.await_ports("orders", &[1, 2, 3]).await;
    assert!(nodes[1].list("orders").await["hosts"].as_array().unwrap().iter().all(|host| host["weight"] == 2.0));
}

#[tokio::test]
async fn a_deregistration_beyond_a_partition_cancels_the_earlier_claim() {
    let cluster = Cluster::start(&[]).await;
    cluster[0].nacos().register("orders", 1, &[("metadata", &timings(600))]).await;
    let _marker = cluster[0].provider("orders", instance(2)).await;
    cluster.await_ports("orders", &[1, 2]).await;
    cluster.links.isolate(0);
    cluster[1].await_journal("orders", "lost contact").await;
    cluster[1].nacos().about("DELETE", "instance", "orders", 1, &[]).await;
    cluster.links.heal();
    cluster.await_ports("orders", &[2]).await;
}
