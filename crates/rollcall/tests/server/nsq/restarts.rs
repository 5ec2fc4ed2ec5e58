//! What consumers and new nsqd nodes are told straight after a restart.

use rustix::process::Signal;
use serde_json::json;

use super::wire::Wire;
use super::{await_lookup, column, get, lookup, lookupd, post};
use crate::support::{Server, eventually};

/// Returns once the checkpoint holds everything so far, by waiting for a later change to show in it.
async fn await_checkpoint(server: &Server) {
    let path = server.launch.data_dir().join("checkpoints/topics");
    // One pass takes the shards in turn, so only a second is sure to have begun after the earlier changes.
    for marker in ["first-marker#ephemeral", "second-marker#ephemeral"] {
        post(server, &format!("/topic/create?topic={}", marker.replace('#', "%23"))).await;
        let holds = async || String::from_utf8_lossy(&std::fs::read(&path).unwrap_or_default()).contains(marker);
        eventually(holds, |holds| *holds).await;
    }
}

#[tokio::test]
async fn lookups_are_whole_at_once_after_a_stop_or_a_kill() {
    for signal in [Signal::TERM, Signal::KILL] {
        let mut server = Server::start(&["--tombstone-lifetime", "1h"]).await;
        let _a = Wire::nsqd(&server, "a", 1, &["t one", "t tail#ephemeral", "t deleted", "u"]).await;
        let _b = Wire::nsqd(&server, "b", 2, &["t one", "u"]).await;
        drop(Wire::nsqd(&server, "gone", 3, &["t two"]).await);
        post(&server, "/topic/tombstone?topic=u&node=127.0.0.1:1").await;
        post(&server, "/channel/delete?topic=t&channel=deleted").await;
        let expected = "[one,tail#ephemeral,two] on [a,b]";
        await_lookup(&server, "t", expected).await;
        eventually(async || get(&lookupd(&server), "/nodes").await, |nodes| nodes["producers"][2].is_null()).await;
        let nodes = get(&lookupd(&server), "/nodes").await;
        if signal == Signal::KILL {
            await_checkpoint(&server).await;
        }

        server.restart(signal).await;
        assert_eq!([lookup(&server, "t").await, lookup(&server, "u").await], [expected, "[] on [b]"]);
        assert_eq!(get(&lookupd(&server), "/nodes").await, nodes);
        let channels = json!({"channels": ["one", "tail#ephemeral", "two"]});
        assert_eq!(get(&lookupd(&server), "/channels?topic=t").await, channels);

        let back = Wire::nsqd(&server, "a", 1, &["t one", "t tail#ephemeral", "u"]).await;
        assert_eq!([lookup(&server, "t").await, lookup(&server, "u").await], [expected, "[] on [b]"]);
        drop(back);
        await_lookup(&server, "t", "[one,two] on [b]").await;
    }
}

#[tokio::test]
async fn an_nsqd_that_does_not_return_goes_after_the_grace_period() {
    let mut server = Server::start(&["--grace-period", "1s"]).await;
    let _nodes = (Wire::nsqd(&server, "a", 1, &["t c"]).await, Wire::nsqd(&server, "b", 2, &["t d#ephemeral"]).await);
    server.restart(Signal::TERM).await;
    let _back = Wire::nsqd(&server, "a", 1, &["t c"]).await;
    await_lookup(&server, "t", "[c] on [a]").await;
    let hostnames = async || column(&get(&lookupd(&server), "/nodes").await["producers"], "hostname");
    eventually(hostnames, |hostnames| *hostnames == json!(["a"])).await;
}

#[tokio::test]
async fn what_an_operator_creates_or_deletes_needs_no_checkpoint() {
    let mut server = Server::start(&[]).await;
    for names in ["t&channel=kept", "t&channel=dropped", "u&channel=c"] {
        post(&server, &format!("/channel/create?topic={names}")).await;
    }
    post(&server, "/topic/create?topic=bare").await;
    post(&server, "/channel/delete?topic=t&channel=dropped").await;
    post(&server, "/topic/delete?topic=u").await;
    server.end(Signal::KILL).await;
    std::fs::remove_dir_all(server.launch.data_dir().join("checkpoints")).unwrap();

    let server = server.launch.start().await;
    assert_eq!(get(&lookupd(&server), "/topics").await, json!({"topics": ["bare", "t"]}));
    assert_eq!(lookup(&server, "t").await, "[kept] on []");
    assert_eq!(get(&lookupd(&server), "/channels?topic=u").await, json!({"channels": []}));
}
