use rustix::process::Signal;
use serde_json::{Value, json};

use crate::naming::instance;
use crate::nsq::wire::Wire;
use crate::support::{Link, Server, eventually};

#[tokio::test]
async fn services_are_listed_across_namespaces_with_their_state() {
    let server = Server::start(&[]).await;
    let (cli, _well) = (server.cli(), server.provider("orders", instance(1)).await);
    let _ill = server.provider("orders", json!({"ip": "127.0.0.1", "port": 2, "healthy": false})).await;
    let _consumer = server.subscriber("orders").await;
    server.nacos().register("pay@@Billing", 3, &[("namespaceId", "dev")]).await;
    assert_eq!(
        cli.must("services").await,
        "SERVICE  GROUP          NAMESPACE  SERVING  SUBSCRIBERS  NOTES\n\
         Billing  pay            dev        1/1      0            -\n\
         orders   DEFAULT_GROUP  public     1/2      1            1 unhealthy\n"
    );
    for (line, found) in [("bILL", "Billing"), ("-n public", "orders"), ("-g pay", "Billing"), ("--troubled", "orders")]
    {
        assert_eq!(cli.column(&format!("services {line}"), "/service").await, json!([found]), "{line}");
    }
    assert!(cli.run("services --limit 1").await.err.contains("1 of 2"));
    assert_eq!(cli.column("instances pay@@Billing -n dev", "/owner/kind").await, json!(["lease"]));
    cli.fails("instances Billing", 4, "does not exist").await;
    cli.fails("instances @x", 2, "service name").await;
}

#[tokio::test]
async fn a_list_longer_than_a_page_comes_whole() {
    let server = Server::start(&[]).await;
    let links = [server.link().await, server.link().await];
    links[0].batch("wide", (1..=6000).map(instance)).await.ok();
    links[1].batch("wide", (6001..=10_050).map(instance)).await.ok();
    assert_eq!(server.cli().column("instances wide", "/port").await, Value::from_iter(1..=10_050));
}

#[tokio::test]
async fn overrides_are_told_from_registered_values_and_names_stay_text() {
    let server = Server::start(&[]).await;
    let hostile = json!({"ip": "127.0.0.1", "port": 1, "metadata": {"note": "\u{1b}[2J\nforged"}});
    let _provider = server.provider("orders", hostile).await;
    server.nacos().about("PUT", "instance", "orders", 1, &[("weight", "5"), ("enabled", "false")]).await;
    let shown = server.cli().must("instances orders").await;
    assert!(shown.contains("offline  5 (registered: 1)") && shown.ends_with("note=\\u{1b}[2J\\nforged\n"), "{shown}");
}

#[tokio::test]
async fn subscribers_who_are_behind_come_first() {
    let server = Server::start(&[]).await;
    let _prompt = server.subscriber("orders").await;
    let deaf = Link::open_as(server.address("Nacos gRPC"), "naming", "deaf").await;
    deaf.set_acknowledging(false);
    deaf.subscribe("orders").await;
    let (cli, _provider) = (server.cli(), server.provider("orders", instance(1)).await);
    eventually(async || cli.column("subscribers orders", "/behind").await, |it| *it == json!([true, false])).await;
    assert_eq!(cli.column("subscribers orders", "/agent").await[0], "deaf");
}

#[tokio::test]
async fn an_evicted_client_loses_its_records_and_its_connection() {
    let server = Server::start(&[]).await;
    let (cli, provider) = (server.cli(), server.provider("orders", instance(1)).await);
    let mut nsqd = Wire::nsqd(&server, "a", 4150, &["clicks archive"]).await;
    server.nacos().register("orders", 2, &[]).await;
    assert_eq!(cli.must("topics").await, "TOPIC   CHANNELS  NSQD\nclicks  archive   127.0.0.1:4150\n");
    assert_eq!(cli.column("clients", "/publishes").await, json!([1, 1, 1]));
    for id in cli.column("clients", "/id").await.as_array().unwrap() {
        cli.must(&format!("evict {}", id.as_str().unwrap())).await;
    }
    assert_eq!(cli.json("instances orders").await["total"], 0);
    assert_eq!(cli.column("topics", "/producers").await, json!([[]]));
    provider.closed().await;
    assert!(nsqd.ask(b"PING\n").await.unwrap().starts_with("E_"));
    assert!(cli.must("why orders").await.contains("127.0.0.1:1 removed: an operator evicted the client"));
    cli.fails("evict nobody", 4, "no client").await;
}

#[tokio::test]
async fn a_provisional_client_can_be_evicted() {
    let mut server = Server::start(&[]).await;
    let _providers = [server.provider("orders", instance(1)).await, server.provider("orders", instance(2)).await];
    server.restart(Signal::TERM).await;
    let cli = server.cli();
    assert_eq!(cli.column("clients", "/provisional").await, json!([true, true]));
    cli.must(&format!("evict {}", cli.column("instances orders", "/owner/id").await[0].as_str().unwrap())).await;
    assert_eq!(cli.column("instances orders", "/port").await, json!([2]));
}

#[tokio::test]
async fn a_wrong_server_is_named_and_shells_get_completions() {
    let server = Server::start(&[]).await;
    let cli = server.cli();
    cli.with("ROLLCALL_SERVER", &server.address("Nacos HTTP").to_string()).fails("services", 1, "admin port").await;
    for shell in ["bash", "zsh", "fish"] {
        assert!(cli.must(&format!("completions {shell}")).await.contains("poll-interval"));
    }
    cli.with("ROLLCALL_SERVER", "ftp://127.0.0.1").fails("services", 6, "not an http or https URL").await;
}
