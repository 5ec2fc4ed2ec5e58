use std::collections::HashMap;

use bytes::Bytes;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::{instance, ports};
use crate::support::{Link, PATIENCE, Server, envelope};

const MIB: usize = 1 << 20;

#[tokio::test]
async fn a_malformed_message_is_refused_and_its_connection_goes_on() {
    let server = Server::start(&[]).await;
    let link = server.provider("s", instance(1)).await;
    let request = |body: &[u8]| envelope("InstanceRequest", &HashMap::new(), body);
    let good = request(b"{}");
    let frames: [(Bytes, &str); 5] = [
        (Bytes::new(), "13"),
        (good.slice(..good.len() - 1), "13"),
        (Bytes::from_static(b"\0\0\0\0\x02\xff\xff"), "13"),
        (Bytes::from_static(b"\x01\0\0\0\0"), "12"),
        (Bytes::from_static(b"\0\xff\xff\xff\xff"), "8"),
    ];
    for (frame, status) in frames {
        assert_eq!(link.call_raw(frame).await.unwrap_err(), format!("status Some({status:?})"));
    }
    let deep = format!(r#"{{"instance":{{"metadata":{}"#, r#"{"a":"#.repeat(100_000));
    for body in [&b""[..], b"[]", b"{", b"{\"serviceName\":\"\xff\"}", br#"{"instance":7}"#, deep.as_bytes()] {
        let reply = link.call_raw(request(body)).await.unwrap();
        assert_eq!((&*reply.kind, &reply.body["errorCode"]), ("ErrorResponse", &json!(502)));
    }
    assert_eq!(link.call("LockOperationRequest", json!({})).await.body["errorCode"], 302);
    assert_eq!(ports(&link.query("s").await), [1]);
}

#[tokio::test]
async fn an_illegal_instance_is_a_typed_failure_that_names_the_cause_and_changes_nothing() {
    let server = Server::start(&[]).await;
    let link = server.provider("s", instance(1)).await;
    let faults = [
        (json!({"port": 2}), "ip is missing"),
        (json!({"ip": "a b", "port": 2}), "white space"),
        (json!({"ip": "::1", "port": 65536}), "port"),
        (json!({"ip": "::1", "port": 2.5}), "port"),
        (json!({"ip": "::1", "weight": "NaN"}), "weight"),
        (json!({"ip": "::1", "clusterName": "a,b"}), "cluster name"),
        (json!({"ip": "::1", "metadata": {"k": "v".repeat(64 * 1024)}}), "65536 bytes"),
    ];
    for (faulty, cause) in faults {
        for reply in [link.try_register("s", faulty.clone()).await, link.batch("s", [instance(3), faulty]).await] {
            assert!(reply.kind.ends_with("InstanceResponse") && reply.body["errorCode"] == 400, "{reply:?}");
            assert!(reply.body["message"].as_str().unwrap().contains(cause), "{reply:?}");
        }
    }
    assert_eq!(ports(&link.query("s").await), [1]);
}

#[tokio::test]
async fn messages_batches_and_patterns_are_taken_up_to_their_limits() {
    let server = Server::start(&[]).await;
    let link = server.link().await;
    let padded = |bytes| envelope("HealthCheckRequest", &HashMap::new(), vec![b' '; bytes]);
    let at_the_limit = 10 * MIB - (padded(9 * MIB).len() - 5 - 9 * MIB);
    link.call_raw(padded(at_the_limit)).await.unwrap().ok();
    assert!(link.call_raw(padded(at_the_limit + 1)).await.is_err());

    link.batch("s", (0..10_000).map(instance)).await.ok();
    assert_eq!(link.batch("s", (0..10_001).map(instance)).await.body["errorCode"], 400);
    assert_eq!(ports(&link.query("s").await).len(), 10_000);

    let watch = async |number| {
        link.call(
            "NamingFuzzyWatchRequest",
            json!({"groupKeyPattern": format!("n>>g>>{number}*"), "watchType": "WATCH"}),
        )
        .await
    };
    for number in 0..100 {
        watch(number).await.ok();
    }
    assert_eq!(watch(100).await.body["errorCode"], 50310);
}

#[tokio::test]
async fn only_a_naming_connection_can_register() {
    let server = Server::start(&[]).await;
    let link = Link::open(server.address("Nacos gRPC"), "config").await;
    assert_eq!(link.try_register("s", instance(1)).await.body["errorCode"], -401);
}

#[tokio::test]
async fn another_protocol_on_the_grpc_port_is_hung_up_on() {
    let server = Server::start(&[]).await;
    let mut socket = TcpStream::connect(server.address("Nacos gRPC")).await.unwrap();
    socket.write_all(b"GET /nacos/v1/ns/operator/metrics HTTP/1.1\r\n\r\n").await.unwrap();
    let _ = timeout(PATIENCE, socket.read_to_end(&mut Vec::new())).await.expect("the socket should be closed");
    server.provider("s", instance(1)).await;
}

#[tokio::test]
async fn bad_http_parameters_name_their_cause() {
    let server = Server::start(&[]).await;
    let web = server.nacos();
    web.register("s", 1, &[]).await;
    let faults = [
        ("POST", "/v1/ns/instance?serviceName=s&ip=::1&port=1&metadata=a%3D100%", "'metadata' has a %"),
        ("POST", "/v1/ns/instance?serviceName=%FF&ip=::1&port=1", "'serviceName' is not UTF-8"),
        ("POST", "/v1/ns/instance?serviceName=s&ip=::1&port=1&weight=NaN", "weight"),
        ("POST", "/v2/ns/instance?serviceName=s&ip=::1&port=1&enabled=maybe", "'enabled' must be true or false"),
        (
            "PUT",
            "/v1/ns/instance/metadata/batch?serviceName=s&metadata=a%3Db&instances=%5B",
            "'instances' cannot be read",
        ),
        ("GET", "/v1/ns/catalog/services?pageNo=1&pageSize=9&serviceNameParam=(", "no usable pattern"),
        ("PUT", "/v1/ns/operator/switches?entry=masters&value=x", "switches that can be set"),
    ];
    for (method, target, cause) in faults {
        let reply = web.send(method, target, "").await.unwrap();
        assert!(reply.status == 400 && reply.text().contains(cause), "{target}: {reply:?}");
    }
    let (mut socket, mut reply) = (TcpStream::connect(server.address("Nacos HTTP")).await.unwrap(), String::new());
    let announcement =
        format!("POST /nacos/v1/ns/instance HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n", MIB + 1);
    socket.write_all(announcement.as_bytes()).await.unwrap();
    timeout(PATIENCE, socket.read_to_string(&mut reply)).await.expect("it should be refused unread").unwrap();
    assert!(reply.starts_with("HTTP/1.1 413") && reply.contains("limit of 1048576 bytes"), "{reply}");
    assert_eq!(web.list("s").await["hosts"][0]["metadata"], json!({}));
}
