//! Registrations, tombstones and deletions.

use serde_json::{Value, json};

use super::mock::{Mock, stats};
use super::wire::Wire;
use super::{LOOKUP_TCP, admin, await_lookup, column, get, lookup, lookupd, order, post};
use crate::support::{Relay, Server, eventually};

#[tokio::test]
async fn s30_ephemeral_names_leave_with_an_unregister_or_a_killed_nsqd() {
    let server = Server::start(&[]).await;
    for killed in [false, true] {
        let mut nsqd = Wire::nsqd(&server, "a", 1, &["t#ephemeral c#ephemeral", "u c#ephemeral"]).await;
        assert_eq!(lookup(&server, "t#ephemeral").await, "[c#ephemeral] on [a]");
        if killed {
            drop(nsqd);
        } else {
            for names in ["t#ephemeral c#ephemeral", "t#ephemeral", "u c#ephemeral", "u"] {
                nsqd.must(&format!("UNREGISTER {names}")).await;
            }
        }
        await_lookup(&server, "u", "[] on []").await;
        await_lookup(&server, "t#ephemeral", "TOPIC_NOT_FOUND").await;
        assert_eq!(get(&lookupd(&server), "/topics").await, json!({"topics": ["u"]}));
        assert_eq!(get(&lookupd(&server), "/channels?topic=t%23ephemeral").await, json!({"channels": []}));
        assert_eq!(get(&admin(&server), "/api/topics?inactive=true").await["topics"], json!({"u": null}));
    }
}

#[tokio::test]
async fn s31_a_tombstone_hides_one_pairing_and_wears_off() {
    for lifetime in ["1h", "200ms"] {
        let server = Server::start(&["--tombstone-lifetime", lifetime, "--log-level", "debug"]).await;
        let _nodes = (Wire::nsqd(&server, "a", 1, &["A", "B"]).await, Wire::nsqd(&server, "b", 2, &["A", "B"]).await);
        post(&server, "/topic/tombstone?topic=A&node=127.0.0.1:1").await;
        let (expected, marks) = if lifetime == "1h" {
            ("[] on [b]", json!([[true, false], [false, false]]))
        } else {
            server.logged("the tombstone of 127.0.0.1:1 ended").await;
            ("[] on [a,b]", json!([[false, false], [false, false]]))
        };
        assert_eq!([lookup(&server, "A").await, lookup(&server, "B").await], [expected, "[] on [a,b]"]);
        assert_eq!(column(&get(&lookupd(&server), "/nodes").await["producers"], "tombstones"), marks);
    }
}

#[tokio::test]
async fn s32_a_silent_nsqd_is_hidden_until_it_is_heard_again() {
    let server = Server::start(&["--inactive-producer-timeout", "500ms"]).await;
    let relay = Relay::to(server.address(LOOKUP_TCP)).await;
    let mut nsqd = Wire::nsqd_through(relay.address, "a", 1, &["t c"]).await;
    relay.set_flowing(false);
    nsqd.send(b"PING\n").await;
    await_lookup(&server, "t", "[c] on []").await;
    eventually(async || get(&lookupd(&server), "/nodes").await, |nodes| nodes["producers"] == json!([])).await;
    assert_eq!(column(&get(&lookupd(&server), "/debug").await["topic:t:"], "hostname"), json!(["a"]));

    relay.set_flowing(true);
    let after_a_ping = async || {
        nsqd.must("PING").await;
        lookup(&server, "t").await
    };
    eventually(after_a_ping, |state| state == "[c] on [a]").await;
}

#[tokio::test]
async fn s32_a_reconnected_nsqd_stays_when_its_old_socket_closes() {
    let server = Server::start(&[]).await;
    let old = Wire::nsqd(&server, "old", 1, &["t c#ephemeral"]).await;
    let _new = Wire::nsqd(&server, "new", 1, &["t c#ephemeral"]).await;
    let nodes = get(&admin(&server), "/api/nodes").await["nodes"].take();
    assert_eq!((nodes.as_array().unwrap().len(), nodes[0]["remote_addresses"].as_array().unwrap().len()), (1, 2));
    drop(old);
    await_lookup(&server, "t", "[c#ephemeral] on [new]").await;
}

#[tokio::test]
async fn s33_publishing_after_an_admin_delete_lists_the_topic_again() {
    let (server, node) = (Server::start(&[]).await, Mock::always(stats(1, &["c"])).await);
    let mut nsqd = node.register(&server, "a", &["t c"]).await;
    assert_eq!(order(&admin(&server), "DELETE", "/api/topics/t", Value::Null).await.json(), json!({"message": ""}));
    assert_eq!(node.calls(), ["POST /topic/delete?topic=t"]);
    for line in ["UNREGISTER t", "UNREGISTER t c"] {
        nsqd.must(line).await;
        assert_eq!(lookup(&server, "t").await, "TOPIC_NOT_FOUND");
    }
    nsqd.must("REGISTER t").await;
    assert_eq!(lookup(&server, "t").await, "[] on [a]");
}

#[tokio::test]
async fn s33_a_topic_deleted_only_here_is_shown_as_such_and_then_listed_again() {
    let server = Server::start(&["--tombstone-lifetime", "1h"]).await;
    let _nsqd = Wire::nsqd(&server, "a", 1, &["t c"]).await;
    post(&server, "/topic/delete?topic=t").await;
    assert_eq!(lookup(&server, "t").await, "TOPIC_NOT_FOUND");
    assert_eq!(get(&admin(&server), "/api/nodes").await["nodes"][0]["unlisted_topics"], json!(["t"]));
    let view = admin(&server).ask("GET", "/api/topics/t", &[]).await;
    assert!(view.status == 502 && view.text().contains("still on 127.0.0.1:1"), "{view:?}");

    let server = Server::start(&["--tombstone-lifetime", "200ms", "--log-level", "debug"]).await;
    let _nsqd = Wire::nsqd(&server, "a", 1, &["t c"]).await;
    post(&server, "/topic/delete?topic=t").await;
    server.logged("listed again").await;
    assert_eq!(lookup(&server, "t").await, "[c] on [a]");
}

#[tokio::test]
async fn a_register_that_races_the_last_unregister_is_not_lost() {
    let server = Server::start(&[]).await;
    let (mut leaving, mut coming) = (Wire::nsqd(&server, "a", 1, &[]).await, Wire::nsqd(&server, "b", 2, &[]).await);
    for round in 0..100 {
        let topic = format!("t{round}#ephemeral");
        let (register, unregister) = (format!("REGISTER {topic} c#ephemeral"), format!("UNREGISTER {topic}"));
        leaving.must(&register).await;
        tokio::join!(leaving.must(&unregister), coming.must(&register));
        assert_eq!(lookup(&server, &topic).await, "[c#ephemeral] on [b]");
    }
}
