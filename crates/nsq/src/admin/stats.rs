//! The statistics of topics, channels and clients: read from nsqd's `/stats`, written as nsqadmin writes them.
//!
//! Every field is optional on the way in, since they have come and gone over nsqd's releases.

use std::sync::Arc;

use compact_str::CompactString;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::latency::Latency;

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct TopicStats {
    /// An nsqd's HTTP address, or `*` for a sum over `nodes`.
    #[serde(skip_deserializing)]
    pub node: CompactString,
    #[serde(skip_deserializing)]
    pub hostname: CompactString,
    pub topic_name: CompactString,
    pub depth: i64,
    pub memory_depth: i64,
    pub backend_depth: i64,
    pub message_count: i64,
    #[serde(skip_deserializing, serialize_with = "null_if_empty")]
    pub nodes: Vec<TopicStats>,
    pub channels: Option<Vec<Arc<ChannelStats>>>,
    pub paused: bool,
    pub e2e_processing_latency: Latency,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct ChannelStats {
    /// An nsqd's HTTP address, or `*` for a sum over `nodes`.
    #[serde(skip_deserializing)]
    pub node: CompactString,
    #[serde(skip_deserializing)]
    pub hostname: CompactString,
    #[serde(skip_deserializing)]
    pub topic_name: CompactString,
    pub channel_name: CompactString,
    pub depth: i64,
    pub memory_depth: i64,
    pub backend_depth: i64,
    pub in_flight_count: i64,
    pub deferred_count: i64,
    pub requeue_count: i64,
    pub timeout_count: i64,
    pub message_count: i64,
    #[serde(skip_serializing_if = "is_zero")]
    pub delivery_msg_count: i64,
    #[serde(skip_serializing_if = "is_zero")]
    pub zone_local_msg_count: i64,
    #[serde(skip_serializing_if = "is_zero")]
    pub region_local_msg_count: i64,
    #[serde(skip_serializing_if = "is_zero")]
    pub global_msg_count: i64,
    pub client_count: i64,
    #[serde(skip_deserializing, serialize_with = "null_if_empty")]
    pub nodes: Vec<Arc<ChannelStats>>,
    /// `None` when they were not asked for.
    pub clients: Option<Vec<Arc<ClientStats>>>,
    pub paused: bool,
    pub e2e_processing_latency: Latency,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct ClientStats {
    #[serde(skip_deserializing)]
    pub node: CompactString,
    pub remote_address: CompactString,
    pub version: CompactString,
    pub client_id: CompactString,
    pub hostname: CompactString,
    pub user_agent: CompactString,
    pub connect_ts: i64,
    /// Nanoseconds since `connect_ts`.
    pub connected: i64,
    pub in_flight_count: i64,
    pub ready_count: i64,
    pub finish_count: i64,
    pub requeue_count: i64,
    pub message_count: i64,
    pub sample_rate: i32,
    pub deflate: bool,
    pub snappy: bool,
    pub authed: bool,
    pub auth_identity: CompactString,
    pub auth_identity_url: CompactString,
    #[serde(skip_serializing_if = "CompactString::is_empty")]
    pub node_topology_region: CompactString,
    #[serde(skip_serializing_if = "CompactString::is_empty")]
    pub node_topology_zone: CompactString,
    #[serde(skip_serializing_if = "CompactString::is_empty")]
    pub topology_region: CompactString,
    #[serde(skip_serializing_if = "CompactString::is_empty")]
    pub topology_zone: CompactString,
    pub tls: bool,
    pub tls_cipher_suite: CompactString,
    pub tls_version: CompactString,
    pub tls_negotiated_protocol: CompactString,
    pub tls_negotiated_protocol_is_mutual: bool,
}

impl TopicStats {
    pub fn channels(&self) -> &[Arc<ChannelStats>] {
        self.channels.as_deref().unwrap_or_default()
    }
}

impl ChannelStats {
    pub fn clients(&self) -> &[Arc<ClientStats>] {
        self.clients.as_deref().unwrap_or_default()
    }
}

fn is_zero(count: &i64) -> bool {
    *count == 0
}

/// Go writes a list to which nothing was appended as `null`.
pub(super) fn null_if_empty<T: Serialize, S: Serializer>(list: &[T], serializer: S) -> Result<S::Ok, S::Error> {
    (!list.is_empty()).then_some(list).serialize(serializer)
}

pub(super) fn empty_if_null<'de, T: Deserialize<'de>, D: Deserializer<'de>>(list: D) -> Result<Vec<T>, D::Error> {
    Option::deserialize(list).map(Option::unwrap_or_default)
}
