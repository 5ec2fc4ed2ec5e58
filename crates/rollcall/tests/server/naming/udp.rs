use std::io::Read;

use serde_json::{Value, json};
use tokio::net::UdpSocket;
use tokio::time::timeout;

use super::{instance, ports};
use crate::support::{PATIENCE, Server};

struct Subscriber(UdpSocket);

impl Subscriber {
    async fn of(server: &Server, service: &str, client_ip: &str) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let port = socket.local_addr().unwrap().port().to_string();
        let poll = [("serviceName", service), ("udpPort", &port), ("clientIP", client_ip)];
        server
            .nacos()
            .header("user-agent", "Nacos-Java-Client:v1.4.6")
            .ask("GET", "/v1/ns/instance/list", &poll)
            .await
            .ok();
        Self(socket)
    }

    /// The next list, and whether it came gzipped.
    async fn receive(&self, acknowledge: bool) -> (Value, bool) {
        let mut buffer = vec![0; 1 << 16];
        let (length, source) = timeout(PATIENCE, self.0.recv_from(&mut buffer)).await.expect("no push").unwrap();
        let (mut text, gzipped) = (String::new(), buffer.starts_with(&[0x1f, 0x8b]));
        let mut raw = &buffer[..length];
        if gzipped {
            flate2::read::GzDecoder::new(raw).read_to_string(&mut text)
        } else {
            raw.read_to_string(&mut text)
        }
        .unwrap();
        let packet: Value = serde_json::from_str(&text).unwrap();
        if acknowledge {
            let ack = json!({"type": "push-ack", "lastRefTime": packet["lastRefTime"].to_string(), "data": ""});
            self.0.send_to(ack.to_string().as_bytes(), source).await.unwrap();
        }
        (serde_json::from_str(packet["data"].as_str().unwrap()).unwrap(), gzipped)
    }
}

#[tokio::test]
async fn changes_are_pushed_and_large_ones_gzipped() {
    let server = Server::start(&[]).await;
    let provider = server.provider("s", instance(1)).await;
    let subscriber = Subscriber::of(&server, "s", "127.0.0.1").await;
    let (repeat, gzipped) = subscriber.receive(true).await;
    assert_eq!((&repeat["name"], ports(&repeat), gzipped), (&json!("DEFAULT_GROUP@@s"), vec![1], false));
    provider
        .batch("s", (1..=500).map(|port| json!({"ip": "::1", "port": port, "metadata": {"名": "\"\\"}})))
        .await
        .ok();
    let (large, gzipped) = subscriber.receive(true).await;
    assert!(gzipped && large["hosts"] == server.nacos().list("s").await["hosts"]);
}

#[tokio::test]
async fn a_push_without_an_acknowledgement_is_sent_once_more() {
    let server = Server::start(&["--log-level", "debug"]).await;
    let provider = server.provider("s", instance(1)).await;
    let subscriber = Subscriber::of(&server, "s", "127.0.0.1").await;
    for _ in 0..2 {
        assert_eq!(ports(&subscriber.receive(false).await.0), [1]);
    }
    provider.register("s", instance(2)).await;
    assert_eq!(ports(&subscriber.receive(true).await.0), [2]);
}

#[tokio::test]
async fn pushes_go_to_the_caller_unless_the_operator_allows_its_client_ip() {
    for (args, destination) in [(&[][..], "127.0.0.1"), (&["--udp-push-to-client-ip"], "127.0.0.2")] {
        let server = Server::start(args).await;
        let _subscriber = Subscriber::of(&server, "s", "127.0.0.2").await;
        let listed = server.nacos().ask("GET", "/v1/ns/service/subscribers", &[("serviceName", "s")]).await.json();
        assert_eq!(listed["subscribers"][0]["ip"], destination);
    }
}
