use std::cell::RefCell;
use std::fs;

use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::json;

use super::{instance, ports};
use crate::support::{Server, eventually};

#[tokio::test]
async fn s04_a_persistent_instance_outlasts_restarts_and_the_clean_up() {
    let mut server = Server::start(&["--empty-service-lifetime", "200ms"]).await;
    server.nacos().register("s", 1, &[("ephemeral", "false"), ("metadata", "v=1")]).await;
    // A clean stop takes a snapshot, and a kill leaves a log to replay.
    for signal in [Signal::TERM, Signal::KILL] {
        server.restart(signal).await;
        let web = server.nacos();
        web.ask("POST", "/v1/ns/service", &[("serviceName", "empty")]).await.ok();
        let names = async || web.ask("GET", "/v2/ns/service/list", &[]).await.json()["data"].take();
        eventually(names, |names| *names == json!({"count": 1, "services": ["s"]})).await;
        let host = server.link().await.subscribe("s").await["hosts"][0].take();
        assert_eq!(json!([host["port"], host["ephemeral"], host["metadata"]]), json!([1, false, {"v": "1"}]));
    }
}

#[tokio::test]
async fn s24_fifty_kills_during_durable_writes_lose_no_acknowledged_one() {
    let mut server = Server::start(&["--probe-interval", "1h"]).await;
    let mut random = fastrand::Rng::with_seed(24);
    let (next_port, present, absent) = (RefCell::new(1..u16::MAX), RefCell::new(Vec::new()), RefCell::new(Vec::new()));
    for _ in 0..50 {
        let web = server.nacos();
        let acknowledged = async |method, port: u16| {
            let target = format!("/v1/ns/instance?serviceName=s&ip=127.0.0.1&port={port}&ephemeral=false");
            web.send(method, &target, "").await.map(|reply| reply.ok())
        };
        let write = async |writer: usize| {
            loop {
                let port = next_port.borrow_mut().next()?;
                acknowledged("POST", port).await?;
                if writer == 0 {
                    acknowledged("DELETE", port).await?;
                }
                if writer == 0 { &absent } else { &present }.borrow_mut().push(port);
            }
        };
        let enough = present.borrow().len() + random.usize(1..40);
        let kill = async {
            eventually(async || present.borrow().len(), |&count| count >= enough).await;
            server.end(Signal::KILL).await
        };
        let (_, _): (Vec<Option<()>>, _) = tokio::join!(join_all((0..8).map(write)), kill);

        server = server.launch.start().await;
        let listed = ports(&server.nacos().list("s").await);
        assert!(present.borrow().iter().all(|port| listed.binary_search(port).is_ok()), "a registration was lost");
        assert!(absent.borrow().iter().all(|port| listed.binary_search(port).is_err()), "a delete was lost");
    }
    assert!(!absent.borrow().is_empty());
}

#[tokio::test]
async fn s25_a_second_server_on_the_directory_exits_and_a_tight_loop_of_restarts_loses_nothing() {
    let mut server = Server::start(&[]).await;
    server.nacos().register("kept", 1, &[("ephemeral", "false")]).await;
    let _provider = server.provider("s", instance(2)).await;
    assert!(server.launch.refusal().await.contains("is in use by another process"));
    for _ in 0..10 {
        server.restart(Signal::TERM).await;
    }
    let web = server.nacos();
    assert_eq!((ports(&web.list("kept").await), ports(&web.list("s").await)), (vec![1], vec![2]));
}

#[tokio::test]
async fn a_damaged_store_stops_the_server_from_starting_empty() {
    let mut server = Server::start(&[]).await;
    server.nacos().register("s", 1, &[("ephemeral", "false")]).await;
    server.end(Signal::TERM).await;
    fs::write(server.launch.data_dir().join("store.redb"), "garbage").unwrap();
    assert!(server.launch.refusal().await.contains("is damaged"));
}
