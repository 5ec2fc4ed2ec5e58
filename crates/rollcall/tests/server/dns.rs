//! DNS over UDP and TCP. The only host name that these tests have resolved is `localhost`.

use std::net::SocketAddr;

use hickory_proto::op::{Edns, Message, OpCode, Query, ResponseCode};
use hickory_proto::rr::{DNSClass, Name, Record, RecordType};
use rustix::process::Signal;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};
use tokio::time::timeout;

use self::RecordType::{A, AAAA, SRV};
use self::ResponseCode::{FormErr, NXDomain, NoError, NotImp, Refused, ServFail};
use crate::nsq::wire::Wire;
use crate::support::{Launch, PATIENCE, Server, eventually};

fn question(name: &str, kind: RecordType) -> Message {
    let mut message = Message::query();
    message.add_query(Query::query(Name::from_labels(name.split('.').map(str::as_bytes)).unwrap(), kind));
    message
}

fn with_edns(mut message: Message, payload: u16, version: u8) -> Message {
    message.edns.insert(Edns::new()).set_max_payload(payload).set_version(version);
    message
}

/// Sends each datagram from that address, and returns the first reply.
async fn send_from(source: &str, to: SocketAddr, datagrams: &[Vec<u8>]) -> (Message, usize) {
    let socket = UdpSocket::bind((source, 0)).await.unwrap();
    for datagram in datagrams {
        socket.send_to(datagram, to).await.unwrap();
    }
    let mut reply = vec![0; 65_535];
    let length = timeout(PATIENCE, socket.recv(&mut reply)).await.unwrap().unwrap();
    (Message::from_vec(&reply[..length]).unwrap(), length)
}

async fn over_tcp(stream: &mut TcpStream, message: &Message) -> Message {
    let bytes = message.to_vec().unwrap();
    stream.write_all(&[&(bytes.len() as u16).to_be_bytes(), &bytes[..]].concat()).await.unwrap();
    let mut reply = vec![0; stream.read_u16().await.unwrap().into()];
    stream.read_exact(&mut reply).await.unwrap();
    Message::from_vec(&reply).unwrap()
}

fn sorted(records: &[Record]) -> Vec<String> {
    let mut data: Vec<_> = records.iter().map(|record| record.data.to_string()).collect();
    data.sort();
    data
}

impl Server {
    async fn over_udp(&self, message: &Message) -> (Message, usize) {
        send_from("127.0.0.1", self.address("DNS"), &[message.to_vec().unwrap()]).await
    }

    async fn dig(&self, name: &str, kind: RecordType) -> Message {
        self.over_udp(&question(name, kind)).await.0
    }

    async fn resolve(&self, name: &str, kind: RecordType) -> Vec<String> {
        let reply = self.dig(name, kind).await;
        assert_eq!((reply.metadata.response_code, reply.metadata.authoritative), (NoError, true), "{name}");
        sorted(&reply.answers)
    }
}

#[tokio::test]
async fn a_service_resolves_to_the_instances_that_should_get_calls() {
    let server = Server::start(&[]).await;
    let link = server.link().await;
    let instances = [
        json!({"ip": "127.0.0.2", "port": 80, "weight": 0.5}),
        json!({"ip": "127.0.0.2", "port": 81, "weight": 3}),
        json!({"ip": "::1", "port": 80}),
        json!({"ip": "127.0.0.3", "port": 80, "healthy": false}),
        json!({"ip": "127.0.0.4", "port": 80, "enabled": false}),
        json!({"ip": "127.0.0.5", "port": 80, "weight": 0}),
    ];
    link.batch("orders", instances).await.ok();
    assert_eq!(server.resolve("orders.rollcall", A).await, ["127.0.0.2"]);
    assert_eq!(server.resolve("orders.rollcall", AAAA).await, ["::1"]);
    let v6 = "00000000000000000000000000000001.addr.rollcall";
    let expected = [&format!("1 100 80 {v6}."), "1 300 81 7f000002.addr.rollcall.", "1 50 80 7f000002.addr.rollcall."];
    for name in ["orders.rollcall", "_http._tcp.orders.service.rollcall"] {
        assert_eq!(server.resolve(name, SRV).await, expected);
    }
    assert_eq!(sorted(&server.dig("orders.rollcall", SRV).await.additionals), ["127.0.0.2", "::1"]);
    assert_eq!(server.resolve("7f000002.addr.rollcall", A).await, ["127.0.0.2"]);
    assert_eq!(server.resolve(v6, AAAA).await, ["::1"]);

    let threshold = [("serviceName", "orders"), ("protectThreshold", "0.9")];
    server.nacos().ask("PUT", "/v1/ns/service", &threshold).await.ok();
    assert_eq!(server.resolve("orders.rollcall", A).await, ["127.0.0.2", "127.0.0.3"]);
    drop(link);
    eventually(async || server.resolve("orders.rollcall", A).await, Vec::is_empty).await;
}

#[tokio::test]
async fn the_heavier_instance_comes_first_more_often() {
    let server = Server::start(&[]).await;
    let link = server.link().await;
    let instances = [("127.0.0.2", 10_000.0), ("127.0.0.3", 2500.0), ("127.0.0.4", 0.01)];
    link.batch("orders", instances.map(|(ip, weight)| json!({"ip": ip, "port": 1, "weight": weight}))).await.ok();
    let weights = server.resolve("orders.rollcall", SRV).await;
    assert_eq!(Vec::from_iter(weights.iter().map(|data| data.split(' ').nth(1).unwrap())), ["1", "16384", "65535"]);
    let mut heavy_first = 0;
    for _ in 0..400 {
        heavy_first += u32::from(server.dig("orders.rollcall", A).await.answers[0].data.to_string() == "127.0.0.2");
    }
    assert!((260..=380).contains(&heavy_first), "{heavy_first} of 400, where 320 are expected");
}

#[tokio::test]
async fn every_name_can_be_spelt_in_any_case() {
    let server = Server::start(&["--dns-domain", "Svc.Example.", "--dns-ttl", "7s"]).await;
    let (web, dubbo) = (server.nacos(), "providers:org.example.shop.fulfilment.WarehouseReservationService:1.0.0:");
    for (last, service, more) in [
        (2, "ORDER-SERVICE", &[][..]),
        (3, "cart", &[]),
        (4, "Cart", &[]),
        (5, dubbo, &[]),
        (6, "Shop@@cart", &[("namespaceId", "Prod"), ("clusterName", "East")]),
        (7, "Shop@@cart", &[("namespaceId", "Prod")]),
    ] {
        web.register(service, 1, &[&[("ip", &*format!("127.0.0.{last}"))], more].concat()).await;
    }
    for (name, expected) in [
        ("order-SERVICE", &["127.0.0.2"][..]),
        ("Cart", &["127.0.0.3"]),
        ("x---43art", &["127.0.0.4"]),
        (
            "x--providers-3aorg-2eexample-2eshop-2efulfilment.x---2ewarehousereservationservice-3a1-2e0-2e0-3a",
            &["127.0.0.5"],
        ),
        ("cart.service.east.cluster.shop.group.prod.ns", &["127.0.0.6"]),
        ("cart.service.SHOP.GROUP.prod.ns", &["127.0.0.6", "127.0.0.7"]),
        ("cart.service.default_group.group.public.ns", &["127.0.0.3"]),
    ] {
        assert_eq!(server.resolve(&format!("{name}.sVc.example"), A).await, expected, "{name}");
    }
    let reply = server.dig("CaRt.svc.EXAMPLE", A).await;
    assert_eq!((reply.answers[0].name.to_ascii(), reply.answers[0].ttl), ("CaRt.svc.EXAMPLE.".into(), 7));
}

#[tokio::test]
async fn negative_answers_tell_a_missing_name_from_a_missing_record() {
    let server = Server::start(&[]).await;
    let _provider = server.provider("orders", json!({"ip": "127.0.0.2", "port": 1})).await;
    for (name, kind, code) in [
        ("order.rollcall", A, NXDomain),
        ("ordersx.rollcall", SRV, NXDomain),
        ("x.orders.rollcall", A, NXDomain),
        ("orders.topic.rollcall", A, NXDomain),
        ("orders.service.prod.ns.rollcall", A, NXDomain),
        ("orders.rollcall", AAAA, NoError),
        ("orders.rollcall", RecordType::TXT, NoError),
        ("_tcp.orders.rollcall", SRV, NoError),
        ("service.prod.ns.rollcall", A, NoError),
        ("rollcall", A, NoError),
    ] {
        let reply = server.dig(name, kind).await;
        assert_eq!((reply.metadata.response_code, reply.answers.len()), (code, 0), "{name} {kind}");
        assert_eq!(sorted(&reply.authorities), ["rollcall. rollcall. 1 3600 600 86400 0"], "{name} {kind}");
    }
    assert_eq!(server.resolve("rollcall", RecordType::NS).await, ["rollcall."]);
}

#[tokio::test]
async fn what_cannot_be_answered_gets_its_error_or_silence() {
    let server = Server::start(&[]).await;
    let changed = |change: fn(&mut Message)| {
        let mut message = question("orders.rollcall", A);
        change(&mut message);
        message
    };
    for (message, code) in [
        (question("example.invalid", A), Refused),
        (question("rollcall", RecordType::AXFR), Refused),
        (changed(|message| message.queries[0].query_class = DNSClass::CH), Refused),
        (changed(|message| message.metadata.op_code = OpCode::Update), NotImp),
        (changed(|message| message.queries.clear()), FormErr),
        (with_edns(question("rollcall", A), 512, 1), ResponseCode::BADVERS),
    ] {
        let reply = server.over_udp(&message).await.0.metadata;
        assert_eq!((reply.id, u16::from(reply.response_code)), (message.metadata.id, code.into()), "{message}");
    }
    let whole = question("orders.rollcall", A).to_vec().unwrap();
    let unanswered = [vec![], vec![0; 11], question("rollcall", A).into_response().to_vec().unwrap()];
    let datagrams = [&unanswered[..], &[whole[..20].into()]].concat();
    let (reply, _) = send_from("127.0.0.1", server.address("DNS"), &datagrams).await;
    assert_eq!(reply.metadata.response_code, FormErr);
}

#[tokio::test]
async fn a_long_answer_is_truncated_over_udp_and_whole_over_tcp() {
    let server = Server::start(&[]).await;
    let link = server.link().await;
    for (service, count) in [("few", 10), ("many", 200), ("vast", 5000)] {
        let instances = (0..count).map(|n| json!({"ip": format!("127.0.{}.{}", n / 250, n % 250 + 1), "port": 1}));
        link.batch(service, instances).await.ok();
    }
    for (message, limit) in
        [(question("many.rollcall", A), 512), (with_edns(question("many.rollcall", A), 4096, 0), 1232)]
    {
        let (reply, length) = server.over_udp(&message).await;
        assert!(reply.metadata.truncation && (limit - 16..=limit).contains(&length), "{length} of {limit}");
        assert_eq!(reply.edns.is_some(), message.edns.is_some());
    }
    let few = server.dig("few.rollcall", SRV).await;
    assert_eq!((few.answers.len(), few.additionals.len() < 10, few.metadata.truncation), (10, true, false));

    let mut stream = TcpStream::connect(server.address("DNS")).await.unwrap();
    let many = over_tcp(&mut stream, &question("many.rollcall", SRV)).await;
    assert_eq!((many.answers.len(), many.additionals.len(), many.metadata.truncation), (200, 200, false));
    let vast = over_tcp(&mut stream, &question("vast.rollcall", A)).await;
    assert!((2000..5000).contains(&vast.answers.len()) && !vast.metadata.truncation, "{}", vast.answers.len());
}

#[tokio::test]
async fn a_host_name_is_the_srv_target_and_is_resolved_for_addresses() {
    let server = Server::start(&[]).await;
    let link = server.link().await;
    link.batch("orders", ["localhost", "127.0.0.2"].map(|ip| json!({"ip": ip, "port": 1}))).await.ok();
    assert_eq!(server.resolve("orders.rollcall", A).await, ["127.0.0.1", "127.0.0.2"]);
    assert_eq!(server.resolve("orders.rollcall", SRV).await, ["1 100 1 7f000002.addr.rollcall.", "1 100 1 localhost."]);
    link.register("circle", json!({"ip": "circle.rollcall", "port": 1})).await;
    assert_eq!(server.dig("circle.rollcall", A).await.metadata.response_code, ServFail);
}

#[tokio::test]
async fn a_topic_resolves_to_its_nsqd_nodes() {
    let server = Server::start(&[]).await;
    let _nsqd = Wire::nsqd(&server, "one", 4151, &["Clicks", "a.b#ephemeral"]).await;
    assert_eq!(server.resolve("clicks.topic.rollcall", A).await, ["127.0.0.1"]);
    let tcp = ["1 100 4151 7f000001.addr.rollcall."];
    assert_eq!(server.resolve("x--a-2eb-23ephemeral.topic.rollcall", SRV).await, tcp);
    assert_eq!(server.resolve("_http._tcp.clicks.topic.rollcall", SRV).await, ["1 100 4151 7f000001.addr.rollcall."]);
}

#[tokio::test]
async fn only_trusted_networks_are_answered() {
    let server = Server::start(&["--auth", "always", "--trust", "127.0.0.2/32"]).await;
    let message = question("rollcall", RecordType::SOA);
    let trusted = send_from("127.0.0.2", server.address("DNS"), &[message.to_vec().unwrap()]).await.0;
    assert_eq!(trusted.answers.len(), 1);
    let mut stream = TcpStream::connect(server.address("DNS")).await.unwrap();
    for reply in [server.over_udp(&message).await.0, over_tcp(&mut stream, &message).await] {
        assert_eq!((reply.metadata.response_code, reply.all_sections().count()), (Refused, 0));
    }
}

#[tokio::test]
async fn a_server_that_lost_its_checkpoint_does_not_deny_a_name() {
    let mut server = Launch::new(&["--checkpoint-max-age", "0s"]).start().await;
    let _provider = server.provider("orders", json!({"ip": "127.0.0.2", "port": 1})).await;
    server.restart(Signal::TERM).await;
    assert_eq!(server.dig("orders.rollcall", A).await.metadata.response_code, ServFail);
    let _provider = server.provider("orders", json!({"ip": "127.0.0.2", "port": 1})).await;
    assert_eq!(server.resolve("orders.rollcall", A).await, ["127.0.0.2"]);
}

#[tokio::test]
async fn a_query_is_limited() {
    let server = Server::start(&[]).await;
    for (length, is_answered) in [(4096_u16, true), (4097, false)] {
        let mut query = question("orders.rollcall", A).to_vec().unwrap();
        query.resize(length.into(), 0);
        let mut stream = TcpStream::connect(server.address("DNS")).await.unwrap();
        stream.write_all(&[&length.to_be_bytes(), &query[..]].concat()).await.unwrap();
        assert_eq!(timeout(PATIENCE, stream.read_u16()).await.unwrap().is_ok(), is_answered);
    }
}
