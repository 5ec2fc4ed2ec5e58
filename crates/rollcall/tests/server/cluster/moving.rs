//! Clients that reconnect while nodes stop, start and even out.

use std::time::Duration;

use rustix::process::Signal;

use super::application::{Application, Role};
use super::{ALL, Cluster};
use crate::naming::ports;
use crate::support::eventually;

fn provider(cluster: &Cluster, node: usize, provides: Vec<(String, u16)>) -> Application {
    Application::start(cluster.subnet, node, Role { provides, ..Role::default() })
}

fn subscriber(cluster: &Cluster, node: usize, service: &str) -> Application {
    Application::start(cluster.subnet, node, Role { subscribes_to: Some(service.into()), ..Role::default() })
}

async fn instances_on(cluster: &Cluster, node: usize) -> u64 {
    let metrics = cluster[node].nacos().ask("GET", "/v1/ns/operator/metrics", &[("onlyStatus", "false")]).await;
    metrics.ok().json()["instanceCount"].as_u64().unwrap()
}

/// Waits until each application is connected, and says how many each node has.
async fn spread(applications: &[&[Application]]) -> [usize; 3] {
    let mut counts = [0; 3];
    for application in applications.iter().copied().flatten() {
        counts[application.settled().await] += 1;
    }
    counts
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_rolling_restart_and_a_rebalance_show_no_subscriber_a_short_list() {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let mut cluster = Cluster::start(&[]).await;
    let service = |number: u16| format!("service-{}", number % 100);
    let start = |number: u16, role| {
        let role =
            Role { ignores_resets: number.is_multiple_of(7), reconnects_after: Duration::from_millis(500), ..role };
        Application::start(cluster.subnet, usize::from(number % 3), role)
    };
    let provider = |number| start(number, Role { provides: vec![(service(number), number + 1)], ..Role::default() });
    let providers: Vec<_> = (0..2000).map(provider).collect();
    spread(&[&providers]).await;
    let subscriber = |number| start(number, Role { subscribes_to: Some(service(number)), ..Role::default() });
    let subscribers: Vec<_> = (0..200).map(subscriber).collect();
    let everyone = [&providers[..], &subscribers[..]];
    spread(&everyone).await;

    for node in ALL {
        assert!(cluster.nodes[node].end(Signal::TERM).await.success());
        assert_eq!(spread(&everyone).await[node], 0);
        cluster.revive(&[node]).await;
    }
    assert!(cluster[0].cli().must("cluster rebalance").await.starts_with("Moved 733 connections."));
    let mut counts = spread(&everyone).await;
    counts.sort_unstable();
    assert_eq!(counts, [733, 733, 734]);

    for (number, subscriber) in (0..).zip(&subscribers) {
        let (whole, lists): (Vec<u16>, _) =
            ((number % 100 + 1..=2000).step_by(100).collect(), subscriber.state().lists);
        assert!(lists.len() > 1 && lists.iter().all(|list| *list == whole), "subscriber {number} was told {lists:?}");
    }
    // Nothing is left over as provisional: each record goes with its new connection.
    drop(providers);
    for node in ALL {
        eventually(async || instances_on(&cluster, node).await, |&count| count == 0).await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn s03_s06_replays_during_a_restart_of_all_nodes_are_accepted_and_reach_every_node() {
    let mut cluster = Cluster::start(&["--grace-period=0s"]).await;
    let services =
        |count: u16, port: usize| (0..count).map(|number| (format!("service-{number}"), port as u16)).collect();
    let mut applications = vec![provider(&cluster, 0, services(2000, 100))];
    applications.extend((1..=12).map(|port| provider(&cluster, port % 3, services(50, port))));
    for (signal, order) in
        [(Signal::KILL, [&ALL[..], &[]]), (Signal::TERM, [&[2], &[0, 1]]), (Signal::KILL, [&[0, 1], &[2]])]
    {
        spread(&[&applications]).await;
        futures_util::future::join_all(cluster.nodes.iter_mut().map(|node| node.end(signal))).await;
        for nodes in order {
            cluster.revive(nodes).await;
        }
        spread(&[&applications]).await;
        for node in ALL {
            eventually(async || instances_on(&cluster, node).await, |&count| count == 2000 + 12 * 50).await;
        }
    }
    assert!(applications.iter().all(|application| application.state().refusals.is_empty()));
}

#[tokio::test]
async fn s11_no_list_is_empty_while_providers_reconnect_and_a_real_stop_empties_it() {
    let mut cluster = Cluster::start(&[]).await;
    let slow = |node: usize| {
        let provides = vec![("orders".into(), node as u16 + 1)];
        Application::start(
            cluster.subnet,
            node,
            Role { provides, reconnects_after: Duration::from_secs(4), ..Role::default() },
        )
    };
    let providers = ALL.map(slow);
    cluster.await_ports("orders", &[1, 2, 3]).await;
    let subscribers = ALL.map(|node| subscriber(&cluster, node, "orders"));
    spread(&[&subscribers]).await;

    cluster.nodes[1].restart(Signal::KILL).await;
    assert_eq!(ports(&cluster[1].nacos().list("orders").await), [1, 2, 3]);
    for signal in [Signal::TERM, Signal::KILL] {
        spread(&[&providers, &subscribers]).await;
        cluster.restart_all(signal).await;
    }
    spread(&[&providers, &subscribers]).await;
    for subscriber in &subscribers {
        assert!(subscriber.state().lists.iter().all(|list| *list == [1, 2, 3]), "{:?}", subscriber.state());
    }
    drop(providers);
    for subscriber in &subscribers {
        subscriber.told(&[]).await;
    }
}

#[tokio::test]
async fn s13_an_override_outlasts_the_node_that_its_instance_was_on() {
    let mut cluster = Cluster::start(&["--override-retention=1s"]).await;
    let role =
        Role { provides: vec![("orders".into(), 1)], reconnects_after: Duration::from_secs(3), ..Role::default() };
    let application = Application::start(cluster.subnet, 0, role);
    application.settled().await;
    for port in [1, 2] {
        cluster[1].nacos().about("PUT", "instance", "orders", port, &[("enabled", "false"), ("weight", "7")]).await;
    }
    cluster.nodes[0].restart(Signal::KILL).await;
    assert_eq!(application.settled().await, 1);

    // The override of an instance that is not there shows when overrides are being dropped again.
    cluster[2].nacos().about("PUT", "instance", "orders", 3, &[("weight", "7")]).await;
    cluster[2].await_journal("orders", "the override of 127.0.0.1:3 in cluster DEFAULT was dropped").await;
    for node in ALL {
        let shown = cluster[node]
            .nacos()
            .ask(
                "GET",
                "/v1/ns/catalog/instances",
                &[("serviceName", "orders"), ("clusterName", "DEFAULT"), ("pageNo", "1"), ("pageSize", "9")],
            )
            .await;
        let instance = shown.ok().json()["list"][0].take();
        assert_eq!((&instance["enabled"], &instance["weight"]), (&false.into(), &7.0.into()), "on node {node}");
    }
}
