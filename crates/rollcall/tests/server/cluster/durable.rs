//! Configs and other durable state.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use super::{ALL, Cluster};
use crate::naming::{instance, ports};
use crate::support::{Launch, Link, eventually};

#[tokio::test]
async fn any_node_takes_any_write_and_every_node_shows_it_at_once() {
    let cluster = Cluster::start(&[]).await;
    for round in 0..12 {
        let (writer, reader, content) = (&cluster[round % 3], &cluster[(round + 1) % 3], (round / 3).to_string());
        writer.publish("app", &format!("{content}-{round}")).await;
        assert_eq!(reader.config("app").await, format!("{content}-{round}"));
        reader.nacos().ask("DELETE", "/v1/cs/configs", &[("dataId", "app"), ("group", "g")]).await.ok();
        assert_eq!(writer.try_config("app").await.status, 404);
    }
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    cluster[2].nacos().register("database", port, &[("ephemeral", "false")]).await;
    cluster.await_ports("database", &[port]).await;
    drop(listener);
    let journal = cluster[0].await_journal("database", "probe failed").await;
    assert_eq!(journal.to_string().matches("probe failed").count(), 1, "one node probes");
}

#[tokio::test]
async fn s21_a_read_after_an_acknowledged_publish_never_gives_the_old_content() {
    let mut cluster = Cluster::start(&[]).await;
    let [leader, slow, _] = cluster.roles().await;
    cluster[leader].publish("app", "0").await;
    cluster.links.delay_to(slow, Duration::from_millis(150));
    for content in ["1", "2", "3"] {
        cluster[leader].publish("app", content).await;
        if content == "3" {
            cluster.kill(leader).await;
        }
        assert_eq!(cluster[slow].config("app").await, content);
    }
}

#[tokio::test]
async fn a_new_application_starts_with_two_of_three_nodes_down() {
    let launch = || Launch::new(&["--auth=always"]).variable("ROLLCALL_ADMIN_PASSWORD", "a long password");
    let mut cluster = Cluster::of(ALL.map(|_| launch())).await;
    let log_in = async |cluster: &Cluster| {
        let form = [("username", "admin"), ("password", "a long password")];
        let reply = eventually(
            async || cluster[2].nacos().submit("POST", "/v1/auth/login", &form).await,
            |it| it.status == 200,
        );
        reply.await.json()["accessToken"].as_str().unwrap().to_owned()
    };
    let token = log_in(&cluster).await;
    let publish = [("dataId", "app"), ("group", "g"), ("content", "kept"), ("accessToken", &token)];
    eventually(async || cluster[2].nacos().submit("POST", "/v1/cs/configs", &publish).await, |it| it.status == 200)
        .await;
    cluster.kill(0).await;
    cluster.kill(1).await;

    for restarted in [false, true] {
        let token = log_in(&cluster).await;
        let (mut configs, mut naming) =
            (Link::open(cluster[2].address("Nacos gRPC"), "config").await, cluster[2].link().await);
        configs.headers.insert("accessToken".into(), token.clone());
        naming.headers.insert("accessToken".into(), token);
        let read = async |name| configs.call("ConfigQueryRequest", json!({"dataId": name, "group": "g"})).await.body;
        assert_eq!(read("app").await["content"], "kept", "restarted: {restarted}");
        assert_eq!(read("missing").await["errorCode"], 500, "300 would erase the SDK's snapshot");
        naming.subscribe("orders").await;
        naming.register("orders", instance(1)).await;
        naming.told("orders", &[1]).await;
        let changed = [&[("content", "changed")], &publish[..]].concat();
        let refusal = cluster[2].nacos().submit("POST", "/v1/cs/configs", &changed).await;
        assert!(refusal.status == 500 && refusal.text().contains("majority"), "{refusal:?}");
        cluster.nodes[2].restart(Signal::KILL).await;
    }
}

#[tokio::test]
async fn s07_state_larger_than_any_message_survives_a_wipe_of_each_node_in_turn() {
    let mut cluster = Cluster::start(&["--grace-period=10m"]).await;
    let (filler, provider) = ("x".repeat(30_000), cluster[0].link().await);
    let padded = |port| json!({"ip": "127.0.0.1", "port": port, "metadata": {"filler": filler}});
    for service in 0..40 {
        provider.batch(&format!("service-{service}"), (1..=10).map(padded)).await.ok();
    }
    let content = |number: usize| format!("{number}{}", filler.repeat(30));
    for number in 0..8 {
        cluster[number % 3].publish(&format!("config-{number}"), &content(number)).await;
    }
    cluster.await_ports("service-39", &Vec::from_iter(1..=10)).await;
    let before = cluster[0].await_members(3).await;
    for node in ALL {
        cluster.wipe(node).await;
        cluster.revive(&[node]).await;
        for service in 0..40 {
            assert_eq!(ports(&cluster[node].nacos().list(&format!("service-{service}")).await).len(), 10);
        }
    }
    for number in 0..8 {
        assert!(cluster[number % 3].config(&format!("config-{number}")).await == content(number));
    }
    let after = cluster[0].await_members(3).await;
    assert!(before.iter().zip(&after).all(|(old, new)| old["address"] == new["address"] && old["id"] != new["id"]));
}

/// The simulation also tears what was not synced.
#[tokio::test]
async fn s24_acknowledged_writes_survive_the_death_of_all_nodes_and_a_damaged_one_stays_out() {
    let mut cluster = Cluster::start(&[]).await;
    let (nodes, acknowledged) = (ALL.map(|node| cluster[node].nacos()), std::cell::RefCell::new(Vec::new()));
    let write = async |node: usize| {
        for number in 0.. {
            let name = format!("config-{node}-{number}");
            match nodes[node].send("POST", &format!("/v1/cs/configs?dataId={name}&group=g&content={name}"), "").await {
                Some(reply) => acknowledged.borrow_mut().extend((reply.status == 200).then_some(name)),
                None => return,
            }
        }
    };
    let cut_the_power = async {
        eventually(async || acknowledged.borrow().len(), |&count| count >= 60).await;
        cluster.nodes.iter().for_each(|node| node.signal(Signal::KILL));
    };
    tokio::join!(write(0), write(1), write(2), cut_the_power);
    cluster.restart_all(Signal::KILL).await;

    cluster.kill(1).await;
    std::fs::File::options()
        .write(true)
        .open(cluster[1].launch.data_dir().join("store.redb"))
        .unwrap()
        .set_len(5000)
        .unwrap();
    assert!(cluster[1].launch.refusal().await.contains("damaged"));
    std::fs::remove_dir_all(cluster[1].launch.data_dir()).unwrap();
    cluster.revive(&[1]).await;
    for (name, node) in acknowledged.take().into_iter().zip(ALL.into_iter().cycle()) {
        assert_eq!(cluster[node].config(&name).await, name);
    }
}
