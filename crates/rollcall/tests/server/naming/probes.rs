use std::io;
use std::io::ErrorKind::WouldBlock;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU16, AtomicUsize};

use rustix::process::Signal;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::watch;

use crate::support::{Server, eventually};

const QUICK: &[&str] = &["--probe-interval", "50ms", "--log-level", "debug"];

/// A port that refuses connections until it is made to listen.
fn reserved() -> (TcpSocket, u16) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let port = socket.local_addr().unwrap().port();
    (socket, port)
}

#[tokio::test]
async fn a_tcp_probe_fails_on_a_refusal_needs_three_passes_and_its_verdict_is_durable() {
    let mut server = Server::start(QUICK).await;
    let (socket, port) = reserved();
    server.nacos().register("s", port, &[("ephemeral", "false")]).await;
    server.logged("turned unhealthy: the TCP probe failed").await;
    server.restart(Signal::KILL).await;
    let subscriber = server.link().await;
    assert_eq!(subscriber.subscribe("s").await["hosts"][0]["healthy"], false);
    let _listener = socket.listen(1024).unwrap();
    subscriber.await_view("s", |info| info["hosts"][0]["healthy"] == true).await;
    server.logged("turned healthy: 3 TCP probes passed").await;
    assert!(!json!(server.log()).to_string().contains("registered again"));
}

#[tokio::test]
async fn an_http_probe_sends_its_path_and_headers_and_follows_no_redirect() {
    let server = Server::start(QUICK).await;
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, status) = (listener.local_addr().unwrap().port(), Arc::new(AtomicU16::new(302)));
    let ((recorder, heads), answer) = (watch::channel(Vec::new()), Arc::clone(&status));
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let (mut socket, mut head) = (BufReader::new(socket), String::new());
            while !head.ends_with("\r\n\r\n") && socket.read_line(&mut head).await.is_ok_and(|read| read > 0) {}
            recorder.send_modify(|heads| heads.push(head));
            let reply =
                format!("HTTP/1.1 {} X\r\nLocation: /elsewhere\r\nContent-Length: 0\r\n\r\n", answer.load(SeqCst));
            let _ = socket.write_all(reply.as_bytes()).await;
        }
    });
    let (web, subscriber) = (server.nacos(), server.subscriber("s").await);
    web.create_probed("s", json!({"type": "HTTP", "path": "/ready?deep=1", "headers": "X-One:1|X-Url:a:b"})).await;
    web.register("s", port, &[("ephemeral", "false")]).await;
    // With stored settings, a list with no healthy instance is protected.
    subscriber.await_view("s", |info| info["reachProtectionThreshold"] == true).await;
    assert!(heads.borrow().len() >= 3, "a redirect may be passing, so it takes three");
    status.store(200, SeqCst);
    subscriber.await_view("s", |info| info["reachProtectionThreshold"] == false).await;
    status.store(404, SeqCst);
    server.logged("the HTTP probe failed: 404").await;
    let expected =
        |head: &String| head.starts_with("GET /ready?deep=1 HTTP/1.1") && head.contains("x-one: 1\r\nx-url: a:b");
    assert!(heads.borrow().iter().filter(|head| !head.is_empty()).all(expected), "{:?}", heads.borrow());
}

#[tokio::test]
async fn a_checker_that_would_break_out_of_its_request_is_refused() {
    let server = Server::start(&[]).await;
    let web = server.nacos();
    web.create_probed("s", json!({"type": "NONE"})).await;
    for checker in
        [json!({"type": "HTTP", "path": "/ HTTP/1.1\r\nX: y"}), json!({"type": "HTTP", "headers": "A:b\r\nC: d"})]
    {
        let checker = checker.to_string();
        let params = [
            ("healthChecker", &*checker),
            ("serviceName", "s"),
            ("clusterName", "c"),
            ("checkPort", "1"),
            ("useInstancePort4Check", "true"),
        ];
        assert_eq!(web.ask("PUT", "/v1/ns/cluster", &params).await.status, 400);
    }
}

#[tokio::test]
async fn probing_ends_with_the_instance() {
    let server = Server::start(QUICK).await;
    let counted = async || {
        let (listener, count) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(AtomicUsize::new(0)));
        let (port, counter) = (listener.local_addr().unwrap().port(), Arc::clone(&count));
        tokio::spawn(async move {
            while listener.accept().await.is_ok() {
                counter.fetch_add(1, SeqCst);
            }
        });
        server.nacos().register("s", port, &[("ephemeral", "false")]).await;
        (port, count)
    };
    let (port, removed) = counted().await;
    eventually(async || removed.load(SeqCst), |&probes| probes > 0).await;
    server.nacos().about("DELETE", "instance", "s", port, &[("ephemeral", "false")]).await;
    let (at_removal, (_, witness)) = (removed.load(SeqCst), counted().await);
    eventually(async || witness.load(SeqCst), |&probes| probes > 10).await;
    assert!(removed.load(SeqCst) <= at_removal + 1);
}

#[tokio::test]
async fn no_more_than_256_probes_run_at_once() {
    let server = Server::start(&["--probe-interval", "50ms"]).await;
    let (socket, port) = reserved();
    let (listener, web) = (socket.listen(1024).unwrap(), server.nacos());
    web.ask("PUT", "/v1/ns/operator/switches", &[("entry", "healthCheckEnabled"), ("value", "false")]).await.ok();
    web.create_probed("s", json!({"type": "NONE"})).await;
    let cluster = [("clusterName", "DEFAULT"), ("useInstancePort4Check", "false"), ("checkPort", &port.to_string())];
    web.about("PUT", "cluster", "s", 1, &[&cluster[..], &[("healthChecker", r#"{"type":"HTTP"}"#)]].concat()).await;
    futures_util::future::join_all((1..=300).map(|port| web.register("s", port, &[("ephemeral", "false")]))).await;
    web.ask("PUT", "/v1/ns/operator/switches", &[("entry", "healthCheckEnabled"), ("value", "true")]).await.ok();

    // Each probe waits for an answer that never comes, and closes its connection before the next gets its turn.
    let (mut open, mut most) = (Vec::new(), 0);
    for _ in 0..600 {
        open.push(listener.accept().await.unwrap().0.into_std().unwrap());
        open.retain_mut(|socket| io::copy(socket, &mut io::sink()).is_err_and(|error| error.kind() == WouldBlock));
        most = most.max(open.len());
    }
    assert!(most <= 256, "{most} at once");
}
