//! The JSON of the lookup API's replies. Each is made once for a view, and kept with it.

use std::collections::BTreeMap;

use bytes::Bytes;
use rollcall_registry::topics::{Encoding, Identity, Listing, Name, Overview, Producer, Registration, TopicView};
use serde::Serialize;

/// What Go makes of its zero time.
const NEVER_EPOCH_NANOS: i64 = -6_795_364_578_871_345_152;

#[derive(Serialize)]
struct Peer<'a> {
    remote_address: &'a str,
    #[serde(flatten)]
    identity: &'a Identity,
}

impl<'a> From<&'a Producer> for Peer<'a> {
    fn from(producer: &'a Producer) -> Self {
        Self { remote_address: &producer.remote_address, identity: &producer.identity }
    }
}

#[derive(Serialize)]
struct Lookup<'a> {
    channels: &'a [Name],
    producers: Vec<Peer<'a>>,
}

#[derive(Serialize)]
struct Node<'a> {
    #[serde(flatten)]
    peer: Peer<'a>,
    tombstones: Vec<bool>,
    topics: Vec<&'a Name>,
}

#[derive(Clone, Copy, Serialize)]
struct Holder<'a> {
    id: &'a str,
    #[serde(flatten)]
    identity: &'a Identity,
    last_update: i64,
    tombstoned: bool,
    tombstoned_at: i64,
}

pub(super) fn lookup(view: &TopicView) -> Bytes {
    cached(&view.encoded, || {
        let producers = view.producers.iter().map(|producer| Peer::from(&**producer)).collect();
        Lookup { channels: &view.channels, producers }
    })
}

pub(super) fn channels(view: &TopicView) -> Bytes {
    cached(&view.encoded_channels, || BTreeMap::from([("channels", &view.channels)]))
}

pub(super) fn topics(overview: &Overview) -> Bytes {
    cached(&overview.encoded_topics, || BTreeMap::from([("topics", &overview.topics)]))
}

pub(super) fn nodes(overview: &Overview) -> Bytes {
    cached(&overview.encoded_nodes, || {
        let nodes = overview.nodes.iter().map(|node| {
            let (topics, tombstones) = node.listed().map(|(topic, how)| (topic, how == Listing::Tombstoned)).unzip();
            Node { peer: Peer::from(&*node.producer), tombstones, topics }
        });
        BTreeMap::from([("producers", nodes.collect::<Vec<_>>())])
    })
}

pub(super) fn debug(registrations: &[Registration]) -> Bytes {
    let nanos = |epoch_ms: u64| epoch_ms.cast_signed().saturating_mul(1_000_000);
    let mut holders = BTreeMap::<String, Vec<Holder<'_>>>::new();
    for Registration { topic, channels, producer, last_ping_epoch_ms, tombstoned_at_epoch_ms } in registrations {
        let holder = Holder {
            id: &producer.remote_address,
            identity: &producer.identity,
            last_update: nanos(*last_ping_epoch_ms),
            tombstoned: false,
            tombstoned_at: NEVER_EPOCH_NANOS,
        };
        let Some(topic) = topic else {
            holders.entry("client::".into()).or_default().push(holder);
            continue;
        };
        let tombstoned =
            tombstoned_at_epoch_ms.map(|at| Holder { tombstoned: true, tombstoned_at: nanos(at), ..holder });
        holders.entry(format!("topic:{topic}:")).or_default().push(tombstoned.unwrap_or(holder));
        for channel in channels {
            holders.entry(format!("channel:{topic}:{channel}")).or_default().push(holder);
        }
    }
    encode(&holders)
}

fn cached<T: Serialize>(encoding: &Encoding, document: impl FnOnce() -> T) -> Bytes {
    encoding.get_or_init(|| encode(&document())).clone()
}

/// These documents have only text for keys, so encoding them cannot fail.
fn encode(document: &impl Serialize) -> Bytes {
    serde_json::to_vec(document).unwrap_or_default().into_boxed_slice().into()
}
