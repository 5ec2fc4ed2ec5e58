//! What is read from nsqd nodes.

use std::sync::Arc;
use std::time::SystemTime;

use foldhash::HashSet;
use rollcall_registry::topics::Identity;
use serde::Deserialize;

use super::node::{Node, NodeTopic};
use super::partial::{AdminError, Partial};
use super::stats::{ChannelStats, TopicStats, empty_if_null};
use crate::upstream::{Address, CallError, Upstream, target};

/// The part of a node's statistics that is asked for. Clients are by far the largest.
#[derive(Clone, Copy, Default)]
pub(super) struct Selection<'a> {
    pub(super) topic: Option<&'a str>,
    pub(super) channel: Option<&'a str>,
    pub(super) clients: bool,
}

#[derive(Deserialize)]
struct Stats {
    #[serde(default, deserialize_with = "empty_if_null")]
    topics: Vec<TopicStats>,
}

/// Two connections may advertise one HTTP address, which must still be counted and called once.
pub(super) fn distinct(nodes: &[Node]) -> impl Iterator<Item = &Node> {
    let mut seen = HashSet::default();
    nodes.iter().filter(move |node| seen.insert(&node.reached_at))
}

/// Each node's topics, in the order of `nodes`.
pub(super) async fn statistics(
    upstream: &Arc<Upstream>,
    nodes: &[Node],
    selection: Selection<'_>,
) -> Result<Partial<Vec<TopicStats>>, AdminError> {
    let ask = async |node: &Node| {
        let mut topics = topics(upstream, &node.reached_at, selection).await?;
        topics.iter_mut().for_each(|topic| complete(topic, node));
        Ok(topics)
    };
    let calls: Vec<_> = distinct(nodes).map(|node| (node.name(), ask(node))).collect();
    let answers = Partial::gather(calls).await.or_no_answer_from("nsqd")?;
    Ok(answers.map(|nodes| nodes.into_iter().flatten().collect()))
}

/// What a node that no lookup server lists says of itself, with `topic` alone if one is named.
pub(super) async fn describe(upstream: &Arc<Upstream>, at: &Address, topic: Option<&str>) -> Result<Node, CallError> {
    let selection = Selection { topic, ..Selection::default() };
    let (mut identity, topics) =
        tokio::try_join!(upstream.get::<Identity>(at, "/info"), topics(upstream, at, selection))?;
    let (host, port) = at.host_and_port().ok_or(CallError::BadHost)?;
    if identity.broadcast_address.is_empty() {
        (identity.broadcast_address, identity.http_port) = (host.into(), port);
    }
    if identity.hostname.is_empty() {
        identity.hostname = host.into();
    }
    let topics = topics.into_iter().map(|topic| NodeTopic { topic: topic.topic_name, tombstoned: false });
    // The address that the operator gave is known to work from here; the advertised one may not.
    Ok(Node { reached_at: at.clone(), ..Node::new(identity, topics.collect()) })
}

async fn topics(
    upstream: &Arc<Upstream>,
    at: &Address,
    selection: Selection<'_>,
) -> Result<Vec<TopicStats>, CallError> {
    let Selection { topic, channel, clients } = selection;
    let arguments = [
        ("format", Some("json")),
        ("topic", topic),
        ("channel", channel),
        ("include_clients", (!clients).then_some("false")),
        // Reading its memory statistics stops nsqd for a moment.
        ("include_mem", Some("false")),
    ];
    let Stats { mut topics } = upstream.get(at, &target("/stats", arguments)).await?;
    // Old releases ignore the selection.
    topics.retain(|found| topic.is_none_or(|topic| found.topic_name == topic));
    for found in topics.iter_mut().filter_map(|found| found.channels.as_mut()) {
        found.retain(|found| channel.is_none_or(|channel| found.channel_name == channel));
    }
    Ok(topics)
}

/// Fills in what nsqd leaves to its reader.
fn complete(topic: &mut TopicStats, node: &Node) {
    topic.node = node.name().as_str().into();
    topic.hostname = node.identity.hostname.clone();
    topic.memory_depth = topic.depth.saturating_sub(topic.backend_depth);
    for channel in topic.channels.iter_mut().flatten().map(Arc::make_mut) {
        channel.node = topic.node.clone();
        channel.hostname = topic.hostname.clone();
        channel.topic_name = topic.topic_name.clone();
        channel.memory_depth = channel.depth.saturating_sub(channel.backend_depth);
        let deliveries = [channel.zone_local_msg_count, channel.region_local_msg_count, channel.global_msg_count];
        channel.delivery_msg_count = deliveries.into_iter().fold(0, i64::saturating_add);
        complete_clients(channel, &node.identity);
    }
}

fn complete_clients(channel: &mut ChannelStats, node: &Identity) {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().cast_signed();
    for client in channel.clients.iter_mut().flatten().map(Arc::make_mut) {
        client.node = channel.node.clone();
        client.node_topology_region = node.topology_region.clone();
        client.node_topology_zone = node.topology_zone.clone();
        client.connected = now.saturating_sub(client.connect_ts).saturating_mul(1_000_000_000);
    }
}
