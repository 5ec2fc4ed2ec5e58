use rustix::process::Signal;
use serde_json::json;

use super::{instance, ports};
use crate::support::Server;

#[tokio::test]
async fn s13_an_offline_mark_outlasts_restarts_and_the_old_connections_record() {
    let mut server = Server::start(&["--override-retention", "200ms", "--grace-period", "3s"]).await;
    let _before = (server.provider("s", instance(1)).await, server.provider("s", instance(2)).await);
    server.nacos().about("PUT", "instance", "s", 1, &[("enabled", "false"), ("weight", "5")]).await;
    server.restart(Signal::TERM).await;
    server.restart(Signal::KILL).await;
    let (web, _after) = (server.nacos(), server.provider("s", instance(1)).await);
    assert_eq!(ports(&web.list("s").await), [2]);
    // The other instance goes when the grace period ends, long after an orphaned override would.
    web.await_ports("s", &[]).await;
    assert!(web.about("GET", "instance", "s", 1, &[]).await.contains(r#""weight":5.0"#));
}

#[tokio::test]
async fn s14_a_toggle_overrides_nothing_else_and_written_metadata_can_be_cleared() {
    let server = Server::start(&[]).await;
    let versioned = |version| json!({"ip": "127.0.0.1", "port": 1, "weight": 3, "metadata": {"version": version}});
    let (web, provider) = (server.nacos(), server.provider("s", versioned("1")).await);
    for enabled in ["false", "true"] {
        web.about("PUT", "instance", "s", 1, &[("enabled", enabled)]).await;
    }
    provider.register("s", versioned("2")).await;
    let shown = async || {
        let host = web.list("s").await["hosts"][0].take();
        json!([host["metadata"]["version"], host["weight"]])
    };
    assert_eq!(shown().await, json!(["2", 3.0]));
    web.about("PATCH", "instance", "s", 1, &[("metadata", "version=pinned")]).await;
    assert_eq!(shown().await, json!(["pinned", 3.0]));
    web.about("DELETE", "instance/metadata/batch", "s", 1, &[("metadata", "version=")]).await;
    assert_eq!(shown().await, json!(["2", 3.0]));
}

#[tokio::test]
async fn s15_a_new_process_inherits_an_override_only_within_its_retention() {
    let mut server = Server::start(&["--override-retention", "2s", "--log-level", "debug"]).await;
    let (web, first) = (server.nacos(), server.provider("s", instance(1)).await);
    web.about("PUT", "instance", "s", 1, &[("weight", "0")]).await;
    first.deregister("s", instance(1)).await;
    let second = server.provider("s", instance(1)).await;
    assert_eq!(web.list("s").await["hosts"][0]["weight"], 0.0);
    drop(second);
    server.logged("was dropped, having outlasted its instance").await;
    server.restart(Signal::KILL).await;
    assert_eq!(server.provider("s", instance(1)).await.query("s").await["hosts"][0]["weight"], 1.0);
}

#[tokio::test]
async fn a_delete_that_cannot_work_says_why_in_the_journal() {
    let server = Server::start(&["--log-level", "debug"]).await;
    let (web, _provider) = (server.nacos(), server.provider("s", instance(1)).await);
    web.register("s", 2, &[]).await;
    let attempts = [
        (1, "true", "it belongs to connection"),
        (2, "false", "it lives by HTTP heartbeats"),
        (3, "true", "no instance"),
    ];
    for (port, ephemeral, reason) in attempts {
        assert_eq!(web.about("DELETE", "instance", "s", port, &[("ephemeral", ephemeral)]).await, "ok");
        server.logged(&format!("a delete of 127.0.0.1:{port} removed nothing: {reason}")).await;
    }
    assert_eq!(ports(&web.list("s").await), [1, 2]);
}
