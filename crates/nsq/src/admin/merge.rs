//! Sums over nodes. A sum lists the figures it was made from and leaves them as they were.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::latency::Latency;
use super::stats::{ChannelStats, ClientStats, TopicStats};

/// Adds the named counters of every node into `$total`.
macro_rules! sum {
    ($total:ident, $nodes:ident, $($counter:ident),+) => {
        for node in &$nodes {
            $($total.$counter = $total.$counter.saturating_add(node.$counter);)+
            $total.paused |= node.paused;
        }
    };
}

pub(super) fn topic(name: &str, nodes: Vec<TopicStats>) -> TopicStats {
    let mut by_name: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for part in nodes.iter().flat_map(TopicStats::channels) {
        by_name.entry(&part.channel_name).or_default().push(Arc::clone(part));
    }
    let channels: Vec<_> = by_name.into_values().filter_map(channel).map(Arc::new).collect();
    let mut total = TopicStats {
        node: "*".into(),
        topic_name: name.into(),
        channels: (!channels.is_empty()).then_some(channels),
        e2e_processing_latency: Latency::merged(name, "", nodes.iter().map(|node| &node.e2e_processing_latency)),
        ..TopicStats::default()
    };
    sum!(total, nodes, depth, memory_depth, backend_depth, message_count);
    TopicStats { nodes, ..total }
}

/// `None` when no node has the channel.
pub(super) fn channel(nodes: Vec<Arc<ChannelStats>>) -> Option<ChannelStats> {
    let ChannelStats { topic_name, channel_name, .. } = &**nodes.first()?;
    let mut clients: Vec<_> = nodes.iter().flat_map(|node| node.clients()).cloned().collect();
    clients.sort_by(|a, b| nearest_first(a).cmp(&nearest_first(b)));
    let latencies = nodes.iter().map(|node| &node.e2e_processing_latency);
    let mut total = ChannelStats {
        node: "*".into(),
        topic_name: topic_name.clone(),
        channel_name: channel_name.clone(),
        clients: (!clients.is_empty()).then_some(clients),
        e2e_processing_latency: Latency::merged(topic_name, channel_name, latencies),
        ..ChannelStats::default()
    };
    sum!(total, nodes, depth, memory_depth, backend_depth, in_flight_count, deferred_count, requeue_count);
    sum!(total, nodes, timeout_count, message_count, client_count);
    sum!(total, nodes, delivery_msg_count, zone_local_msg_count, region_local_msg_count, global_msg_count);
    Some(ChannelStats { nodes, ..total })
}

/// By node, then those in its zone, those in its region, and the rest.
fn nearest_first(client: &ClientStats) -> impl Ord {
    let other_region = client.topology_region != client.node_topology_region;
    let other_zone = other_region || client.topology_zone != client.node_topology_zone;
    (&client.node, other_region, other_zone, &client.topology_region, &client.topology_zone, &client.hostname)
}
