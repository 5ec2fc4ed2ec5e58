//! Backups, restores and migrations through a node that does not lead.

use super::Cluster;
use crate::access::publish;
use crate::backup::{back_up, content, rows};
use crate::migrate::follow;
use crate::naming::instance;
use crate::support::{Server, eventually};

#[tokio::test]
async fn any_node_backs_up_and_restores_for_all() {
    let mut cluster = Cluster::start(&[]).await;
    let [leader, one, other] = cluster.roles().await;
    publish(&cluster[leader].nacos(), "app", "kept").await.ok();
    let file = back_up(&cluster[one], "taken.gz").await;
    let taken = rows(&cluster[leader]).await;
    for data_id in ["app", "later"] {
        publish(&cluster[leader].nacos(), data_id, "later").await.ok();
    }
    cluster[other].cli().call(&["restore", &file]).await.failed_with("--replace");
    cluster[other].cli().call(&["restore", &file, "--replace"]).await.ok();
    for node in &cluster.nodes {
        assert_eq!((rows(node).await, content(&node.nacos(), "app").await), (taken.clone(), Some("kept".into())));
    }

    for node in [leader, one] {
        cluster.kill(node).await;
    }
    let again = ["backup", &file, "--overwrite"];
    eventually(async || cluster[other].cli().call(&again).await, |said| said.err.contains("--allow-stale")).await;
    cluster[other].cli().call(&[&again[..], &["--allow-stale"]].concat()).await.ok();
}

#[tokio::test]
async fn copies_outlast_the_grace_period_on_every_node_and_end_on_any() {
    let (source, cluster) = tokio::join!(Server::start(&[]), Cluster::start(&["--grace-period=6s"]));
    let [leader, one, other] = cluster.roles().await;
    publish(&source.nacos(), "app", "copied").await.ok();
    let (_stays, leaves) = (source.provider("orders", instance(1)).await, source.provider("orders", instance(2)).await);
    let following = follow(&source, &cluster[one]);
    cluster.await_ports("orders", &[1, 2]).await;
    assert_eq!(content(&cluster[leader].nacos(), "app").await.unwrap(), "copied");

    let subscriber = cluster[other].subscriber("orders").await;
    drop(leaves);
    subscriber.told("orders", &[1]).await;
    assert!(
        subscriber.views("orders").iter().all(|view| view["hosts"][0]["port"] == 1),
        "the one that stayed was renewed"
    );
    let moved = cluster[leader].provider("orders", instance(1)).await;
    drop((following, moved));
    cluster.await_ports("orders", &[]).await;
}
