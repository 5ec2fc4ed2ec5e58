use futures_util::future::join_all;
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use tokio::net::TcpStream;

use super::{LOOKUP_TCP, SERVICES, connect_from, exchange, get};
use crate::support::{Server, eventually};

async fn served(stream: &mut TcpStream) -> bool {
    exchange(stream, get(SERVICES)).await.starts_with("HTTP/1.1 200")
}

async fn caller(server: &Server, source: &str) -> Option<TcpStream> {
    let mut stream = connect_from(source, server.address("Nacos HTTP")).await;
    served(&mut stream).await.then_some(stream)
}

async fn refusal(server: &Server, source: &str) -> String {
    exchange(&mut connect_from(source, server.address("Nacos HTTP")).await, "").await
}

#[tokio::test]
async fn connections_are_limited_in_all_and_by_address() {
    let server = Server::start(&["--max-connections", "4", "--max-connections-per-address", "2"]).await;
    let mut held = vec![caller(&server, "127.0.0.2").await.unwrap(), caller(&server, "127.0.0.2").await.unwrap()];
    assert!(refusal(&server, "127.0.0.2").await.contains("--max-connections-per-address"));
    let _link = server.link().await;
    held.extend(eventually(async || caller(&server, "127.0.0.3").await, Option::is_some).await);
    assert!(refusal(&server, "127.0.0.4").await.contains("limit of 4 connections"));
    assert!(served(&mut held.remove(0)).await);
    eventually(async || caller(&server, "127.0.0.2").await, Option::is_some).await;
}

#[tokio::test]
async fn without_descriptors_new_connections_are_shed_and_old_ones_kept() {
    let server = Server::start(&[]).await;
    let link = server.provider("s", crate::naming::instance(1)).await;
    let few = Rlimit { current: Some(64), maximum: Some(64) };
    prlimit(Pid::from_raw(server.pid() as i32), Resource::Nofile, few).unwrap();
    let mut held = Vec::new();
    while let Some(stream) = caller(&server, "127.0.0.1").await {
        held.push(stream);
        assert!(held.len() < 64);
    }
    for _ in 0..20 {
        assert!(refusal(&server, "127.0.0.1").await.starts_with("HTTP/1.1 503"));
    }
    assert!(served(&mut held[0]).await);
    assert_eq!(crate::naming::ports(&link.query("s").await), [1]);
    held.clear();
    eventually(async || caller(&server, "127.0.0.1").await, Option::is_some).await;
}

#[tokio::test]
async fn a_connection_that_never_begins_is_closed_on_every_port() {
    let server = Server::start(&[]).await;
    let closed = ["Nacos HTTP", "Nacos gRPC", LOOKUP_TCP].map(async |port| {
        let mut silent = connect_from("127.0.0.1", server.address(port)).await;
        while !exchange(&mut silent, "").await.is_empty() {}
    });
    join_all(closed).await;
    assert!(caller(&server, "127.0.0.1").await.is_some());
}
