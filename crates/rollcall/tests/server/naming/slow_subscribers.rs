use serde_json::{Value, json};
use tokio::net::UdpSocket;

use super::instance;
use crate::support::{Link, Relay, Server};

const REVISIONS: u16 = 300;
const STALLED: usize = 20;

fn resident_mib(server: &Server) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB"));
    kib.unwrap().parse::<usize>().unwrap() / 1024
}

fn revision(info: &Value) -> Option<&Value> {
    info["hosts"].as_array()?.iter().find(|host| host["ip"] == "::1").map(|host| &host["port"])
}

#[tokio::test]
async fn s22_subscribers_that_stop_reading_cost_no_queue_and_get_the_newest_list_when_they_resume() {
    let server = Server::start(&["--push-timeout", "100ms", "--client-timeout", "5m"]).await;
    let relay = Relay::to(server.address("Nacos gRPC")).await;
    let (bulk, changing, healthy) = (server.link().await, server.link().await, server.link().await);
    let large = |port| json!({"ip": "127.0.0.1", "port": port, "metadata": {"padding": "x".repeat(60_000)}});
    bulk.batch("s", (1..=4).map(large)).await.ok();
    let mut stalled = Vec::new();
    for _ in 0..STALLED {
        // This SDK takes no gzip, with which the padding would never fill a window.
        let link = Link::open_as(relay.address, "naming", "Nacos-Go-Client:v2.3.2").await;
        let deaf = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        link.subscribe("s").await;
        let poll = [("serviceName", "s"), ("udpPort", &deaf.local_addr().unwrap().port().to_string())];
        server
            .nacos()
            .header("user-agent", "Nacos-Java-Client:v1.4.6")
            .ask("GET", "/v1/ns/instance/list", &poll)
            .await
            .ok();
        stalled.push((link, deaf));
    }
    relay.set_flowing(false);
    healthy.register("marker", instance(1)).await;
    healthy.subscribe("s").await;

    let before = resident_mib(&server);
    for port in 1..=REVISIONS {
        changing.register("s", json!({"ip": "::1", "port": port})).await;
        // Each read makes an encoding that a queue would keep alive.
        changing.query("s").await;
        if port % 60 == 0 {
            healthy.await_view("s", |info| revision(info) == Some(&json!(port))).await;
        }
    }
    let grown = resident_mib(&server).saturating_sub(before);
    assert!(grown < 30, "memory grew by {grown} MiB, where a queue of every version would take 70");

    relay.set_flowing(true);
    for (link, _) in &stalled {
        link.await_view("s", |info| revision(info) == Some(&json!(REVISIONS))).await;
        assert!(link.views("s").len() < 30, "{} pushes were queued", link.views("s").len());
    }
}
