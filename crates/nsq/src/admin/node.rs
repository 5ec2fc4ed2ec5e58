//! An nsqd as the admin API lists it.

use std::collections::BTreeMap;

use compact_str::CompactString;
use rollcall_registry::topics::Identity;
use semver::Version;
use serde::Serialize;

use super::stats::null_if_empty;
use crate::upstream::Address;

#[derive(Clone, Debug, Serialize)]
pub struct Node {
    /// Where its HTTP API is called.
    #[serde(skip)]
    pub reached_at: Address,
    /// `lookup server/remote address` for each of its connections.
    #[serde(serialize_with = "null_if_empty")]
    pub remote_addresses: Vec<String>,
    pub remote_address: CompactString,
    #[serde(flatten)]
    pub identity: Identity,
    #[serde(serialize_with = "null_if_empty")]
    pub topics: Vec<NodeTopic>,
    /// Topics that it still has although they were deleted from the directory.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unlisted_topics: Vec<CompactString>,
    pub out_of_date: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct NodeTopic {
    pub topic: CompactString,
    pub tombstoned: bool,
}

impl Node {
    pub(super) fn new(identity: Identity, topics: Vec<NodeTopic>) -> Self {
        Self {
            reached_at: Address::new(&identity.broadcast_address, identity.http_port),
            remote_addresses: Vec::new(),
            remote_address: CompactString::default(),
            identity,
            topics,
            unlisted_topics: Vec::new(),
            out_of_date: false,
        }
    }

    pub(super) fn connected(self, lookupd: &Address, from: CompactString) -> Self {
        Self { remote_addresses: vec![format!("{lookupd}/{from}")], remote_address: from, ..self }
    }

    /// The HTTP address that it advertises, which is its name in the API.
    pub fn name(&self) -> Address {
        Address::new(&self.identity.broadcast_address, self.identity.http_port)
    }

    fn version(&self) -> Version {
        let version = Version::parse(&self.identity.version).unwrap_or(Version::new(0, 0, 0));
        Version { build: semver::BuildMetadata::EMPTY, ..version }
    }

    /// One entry for each TCP address, by host name. A topic is tombstoned if no connection still offers it.
    pub(super) fn merged(connections: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut by_address = BTreeMap::<_, Self>::new();
        for node in connections {
            let address = (node.identity.broadcast_address.clone(), node.identity.tcp_port);
            if let Some(known) = by_address.get_mut(&address) {
                known.remote_addresses.extend(node.remote_addresses);
                known.topics.extend(node.topics);
            } else {
                by_address.insert(address, node);
            }
        }
        let mut nodes: Vec<_> = by_address.into_values().collect();
        let newest = nodes.iter().map(Self::version).max();
        for node in &mut nodes {
            node.topics.sort_unstable();
            node.topics.dedup_by(|a, b| a.topic == b.topic);
            node.out_of_date = Some(node.version()) < newest;
        }
        nodes.sort_by(|a, b| a.identity.hostname.cmp(&b.identity.hostname));
        nodes
    }
}
