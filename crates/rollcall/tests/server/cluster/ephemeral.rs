//! Records of connections, as every node and its subscribers see them.

use rustix::process::Signal;
use serde_json::json;

use super::{ALL, Cluster};
use crate::naming::{instance, ports};
use crate::support::eventually;

#[tokio::test]
async fn s10_a_service_empties_and_returns_for_every_pairing_of_nodes() {
    let cluster = Cluster::start(&[]).await;
    for (home, away) in ALL.into_iter().flat_map(|home| ALL.map(|away| (home, away))) {
        let service = format!("orders-{home}-{away}");
        let subscriber = cluster[away].subscriber(&service).await;
        for port in [1, 2] {
            let provider = cluster[home].provider(&service, instance(port)).await;
            subscriber.told(&service, &[port]).await;
            drop(provider);
            subscriber.told(&service, &[]).await;
        }
    }
}

#[tokio::test]
async fn s08_consumers_find_providers_while_the_leader_is_frozen_and_after() {
    let mut cluster = Cluster::start(&["--grace-period=15s"]).await;
    let [leader, second, third] = cluster.roles().await;
    let (_returns, _never_returns) =
        (cluster[leader].provider("orders", instance(1)).await, cluster[leader].provider("orders", instance(2)).await);
    let _bystander = cluster[third].provider("orders", instance(3)).await;
    cluster.await_ports("orders", &[1, 2, 3]).await;
    let subscriber = cluster[third].subscriber("orders").await;

    cluster[leader].signal(Signal::STOP);
    let _returned = cluster[second].provider("orders", instance(1)).await;
    let _newcomer = cluster[second].provider("orders", instance(4)).await;
    subscriber.told("orders", &[1, 2, 3, 4]).await;
    cluster[third].publish("elected", "yes").await;
    subscriber.told("orders", &[1, 3, 4]).await;

    cluster.nodes[leader].restart(Signal::KILL).await;
    assert_eq!(ports(&cluster[leader].nacos().list("orders").await), [1, 3, 4], "its checkpoint brings no ghost back");
    let lists: Vec<_> = subscriber.views("orders").iter().map(ports).collect();
    assert!(lists.iter().all(|list| list.contains(&1) && list.contains(&3)), "{lists:?}");
    assert_eq!(lists.last().unwrap(), &[1, 3, 4]);
}

#[tokio::test]
async fn a_dead_nodes_records_are_taken_over_or_ended_on_every_node() {
    let mut cluster = Cluster::start(&[]).await;
    let mut providers = Vec::new();
    for port in 1..=3 {
        providers.push(cluster[0].provider("orders", instance(port)).await);
    }
    cluster.await_ports("orders", &[1, 2, 3]).await;
    cluster.nodes[0].end(Signal::TERM).await;

    let moved = cluster[1].provider("orders", json!({"ip": "127.0.0.1", "port": 1, "weight": 2.0})).await;
    cluster[2].link().await.deregister("orders", instance(2)).await;
    cluster[1].nacos().await_ports("orders", &[1, 3]).await;
    drop(moved);
    cluster[2].nacos().await_ports("orders", &[3]).await;

    // A node without a checkpoint learns of the provisional record from the one that is left.
    cluster.kill(1).await;
    std::fs::remove_dir_all(cluster[1].launch.data_dir().join("checkpoints")).unwrap();
    for node in [1, 0] {
        cluster.revive(&[node]).await;
        assert_eq!(ports(&cluster[node].nacos().list("orders").await), [3], "on node {node}");
    }
}

#[tokio::test]
async fn both_sides_of_a_partition_go_on_and_agree_after_it() {
    let cluster = Cluster::start(&[]).await;
    let (_stays, leaves) =
        (cluster[0].provider("orders", instance(1)).await, cluster[0].provider("orders", instance(2)).await);
    cluster.await_ports("orders", &[1, 2]).await;
    let (near, far) = (cluster[0].subscriber("orders").await, cluster[1].subscriber("orders").await);

    cluster.links.isolate(0);
    let journal = cluster[1].await_journal("orders", "lost contact with the cluster").await;
    assert_eq!(journal["unreachable"], json!([cluster.subnet.at(0, 7848)]));
    drop(leaves);
    let _new = (cluster[0].provider("orders", instance(3)).await, cluster[2].provider("orders", instance(4)).await);
    near.told("orders", &[1, 3]).await;
    far.told("orders", &[1, 2, 4]).await;

    cluster.links.heal();
    for subscriber in [near, far] {
        subscriber.told("orders", &[1, 3, 4]).await;
        assert!(subscriber.views("orders").iter().all(|view| ports(view).contains(&1)));
    }
}

#[tokio::test]
async fn any_node_tells_which_subscribers_hold_which_version_and_what_each_journal_says() {
    let cluster = Cluster::start(&[]).await;
    let (prompt, deaf) = (cluster[1].subscriber("orders").await, cluster[2].subscriber("orders").await);
    deaf.set_acknowledging(false);
    let _provider = cluster[1].provider("orders", instance(1)).await;
    prompt.told("orders", &[1]).await;
    deaf.told("orders", &[1]).await;
    let current = async || {
        let reply = cluster[0].api().ask("GET", "/subscribers", &[("service", "orders")]).await.ok().json();
        Vec::from_iter(reply["items"].as_array().unwrap().iter().map(|it| it["holds_version"] == it["newest_version"]))
    };
    eventually(current, |current| *current == [false, true]).await;

    let journal = cluster[0].await_journal("orders", "registered").await;
    let registered =
        journal["items"].as_array().unwrap().iter().filter(|entry| entry["what"] == "127.0.0.1:1 registered");
    assert_eq!(Vec::from_iter(registered.map(|entry| &entry["node"])), [&json!(cluster.subnet.at(1, 7848))]);
}
