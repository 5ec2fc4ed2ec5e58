use rustix::process::Signal;
use serde_json::{Value, json};

use super::own_address;
use crate::naming::instance;
use crate::nsq::wire::Wire;
use crate::support::{Running, Server, eventually};

async fn expect(watch: &mut Running, ending: &str) {
    let line = watch.line().await;
    assert!(line.ends_with(ending), "{line}");
}

#[tokio::test]
async fn a_snapshot_is_followed_by_changes_and_a_restart_repeats_nothing() {
    let mut server = Server::start(&["--bind", &own_address(1)]).await;
    let provider = server.provider("orders", instance(1)).await;
    let mut watch = server.cli().start("watch orders");
    expect(&mut watch, "snapshot: 1 listed").await;
    expect(&mut watch, "+ 127.0.0.1:1  healthy  weight 1  DEFAULT").await;
    provider.register("orders", json!({"ip": "127.0.0.1", "port": 1, "weight": 2, "metadata": {"v": "2"}})).await;
    expect(&mut watch, "~ 127.0.0.1:1  healthy  weight 2  DEFAULT  v=2").await;

    server.restart_in_place(Signal::TERM).await;
    let cli = server.cli();
    eventually(async || cli.column("subscribers orders", "/behind").await, |it| *it == json!([false])).await;
    cli.run("drain orders 127.0.0.1:1 --timeout 0s").await;
    expect(&mut watch, "- 127.0.0.1:1").await;

    drop(watch);
    eventually(async || cli.json("subscribers orders").await["total"].take(), |total| *total == 0).await;
}

#[tokio::test]
async fn a_topic_can_be_watched_before_it_exists() {
    let server = Server::start(&[]).await;
    let mut watch = server.cli().start("watch clicks --topic --json");
    let mut next = async || serde_json::from_str::<Value>(&watch.line().await).unwrap();
    assert_eq!(next().await["added"], json!([]));
    let mut nsqd = Wire::nsqd(&server, "a", 4150, &["clicks"]).await;
    assert_eq!(next().await["added"][0]["address"], "127.0.0.1:4150");
    nsqd.must("REGISTER clicks archive").await;
    let update = next().await;
    assert_eq!((&update["channels"], &update["added"]), (&json!(["archive"]), &json!([])));
    drop(nsqd);
    assert_eq!(next().await["removed"][0]["address"], "127.0.0.1:4150");
}
