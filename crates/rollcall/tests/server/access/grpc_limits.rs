//! The limits of gRPC that no test of their own area covers.

use std::collections::HashMap;

use bytes::Bytes;
use futures_util::future::join_all;
use h2::client::SendRequest;
use serde_json::{Value, json};

use super::connect_from;
use super::limits::{KIB, MIB, assert_limit, text};
use crate::support::{Link, Server, envelope};

async fn bare_connection(server: &Server) -> SendRequest<Bytes> {
    let socket = connect_from("127.0.0.1", server.address("Nacos gRPC")).await;
    let (sender, connection) = h2::client::handshake(socket).await.unwrap();
    tokio::spawn(connection);
    sender
}

fn post(path: &str) -> http::request::Builder {
    http::Request::post(format!("http://localhost{path}"))
}

/// The stream of a connection whose set-up was acknowledged.
async fn set_up(server: &Server, setup: String) -> Option<impl Sized + use<>> {
    let mut sender = bare_connection(server).await;
    let (down, mut up) =
        sender.send_request(post("/BiRequestStream/requestBiStream").body(()).unwrap(), false).unwrap();
    up.send_data(envelope("ConnectionSetupRequest", &HashMap::new(), setup), false).unwrap();
    let mut down = down.await.ok()?.into_body();
    down.data().await?.ok().map(|_| (up, down))
}

#[tokio::test]
async fn headers_and_calls_at_once() {
    let server = Server::start(&[]).await;
    let link = server.link().await;
    // The type, the header's name and their framing take 33 bytes.
    let with_header = |n: usize| envelope("HealthCheckRequest", &HashMap::from([("app".into(), text(n - 33))]), "{}");
    assert_limit("payload headers", 64 * KIB, async |n| link.call_raw(with_header(n)).await.is_ok()).await;

    let mut sender = bare_connection(&server).await;
    // HTTP/2 counts the pseudo-headers too, and 32 bytes more for each header.
    for (bytes, status) in [(16 * KIB - 256, 200), (16 * KIB, 431)] {
        let (reply, _) =
            sender.send_request(post("/Request/request").header("a", text(bytes)).body(()).unwrap(), true).unwrap();
        assert_eq!(reply.await.unwrap().status(), status);
    }
    assert_eq!(sender.current_max_send_streams(), 1024);
}

#[tokio::test]
async fn a_setup_and_its_labels() {
    let server = Server::start(&[]).await;
    let labels: HashMap<_, _> = (0..65).map(|label| (label.to_string(), text(257))).collect();
    let _held = set_up(&server, json!({"abilityTable": {}, "labels": labels}).to_string()).await.unwrap();
    let listed = server.nacos().ask("GET", "/v2/core/loader/current", &[]).await.json();
    let kept = listed.as_object().unwrap().values().next().unwrap()["metaInfo"]["labels"].as_object().unwrap();
    assert!(kept.len() == 64 && kept.values().all(|value| *value == text(256)));

    let padded = |n: usize| r#"{"abilityTable":{}}"#.to_owned() + &" ".repeat(n - 19);
    assert_limit("setup", 64 * KIB, async |n| set_up(&server, padded(n)).await.is_some()).await;
}

#[tokio::test]
async fn nesting_and_listens() {
    let server = Server::start(&[]).await;
    let link = Link::open(server.address("Nacos gRPC"), "config").await;
    let nested = format!(r#"{{"dataId":"d","group":"g","unknown":{}{}}}"#, "[".repeat(MIB), "]".repeat(MIB));
    let skipped = link.call_raw(envelope("ConfigQueryRequest", &HashMap::new(), nested)).await.unwrap();
    assert_eq!(skipped.body["errorCode"], 300, "an unknown member is skipped at any depth");

    let listen = async |ids: std::ops::Range<usize>| {
        let contexts = Value::from_iter(ids.map(|id| json!({"dataId": id.to_string(), "group": "g", "md5": ""})));
        link.call("ConfigBatchListenRequest", json!({"listen": true, "configListenContexts": contexts})).await.body["resultCode"]
            == 200
    };
    assert!(
        join_all((0..10).map(|batch| listen(batch * 10_000..(batch + 1) * 10_000)))
            .await
            .into_iter()
            .all(|taken| taken)
    );
    assert!(!listen(100_000..100_001).await);
}
