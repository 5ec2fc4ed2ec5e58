use rustix::process::Signal;
use serde_json::{Value, json};

use super::{instance, ports};
use crate::support::{Server, eventually};

pub(super) fn timings(timeout_ms: u32, delete_ms: u32) -> String {
    json!({"preserved.heart.beat.interval": "100", "preserved.heart.beat.timeout": timeout_ms, "preserved.ip.delete.timeout": delete_ms}).to_string()
}

fn health(info: &Value) -> Vec<bool> {
    info["hosts"].as_array().unwrap().iter().map(|host| host["healthy"] == true).collect()
}

#[tokio::test]
async fn a_silent_lease_turns_unhealthy_recovers_with_a_beat_and_at_last_goes() {
    let server = Server::start(&["--log-level", "debug"]).await;
    let (web, subscriber) = (server.nacos(), server.subscriber("s").await);
    web.register("s", 1, &[("metadata", &timings(500, 3000))]).await;
    subscriber.await_view("s", |info| health(info) == [false]).await;
    assert_eq!(web.beat("s", 1).await, 10200);
    subscriber.told("s", &[]).await;
    let mut seen: Vec<_> = subscriber.views("s").iter().map(health).collect();
    seen.dedup();
    assert_eq!(seen, [vec![true], vec![false], vec![true], vec![false], vec![]]);
    server.logged("127.0.0.1:1 removed: its heartbeats stopped").await;
    assert_eq!(web.ask("GET", "/v2/ns/client", &[("clientId", "127.0.0.1:1#true")]).await.status, 404);
}

#[tokio::test]
async fn s26_a_light_beat_to_a_new_server_asks_for_a_registration() {
    let server = Server::start(&[]).await;
    let web = server.nacos();
    assert_eq!(web.beat("s", 1).await, 20404);
    web.register("s", 1, &[]).await;
    assert_eq!((web.beat("s", 1).await, ports(&web.list("s").await)), (json!(10200), vec![1]));
}

#[tokio::test]
async fn after_a_restart_a_beat_revives_its_lease_with_what_it_had_registered() {
    let mut server = Server::start(&["--grace-period", "2s"]).await;
    server.nacos().register("s", 1, &[("weight", "3"), ("metadata", "v=1")]).await;
    let _gone_for_good = server.provider("s", instance(2)).await;
    let before = server.nacos().list("s").await["hosts"][0].take();
    server.restart(Signal::TERM).await;
    let web = server.nacos();
    assert_eq!((web.beat("s", 1).await, web.beat("s", 2).await), (json!(10200), json!(20404)));
    web.await_ports("s", &[1]).await;
    assert_eq!(web.list("s").await["hosts"][0], before);
}

#[tokio::test]
async fn an_empty_service_is_cleaned_up_and_may_then_be_of_the_other_kind() {
    let mut server = Server::start(&["--empty-service-lifetime", "500ms"]).await;
    let web = server.nacos();
    web.ask("POST", "/v1/ns/service", &[("serviceName", "created")]).await.ok();
    let _kept = server.provider("kept", instance(1)).await;
    drop(server.provider("emptied", instance(1)).await);
    let listed = async |server: &Server| {
        server.nacos().ask("GET", "/v2/ns/service/list", &[]).await.json()["data"]["services"].take()
    };
    eventually(async || listed(&server).await, |names| *names == json!(["kept"])).await;
    server.restart(Signal::TERM).await;
    assert_eq!(listed(&server).await, json!(["kept"]));
    server.provider("created", instance(1)).await;
}
