//! Many subscribers of one service, and many answers from one subscriber.

use std::collections::HashMap;

use bytes::Bytes;
use http::Request;
use rustix::process::Signal;
use serde_json::json;
use tokio::net::TcpStream;

use super::instance;
use crate::support::{Link, Server, envelope};

#[tokio::test]
async fn a_large_list_goes_gzipped_to_those_of_a_crowd_who_accept_that() {
    let server = Server::start(&[]).await;
    let bulk = server.link().await;
    bulk.batch("s", (1..=100).map(instance)).await.ok();
    let rust = Link::open_as(server.address("Nacos gRPC"), "naming", "Nacos-Rust-Client:0.8").await;
    rust.subscribe("s").await;
    let mut crowd = vec![server.subscriber("s").await];
    bulk.batch("s", (1..=101).map(instance)).await.ok();
    crowd[0].told("s", &Vec::from_iter(1..=101)).await;
    assert!(!crowd[0].last_push().came_gzipped, "it does not pay for two subscribers");

    for _ in 2..32 {
        crowd.push(server.subscriber("s").await);
    }
    for last in [102, 103] {
        bulk.batch("s", (1..=last).map(instance)).await.ok();
        for link in crowd.iter().chain([&rust]) {
            link.told("s", &Vec::from_iter(1..=last)).await;
        }
        assert!(!rust.last_push().came_gzipped);
        for push in crowd.iter().map(Link::last_push) {
            assert!(push.came_gzipped);
            assert_eq!(push.body["serviceInfo"]["hosts"], rust.last_push().body["serviceInfo"]["hosts"]);
        }
    }
}

#[tokio::test]
async fn ten_thousand_acknowledgements_at_once_do_not_end_the_connection() {
    let server = Server::start(&[]).await;
    let socket = TcpStream::connect(server.address("Nacos gRPC")).await.unwrap();
    let (mut sender, connection) = h2::client::handshake(socket).await.unwrap();
    tokio::spawn(connection);
    let mut open = async |path: &str, first: Bytes| {
        let request = Request::post(format!("http://localhost{path}")).body(()).unwrap();
        let (response, mut up) = sender.send_request(request, false).unwrap();
        up.send_data(first, false).unwrap();
        (response.await.unwrap().into_body(), up)
    };
    let message = |kind: &str, body: &str| envelope(kind, &HashMap::new(), body);
    let (mut down, mut up) = open("/BiRequestStream/requestBiStream", message("ConnectionSetupRequest", "{}")).await;

    // The server is stopped so that they are all waiting when it next reads.
    server.signal(Signal::STOP);
    for id in 0..10_000 {
        let answer = json!({"resultCode": 200, "requestId": id.to_string()});
        up.send_data(message("NotifySubscriberResponse", &answer.to_string()), false).unwrap();
    }
    up.send_data(message("ConnectionSetupRequest", r#"{"abilityTable":{}}"#), false).unwrap();
    for _ in 0..1000 {
        tokio::task::yield_now().await;
    }
    server.signal(Signal::CONT);
    let answer = down.data().await.unwrap().expect("the connection was closed");
    assert!(String::from_utf8_lossy(&answer).contains("SetupAckRequest"));
}
