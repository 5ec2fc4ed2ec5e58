use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;
use tokio::time::sleep;

use crate::naming::{instance, ports};
use crate::support::{Link, Server, eventually};

const DRAIN: &str = "drain orders 127.0.0.1:1";
const GO: &str = "Nacos-Go-Client:v2.3.5";

async fn link_of(server: &Server, agent: &str) -> Link {
    Link::open_as(server.address("Nacos gRPC"), "naming", agent).await
}

async fn await_states(server: &Server, expected: &[&str]) {
    eventually(async || server.cli().column("instances orders", "/state").await, |it| *it == json!(expected)).await;
}

#[tokio::test]
async fn it_returns_once_every_subscriber_holds_a_list_without_the_instance() {
    let server = Server::start(&[]).await;
    let _providers = [server.provider("orders", instance(1)).await, server.provider("orders", instance(2)).await];
    let (cli, prompt) = (server.cli(), server.subscriber("orders").await);
    let deaf = link_of(&server, "deaf").await;
    deaf.set_acknowledging(false);
    deaf.subscribe("orders").await;

    cli.fails(&format!("{DRAIN} --timeout 300ms"), 3, "(deaf) has not acknowledged").await;
    deaf.set_acknowledging(true);
    assert_eq!(
        cli.must(&format!("{DRAIN} --timeout 50s")).await,
        "127.0.0.1:1 is drained: 2 of 2 subscribers hold a list without it.\n"
    );
    for subscriber in [&prompt, &deaf] {
        assert_eq!(ports(subscriber.views("orders").last().unwrap()), [2]);
    }
    await_states(&server, &["drained", "serving"]).await;

    cli.must("undrain orders 127.0.0.1:1").await;
    prompt.told("orders", &[1, 2]).await;
    cli.fails("drain orders 127.0.0.1:9", 4, "no instance at 127.0.0.1:9").await;
    cli.fails("drain orders 127.0.0.1", 2, "is not HOST:PORT").await;
}

#[tokio::test]
async fn an_sdk_that_ignores_an_empty_list_is_named_until_another_instance_comes() {
    let server = Server::start(&[]).await;
    let (cli, _provider) = (server.cli(), server.provider("orders", instance(1)).await);
    let (go, elsewhere) = (link_of(&server, GO).await, link_of(&server, GO).await);
    go.subscribe("orders").await;
    elsewhere.naming("SubscribeServiceRequest", "orders", json!({"subscribe": true, "clusters": "other"})).await.ok();
    let said = cli.run(&format!("{DRAIN} --timeout 100ms")).await;
    assert_eq!((said.code, said.out.matches("keeps the old list").count()), (3, 1), "{said:?}");
    let _successor = server.provider("orders", instance(2)).await;
    cli.must(&format!("{DRAIN} --timeout 50s")).await;
}

#[tokio::test]
async fn clients_that_poll_are_given_their_interval() {
    let server = Server::start(&[]).await;
    let (cli, _provider) = (server.cli(), server.provider("orders", instance(1)).await);
    server.nacos().list("orders").await;
    cli.fails(&format!("{DRAIN} --timeout 0s --poll-interval 5m"), 3, "clients that poll, the last from 127.0.0.1")
        .await;
    let polling = async {
        loop {
            assert!(ports(&server.nacos().list("orders").await).is_empty());
            sleep(Duration::from_millis(50)).await;
        }
    };
    let line = format!("{DRAIN} --poll-interval 100ms");
    tokio::select! {
        _ = cli.must(&line) => {}
        () = polling => {}
    }
}

#[tokio::test]
async fn the_mark_survives_reconnects_and_restarts() {
    let mut server = Server::start(&[]).await;
    let first = server.provider("orders", instance(1)).await;
    server.cli().must(DRAIN).await;
    let changed = json!({"ip": "127.0.0.1", "port": 1, "weight": 3});
    first.register("orders", changed.clone()).await;
    await_states(&server, &["drained"]).await;

    let second = server.provider("orders", changed.clone()).await;
    await_states(&server, &["drained", "drained"]).await;
    drop(first);
    await_states(&server, &["drained"]).await;

    server.restart(Signal::TERM).await;
    drop(second);
    await_states(&server, &["drained"]).await;
    let _third = server.provider("orders", changed).await;
    assert_eq!(server.cli().column("instances orders", "/provisional_until_epoch_ms").await, json!([null]));
    await_states(&server, &["drained"]).await;
    assert!(server.cli().must("why orders 127.0.0.1:1").await.contains("stays drained: its client has reconnected"));
}

#[tokio::test]
async fn the_mark_does_not_pass_to_the_next_process() {
    let server = Server::start(&[]).await;
    let (cli, killed) = (server.cli(), link_of(&server, GO).await);
    killed.register("orders", instance(1)).await;
    cli.must(DRAIN).await;
    drop(killed);
    await_states(&server, &[]).await;
    let next = link_of(&server, GO).await;
    next.register("orders", instance(1)).await;
    await_states(&server, &["serving"]).await;

    cli.must(DRAIN).await;
    next.deregister("orders", instance(1)).await;
    next.register("orders", instance(1)).await;
    await_states(&server, &["serving"]).await;
}

#[tokio::test]
async fn a_lease_or_a_persistent_instance_stays_drained_until_it_is_registered_anew() {
    for kind in [("ephemeral", "true"), ("ephemeral", "false")] {
        let mut server = Server::start(&[]).await;
        if kind.1 == "false" {
            server.nacos().create_probed("orders", json!({"type": "NONE"})).await;
        }
        server.nacos().register("orders", 1, &[kind]).await;
        server.cli().must(DRAIN).await;
        server.restart(Signal::TERM).await;
        server.nacos().beat("orders", 1).await;
        await_states(&server, &["drained"]).await;
        server.nacos().await_ports("orders", &[]).await;
        server.nacos().register("orders", 1, &[kind]).await;
        server.nacos().await_ports("orders", &[1]).await;
    }
}

#[tokio::test]
async fn a_provisional_lease_can_be_drained_and_still_come_back() {
    let mut server = Server::start(&[]).await;
    server.nacos().register("orders", 1, &[]).await;
    server.restart(Signal::TERM).await;
    let cli = server.cli();
    cli.run(&format!("{DRAIN} --timeout 0s")).await;
    server.nacos().beat("orders", 1).await;
    let instance = &cli.json("instances orders").await["items"][0];
    assert_eq!((&instance["state"], &instance["provisional_until_epoch_ms"]), (&json!("drained"), &json!(null)));
}
