use std::sync::Arc;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::Name;
use crate::{Address, Item};

/// What an nsqd says of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub hostname: CompactString,
    pub broadcast_address: CompactString,
    pub tcp_port: u16,
    pub http_port: u16,
    pub version: CompactString,
    pub topology_zone: CompactString,
    pub topology_region: CompactString,
}

impl Identity {
    /// Whether `node` is its `broadcast_address:http_port`. An IPv6 host may be in brackets or not.
    pub fn has_http_address(&self, node: &str) -> bool {
        let bare = |host: &'_ str| host.trim_matches(['[', ']']).to_owned();
        node.rsplit_once(':').is_some_and(|(host, port)| {
            port.parse() == Ok(self.http_port) && bare(host) == bare(&self.broadcast_address)
        })
    }

    pub(super) fn texts(&self) -> [&str; 5] {
        [&self.hostname, &self.broadcast_address, &self.version, &self.topology_zone, &self.topology_region]
            .map(CompactString::as_str)
    }
}

/// One connection of an nsqd.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Producer {
    /// Where consumers connect.
    pub(super) address: Address,
    pub remote_address: CompactString,
    pub identity: Identity,
}

/// A producer's record under one topic.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Offer {
    pub producer: Arc<Producer>,
    /// It has sent no PING for too long.
    pub inactive: bool,
    /// Sorted.
    pub channels: Vec<Name>,
}

impl Offer {
    pub(super) fn has_channel(&self, channel: &Name) -> bool {
        self.channels.binary_search(channel).is_ok()
    }
}

impl Item for Offer {
    fn address(&self) -> &Address {
        &self.producer.address
    }

    fn push_bytes(&self) -> usize {
        const KEYS_AND_NUMBERS: usize = 160;
        KEYS_AND_NUMBERS + self.producer.identity.texts().map(str::len).iter().sum::<usize>()
    }

    fn is_sound(&self) -> bool {
        self.channels.is_sorted_by(|a, b| a < b)
    }
}
