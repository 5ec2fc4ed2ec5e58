//! What a watcher holds, and how two of those differ.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use bytes::Bytes;
use foldhash::HashSet;
use foldhash::quality::FixedState;
use rollcall_registry::services::{Dialect, Host};
use rollcall_registry::topics::{Name, TopicView};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::TopicProducer;

/// An instance of a service or an nsqd of a topic, as consumers see it. Its address and cluster identify it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Endpoint {
    /// `HOST:PORT`.
    pub address: String,
    /// Empty for an nsqd.
    pub cluster: String,
    pub healthy: bool,
    pub weight: f64,
    /// For an nsqd: `hostname`, `http_port` and `version`.
    pub metadata: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Update {
    /// Names the state that this update leads to.
    pub id: String,
    /// If set, `added` is the whole list, and replaces any earlier one.
    pub snapshot: bool,
    pub added: Vec<Endpoint>,
    pub changed: Vec<Endpoint>,
    pub removed: Vec<Endpoint>,
    /// All the channels of a topic.
    pub channels: Vec<String>,
}

/// An endpoint on each line. All watchers of a service share one, and only the lines that differ are read back.
pub(super) struct Listing {
    lines: Bytes,
    channels: Vec<Name>,
}

pub(super) static ENDPOINTS: Dialect = Dialect(|_, hosts| {
    encode(hosts.iter().map(|Host { instance, .. }| Endpoint {
        address: instance.address.to_string(),
        cluster: instance.cluster.to_string(),
        healthy: instance.healthy,
        weight: instance.weight.0,
        metadata: instance.metadata.to_map(),
    }))
});

/// Of several registrations that are the same endpoint, the first counts.
fn encode(endpoints: impl Iterator<Item = Endpoint>) -> Vec<u8> {
    let mut endpoints: Vec<_> = endpoints.collect();
    endpoints.dedup_by(|a, b| a.key() == b.key());
    endpoints.iter().filter_map(|endpoint| serde_json::to_vec(endpoint).ok()).collect::<Vec<_>>().join(&b'\n')
}

impl Endpoint {
    fn key(&self) -> (&str, &str) {
        (&self.address, &self.cluster)
    }
}

impl Listing {
    pub(super) fn of_service(lines: Bytes) -> Self {
        Self { lines, channels: Vec::new() }
    }

    pub(super) fn of_topic(view: &TopicView) -> Self {
        let endpoints = view.producers.iter().map(|producer| {
            let TopicProducer { address, http_port, hostname, version } = (&producer.identity).into();
            let metadata = [("hostname", hostname), ("http_port", http_port.to_string()), ("version", version)];
            let metadata = metadata.map(|(key, value)| (key.into(), value)).into();
            Endpoint { address, cluster: String::new(), healthy: true, weight: 1.0, metadata }
        });
        Self { lines: encode(endpoints).into(), channels: view.channels.clone() }
    }

    pub(super) fn digest(&self) -> u64 {
        FixedState::default().hash_one((&*self.lines, &self.channels))
    }

    fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.lines.split(|&byte| byte == b'\n')
    }

    fn endpoints_not_in(&self, other: Option<&Self>) -> Vec<Endpoint> {
        let known: HashSet<_> = other.into_iter().flat_map(Self::lines).collect();
        self.lines().filter(|line| !known.contains(line)).filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }

    pub(super) fn since(&self, before: Option<&Self>) -> Update {
        let gone = before.map(|before| before.endpoints_not_in(Some(self))).unwrap_or_default();
        let identity = |endpoint: &Endpoint| (endpoint.address.clone(), endpoint.cluster.clone());
        let mut gone: BTreeMap<_, _> = gone.into_iter().map(|endpoint| (identity(&endpoint), endpoint)).collect();
        let (changed, added) =
            self.endpoints_not_in(before).into_iter().partition(|endpoint| gone.remove(&identity(endpoint)).is_some());
        Update {
            id: format!("{:016x}", self.digest()),
            snapshot: before.is_none(),
            added,
            changed,
            removed: gone.into_values().collect(),
            channels: self.channels.iter().map(Name::to_string).collect(),
        }
    }
}
