//! gRPC's framing, Nacos's envelope, and the JSON inside it.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;

use bytes::Bytes;
use prost::Message;
use rollcall_nacos::fuzzing::{Opened, deframe, hosts, open, pairs, registration, seal};
use rollcall_registry::services::{Instance, Weight};
use serde_json::{Map, Value};

use crate::input::{pieces, seed};

const HEADER: &str = "accessToken";

/// `nacos_grpc_service.proto`, as a client's generated code has it.
#[derive(Message)]
struct Payload {
    #[prost(message, required, tag = "2")]
    metadata: Metadata,
    #[prost(message, required, tag = "3")]
    body: Any,
}

#[derive(Message)]
struct Metadata {
    #[prost(string, tag = "3")]
    kind: String,
    #[prost(btree_map = "string, string", tag = "7")]
    headers: BTreeMap<String, String>,
    #[prost(string, tag = "8")]
    client_ip: String,
}

#[derive(Message)]
struct Any {
    #[prost(string, tag = "1")]
    type_url: String,
    #[prost(bytes = "vec", tag = "2")]
    value: Vec<u8>,
}

pub(crate) fn check(input: &[u8]) -> bool {
    match input {
        [0, rhythm, bytes @ ..] => stream(bytes, *rhythm),
        [1, message @ ..] => envelope(message),
        [2, json @ ..] => instances(json),
        [3, json @ ..] => text_members(json),
        _ => false,
    }
}

fn stream(bytes: &[u8], rhythm: u8) -> bool {
    let backlog = AtomicUsize::new(0);
    let at_once = deframe([Bytes::copy_from_slice(bytes)], &backlog);
    assert_eq!(deframe(pieces(bytes, rhythm).map(Bytes::copy_from_slice), &backlog), at_once);
    assert_eq!(backlog.into_inner(), 0, "an ended stream still counts against other callers");
    let (messages, fault) = at_once;
    let understood: Vec<u8> = messages.iter().flat_map(|message| framed(message)).collect();
    assert!(bytes.starts_with(&understood));
    assert_eq!(fault.is_none(), bytes == understood);
    fault.is_none() && messages.iter().all(|message| envelope(message))
}

fn framed(message: &[u8]) -> Vec<u8> {
    [&[0], &(message.len() as u32).to_be_bytes()[..], message].concat()
}

fn envelope(message: &[u8]) -> bool {
    let opened = open(Bytes::copy_from_slice(message), HEADER);
    let Ok(payload) = Payload::decode(message) else { return false };
    assert_eq!(opened.unwrap().body, payload.body.value);

    // Protobuf lets a field come in several parts, which no encoder does. So the rest is compared as prost writes it.
    let reopened = open(payload.encode_to_vec().into(), HEADER);
    let Payload { metadata: Metadata { kind, headers, client_ip }, body: Any { value: body, .. } } = payload;
    let header = headers.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(HEADER)).map(|(_, value)| value);
    assert_eq!(reopened, Some(Opened { kind: kind.clone().into(), client_ip, header, body: body.clone() }));

    let (head, shared) = body.split_at(body.len() / 2);
    let sealed = seal(&kind, head, shared);
    assert_eq!(sealed, framed(&sealed[5..]));
    let reply = Payload::decode(&sealed[5..]).unwrap();
    assert_eq!((reply.metadata.kind, reply.body.value), (kind, body));
    true
}

/// What is registered is listed as JSON from which a client can register the same again.
fn instances(json: &[u8]) -> bool {
    let Some((service, sent)) = registration(json) else { return false };
    let names = [service.namespace(), service.group(), service.name()].map(Value::from);
    let ([namespace, group, name], listed) = (names, String::from_utf8(hosts(&service, &sent)).unwrap());
    let again = format!(r#"{{"namespace":{namespace},"groupName":{group},"serviceName":{name},"instances":{listed}}}"#);
    let (same_service, read) = registration(again.as_bytes()).unwrap();
    assert_eq!((same_service, read.len()), (service, sent.len()));
    for (sent, read) in sent.into_iter().zip(read) {
        let (Weight(before), Weight(after)) = (sent.weight, read.weight);
        assert!((before - after).abs() <= before.abs() * 1e-12 + f64::MIN_POSITIVE, "{before} came back as {after}");
        assert_eq!(Instance { id: sent.id.as_ref().and(read.id), weight: sent.weight, ..read }, sent);
    }
    true
}

fn text_members(json: &[u8]) -> bool {
    let Some(read) = pairs(json) else { return false };
    let read = BTreeMap::from_iter(read);
    for (key, value) in serde_json::from_slice::<Map<String, Value>>(json).unwrap() {
        match value {
            Value::Null => {}
            Value::String(text) => assert_eq!(read[&key], text),
            Value::Number(number) if number.is_f64() => assert_eq!(read[&key].parse().ok(), number.as_f64()),
            other => assert_eq!(read[&key], other.to_string()),
        }
    }
    true
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let single = r#"{"namespace":"public","groupName":"g","serviceName":"s","type":"registerInstance","instance":
        {"ip":"127.0.0.1","port":80,"weight":1.5,"healthy":true,"enabled":"true","clusterName":"a","instanceId":null,
        "metadata":{"preserved.heart.beat.interval":"1000","preserved.instance.id.generator":"snowflake"}}}"#;
    let batch =
        r#"{"groupName":"g","serviceName":7,"instances":[{"ip":"::1","port":"1e2"},{"ip":"é","instanceId":"i"}]}"#;
    let headers = [(HEADER, "t"), ("app", "a")].map(|(name, value)| (name.into(), value.into())).into();
    let metadata = Metadata { kind: "InstanceRequest".into(), headers, client_ip: "127.0.0.1".into() };
    let message = Payload { metadata, body: Any { type_url: String::new(), value: b"{}".into() } }.encode_to_vec();
    vec![
        seed(0, &[[vec![0x32], framed(&message), framed(&[]), framed(&message)].concat()]),
        seed(1, &[message]),
        seed(2, &[single]),
        seed(2, &[batch]),
        seed(3, &[r#"{"a":"\u00e9\n","b":-1,"c":1.5e3,"d":null,"e":false,"f":18446744073709551615}"#]),
    ]
}
