//! Peers that break the protocol or pass a limit are told why, and nobody else notices.

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::wire::{Wire, identify, identity};
use super::{LOOKUP_TCP, admin, await_lookup, get, lookup, lookupd, order};
use crate::support::Server;

#[tokio::test]
async fn broken_peers_are_refused_and_closed() {
    let server = Server::start(&[]).await;
    let mut bystander = Wire::nsqd(&server, "a", 1, &["t"]).await;
    let sized = |size: i32| [b"IDENTIFY\n", &size.to_be_bytes()[..]].concat();
    let attempts = [
        (sized(-1), "E_BAD_BODY IDENTIFY body size -1 is not between 0 and 1048576"),
        (sized(i32::MAX), "E_BAD_BODY IDENTIFY body size 2147483647 is not between 0 and 1048576"),
        (vec![b'x'; 4 << 20], "E_INVALID command is longer than 4096 bytes"),
        (identify(&"[".repeat(100_000)), "E_BAD_BODY IDENTIFY failed to decode JSON body"),
        (identify(&identity(&"h".repeat(1025), 2)), "E_INVALID a field of IDENTIFY is longer than 1024 bytes"),
        (b"\xff\0\n".to_vec(), "E_INVALID invalid command \u{fffd}\0"),
    ];
    for (bytes, refusal) in attempts {
        let mut wire = Wire::open(server.address(LOOKUP_TCP)).await;
        assert_eq!((wire.ask(&bytes).await.as_deref(), wire.reply().await), (Some(refusal), None));
    }
    let mut browser = Wire(TcpStream::connect(server.address(LOOKUP_TCP)).await.unwrap());
    assert_eq!(browser.ask(b"GET / HTTP/1.1\r\n\r\n").await.unwrap(), "E_BAD_PROTOCOL");

    let mut faulty = Wire::nsqd(&server, &"h".repeat(1024), 2, &["t"]).await;
    assert_eq!(faulty.ask(b"PING\nREGISTER *\n").await.unwrap(), "OK");
    assert_eq!(faulty.reply().await.unwrap(), "E_BAD_TOPIC REGISTER topic name '*' is not valid");
    bystander.must("PING").await;
    assert_eq!(lookup(&server, "t").await, "[] on [a]");
}

#[tokio::test]
async fn a_peer_that_never_identifies_is_closed() {
    let server = Server::start(&[]).await;
    let address = server.address(LOOKUP_TCP);
    let mut identified = Wire::nsqd(&server, "a", 1, &[]).await;
    let mute = Wire(TcpStream::connect(address).await.unwrap());
    let (mut pinging, mut unfinished) = (Wire::open(address).await, Wire::open(address).await);
    pinging.must("PING").await;
    unfinished.send(&identify(&identity("b", 2))[..20]).await;
    for mut wire in [mute, pinging, unfinished] {
        assert_eq!((wire.reply().await.as_deref(), wire.reply().await), (Some("E_INVALID client must IDENTIFY"), None));
    }
    identified.must("PING").await;
}

#[tokio::test]
async fn a_peer_that_reads_no_replies_is_not_read_either() {
    let server = Server::start(&["--inactive-producer-timeout", "500ms"]).await;
    let mut deaf = Wire::nsqd(&server, "deaf", 1, &["t"]).await;
    let pings = b"PING\n".repeat(200_000);
    let flood = async {
        for _ in 0..100 {
            deaf.0.write_all(&pings).await.unwrap();
        }
    };
    tokio::select! {
        () = flood => panic!("the server buffered 120 MB of replies"),
        () = await_lookup(&server, "t", "[] on []") => {}
    }
}

#[tokio::test]
async fn a_page_of_another_site_changes_nothing() {
    let server = Server::start(&[]).await;
    let own = format!("http://{}", server.address(super::ADMIN));
    let headers = [("origin", "http://other.test"), ("origin", "null"), ("sec-fetch-site", "same-site")];
    for (name, value) in headers {
        let created = order(&admin(&server).header(name, value), "POST", "/api/topics", json!({"topic": "t"})).await;
        let posted = lookupd(&server).header(name, value).ask("POST", "/topic/create?topic=t", &[]).await;
        assert_eq!((created.status, posted.status), (403, 403), "{name}: {value}");
    }
    assert_eq!(get(&admin(&server), "/api/topics").await["topics"], Value::Null);
    order(&admin(&server).header("origin", &own), "POST", "/api/topics", json!({"topic": "t"})).await.ok();
}

#[tokio::test]
async fn requests_to_the_admin_port_are_bounded_and_stay_text() {
    let server = Server::start(&[]).await;
    let padded = |length| json!({"topic": "t", "padding": " ".repeat(length)});
    order(&admin(&server), "POST", "/api/topics", padded(65_000)).await.ok();
    let refusal = order(&admin(&server), "POST", "/api/topics", padded(66_000)).await;
    assert!(refusal.status == 400 && refusal.text().contains("65536 bytes"), "{refusal:?}");

    let wildcard = order(&admin(&server), "DELETE", "/api/topics/*", Value::Null).await;
    assert_eq!((wildcard.status, &wildcard.json()["message"]), (400, &json!("INVALID_TOPIC")));
    let page = admin(&server).ask("GET", "/topics/\"onclick='x'", &[]).await;
    assert!(page.status == 400 && !page.text().contains("\"onclick"), "{page:?}");
    let redirect = admin(&server).ask("GET", "//api//topics/?inactive=true", &[]).await;
    assert_eq!(redirect.headers["location"], "/api/topics?inactive=true");
}
