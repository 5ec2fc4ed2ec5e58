//! `rollcall doctor`, against a server with each of the usual mistakes in front of it.

use std::net::SocketAddr;

use http::HeaderValue;
use serde_json::{Value, json};

use crate::access::{PASSWORD, guarded};
use crate::nsq::mock::{Mock, closed_port, reply};
use crate::support::{Relay, Server};

/// The checks that failed, each with what was found and the advice.
async fn faults(server: &Server, address: impl ToString, more: &[&str]) -> Vec<String> {
    let said = server.cli().call(&[&["doctor", &address.to_string(), "--json"], more].concat()).await;
    let checks = said.json();
    let failed = checks.as_array().unwrap().iter().filter(|check| check["passed"] == false);
    let text = |check: &Value| ["check", "found", "advice"].map(|member| check[member].as_str().unwrap()).join(": ");
    let faults: Vec<_> = failed.map(text).collect();
    assert_eq!(said.code == 0, faults.is_empty(), "{said:?}");
    faults
}

#[track_caller]
fn assert_first(faults: &[String], check: &str, words: &str) {
    assert!(faults.first().is_some_and(|fault| fault.starts_with(check) && fault.contains(words)), "{faults:#?}");
}

fn grpc_port(address: SocketAddr) -> String {
    format!("--grpc-port={}", address.port())
}

#[tokio::test]
async fn a_sound_server_passes_every_check_and_is_left_as_it_was() {
    let server = Server::start(&[]).await;
    let checks = server
        .cli()
        .call(&["doctor", &server.address("Nacos HTTP").to_string(), "--json", "--timeout=60s"])
        .await
        .ok()
        .json();
    let names = Vec::from_iter(checks.as_array().unwrap().iter().map(|check| check["check"].as_str().unwrap()));
    let expected = "HTTP port, HTTP API, clock, HTTP lookup, gRPC port, gRPC connection, gRPC subscription, gRPC push";
    assert_eq!(names.join(", "), expected);
    assert_eq!(server.nacos().ask("GET", "/v1/ns/service/names", &[]).await.json()["count"], 0);
}

#[tokio::test]
async fn what_is_wrong_with_the_grpc_port_is_named() {
    let server = Server::start(&[]).await;
    let (http, (_closed, nowhere)) = (server.address("Nacos HTTP"), closed_port());
    assert_first(&faults(&server, http, &[&grpc_port(nowhere)]).await, "gRPC port", "publish it in Docker");
    let silent = Relay::to(server.address("Nacos gRPC")).await;
    silent.set_flowing(false);
    let found = faults(&server, http, &[&grpc_port(silent.address), "--timeout=3s"]).await;
    assert_first(&found, "gRPC port", "stays silent");

    // nginx answers HTTP/2's preface like this.
    let proxy = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let flag = grpc_port(proxy.local_addr().unwrap());
    let refuse = async {
        let mut callers = Vec::new();
        while let Ok((caller, _)) = proxy.accept().await {
            caller.writable().await.unwrap();
            caller.try_write(b"HTTP/1.1 400 Bad Request\r\n\r\n").ok();
            callers.push(caller);
        }
    };
    let flags = [&*flag];
    let found = tokio::select! { found = faults(&server, http, &flags) => found, () = refuse => unreachable!() };
    assert_first(&found, "gRPC port", "an HTTP proxy is in front of gRPC");
}

#[tokio::test]
async fn a_wrong_address_is_named() {
    let server = Server::start(&[]).await;
    let (http, (_closed, nowhere)) = (server.address("Nacos HTTP"), closed_port());
    for (address, check, words) in [
        (nowhere.to_string(), "HTTP port", "refused"),
        (server.address("Nacos gRPC").to_string(), "HTTP API", "SDKs add 1000"),
        (server.address("NSQ lookup HTTP").to_string(), "HTTP API", "8848"),
        (format!("{http}/registry"), "HTTP API", "context path"),
        (format!("https://{http}"), "HTTP API", "TLS"),
    ] {
        assert_first(&faults(&server, address, &[]).await, check, words);
    }
}

#[tokio::test]
async fn missing_and_wrong_credentials_are_told_apart() {
    let server = guarded(&[]).start().await;
    let http = server.address("Nacos HTTP");
    let without = faults(&server, http, &[]).await;
    assert_first(&without, "HTTP lookup", "--trust");
    assert_first(&without[1..], "gRPC subscription", "--trust");
    assert_first(
        &faults(&server, http, &["--sdk-user=admin", "--sdk-password=wrong"]).await,
        "login",
        "wrong password",
    );
    assert_eq!(faults(&server, http, &["--sdk-user=admin", "--sdk-password", PASSWORD]).await, [""; 0]);
}

#[tokio::test]
async fn a_skewed_clock_is_found() {
    let server = Server::start(&[]).await;
    for (date, way) in [("Mon, 01 Jan 2024 00:00:00 GMT", "behind"), ("Fri, 01 Jan 2100 00:00:00 GMT", "ahead of")] {
        let skewed = Mock::start(move |_| {
            let mut answer = reply(200, &json!({"version": "2.5.1"}));
            answer.headers_mut().insert("date", HeaderValue::from_static(date));
            answer
        });
        let skewed = skewed.await;
        assert_first(&faults(&server, skewed.address, &[&grpc_port(server.address("Nacos gRPC"))]).await, "clock", way);
    }
}
