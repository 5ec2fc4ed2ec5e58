use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use super::leases::timings;
use super::{instance, ports};
use crate::support::{Link, Server, eventually};

/// Waits until the checkpoint, which is written in the background, has that text in it.
async fn checkpointed(server: &Server, text: &str) {
    let read = async || std::fs::read(server.launch.data_dir().join("checkpoints/services")).unwrap_or_default();
    eventually(async || read().await.windows(text.len()).any(|window| window == text.as_bytes()), |&found| found).await;
}

#[tokio::test]
async fn s11_no_list_shrinks_over_a_restart_and_a_real_stop_empties_it() {
    for signal in [Signal::TERM, Signal::INT, Signal::KILL] {
        let mut server = Server::start(&[]).await;
        let _providers = (server.provider("s", instance(1)).await, server.provider("s", instance(2)).await);
        let watching = server.subscriber("s").await;
        server.provider("s", instance(3)).await.deregister("s", instance(3)).await;
        watching.told("s", &[1, 2]).await;
        watching.register("marker", instance(9)).await;
        checkpointed(&server, "marker").await;
        // Rows of other shards may be a round behind the marker's.
        watching.register("second", instance(9)).await;
        checkpointed(&server, "second").await;
        assert_eq!(server.end(signal).await.success(), signal != Signal::KILL);
        watching.closed().await;
        assert_eq!(ports(watching.views("s").last().unwrap()), [1, 2]);

        let server = server.launch.start().await;
        let subscriber = server.link().await;
        assert_eq!(ports(&subscriber.subscribe("s").await), [1, 2]);
        subscriber.told("s", &[1, 2]).await;
        let providers = (server.provider("s", instance(1)).await, server.provider("s", instance(2)).await);
        subscriber.subscribe("marker").await;
        subscriber.told("marker", &[9]).await;
        assert_eq!(subscriber.views("s").len(), 1, "coming back is no change");
        drop(providers);
        subscriber.told("s", &[]).await;
    }
}

#[tokio::test]
async fn a_provider_that_died_meanwhile_goes_when_the_grace_period_ends() {
    let mut server = Server::start(&["--grace-period", "3s", "--log-level", "debug"]).await;
    let _providers = (server.provider("s", instance(1)).await, server.provider("s", instance(2)).await);
    server.restart(Signal::TERM).await;
    let (_back, subscriber) = (server.provider("s", instance(1)).await, server.subscriber("s").await);
    subscriber.told("s", &[1]).await;
    server.logged("127.0.0.1:2 removed: its client did not come back in time").await;
}

#[tokio::test]
async fn a_stall_counts_against_no_lease_and_no_connection_that_gave_up_on_it() {
    let server = Server::start(&["--grace-period", "3s", "--log-level", "debug"]).await;
    let (web, impatient) = (server.nacos(), server.provider("s", instance(1)).await);
    let subscriber = server.subscriber("s").await;
    web.register("s", 2, &[("metadata", &timings(2500, 2500))]).await;
    server.signal(Signal::STOP);
    drop(impatient);
    // The length of the stall is what is tested.
    tokio::time::sleep(Duration::from_secs(4)).await;
    server.signal(Signal::CONT);
    server.logged("127.0.0.1:1 kept as provisional: the connection closed after the server had stalled").await;
    assert_eq!((web.beat("s", 2).await, ports(&web.list("s").await)), (json!(10200), vec![1, 2]));
    subscriber.told("s", &[]).await;
}

#[tokio::test]
async fn s11_on_an_empty_directory_a_subscriber_that_returns_first_is_not_pushed_an_empty_list() {
    let server = Server::start(&[]).await;
    let subscriber = server.subscriber("s").await;
    subscriber.register("marker", instance(9)).await;
    subscriber.subscribe("marker").await;
    subscriber.told("marker", &[9]).await;
    let provider = server.provider("s", instance(1)).await;
    subscriber.told("s", &[1]).await;
    drop(provider);
    subscriber.told("s", &[]).await;
    assert_eq!(subscriber.views("s").iter().map(ports).collect::<Vec<_>>(), [vec![1], vec![]]);
}

#[tokio::test]
async fn with_no_checkpoint_empty_lists_are_held_back_from_subscribers_until_the_grace_period_ends() {
    let mut server = Server::start(&["--grace-period", "4s", "--checkpoint-max-age", "0s"]).await;
    let poll = async |server: &Server, service| {
        let sdk = server.nacos().header("user-agent", "Nacos-Java-Client:v1.4.6");
        sdk.ask("GET", "/v1/ns/instance/list", &[("serviceName", service), ("udpPort", "1")]).await.status
    };
    assert_eq!(poll(&server, "s").await, 200, "a first start answers at once");
    let _provider = server.provider("s", instance(1)).await;
    server.end(Signal::TERM).await;
    std::fs::write(server.launch.data_dir().join("checkpoints/services"), "damaged").unwrap();

    let server = server.launch.start().await;
    let (java, go) =
        (server.link().await, Link::open_as(server.address("Nacos gRPC"), "naming", "Nacos-Go-Client:v2.3.5").await);
    assert_eq!(ports(&java.subscribe("s").await), [0; 0], "a new caller is answered");
    assert_eq!(go.subscribe("s").await["lastRefTime"], 1, "a list that Go holds is not replaced");
    assert_eq!(java.naming("ServiceQueryRequest", "s", json!({})).await.body["errorCode"], 503);
    assert_eq!((poll(&server, "s").await, ports(&server.nacos().list("s").await)), (503, vec![]));
    java.subscribe("never").await;
    java.register("marker", instance(9)).await;
    java.subscribe("marker").await;
    java.told("marker", &[9]).await;
    assert_eq!((java.views("s").len(), java.views("never").len()), (0, 0));

    let _back = server.provider("s", instance(1)).await;
    java.told("never", &[]).await;
    assert_eq!(java.views("s").iter().map(ports).collect::<Vec<_>>(), [[1]]);
    assert_eq!(poll(&server, "never").await, 200);
}
