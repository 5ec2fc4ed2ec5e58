//! What can be read through the admin API.

use std::collections::BTreeMap;

use compact_str::CompactString;
use futures_util::future::BoxFuture;
use rollcall_access::{Action, Caller, Resource};
use rollcall_registry::topics::Name;
use serde::Serialize;

use super::directory::ChannelsByTopic;
use super::node::Node;
use super::nsqd::{self, Selection};
use super::partial::{AdminError, Partial};
use super::stats::{ChannelStats, TopicStats, null_if_empty};
use super::{Admin, merge};

type View<T> = Result<Partial<T>, AdminError>;

#[derive(Debug, Serialize)]
pub struct NodeStats {
    pub node: String,
    #[serde(serialize_with = "null_if_empty")]
    pub topics: Vec<TopicStats>,
    pub total_messages: i64,
    pub total_clients: usize,
}

/// The messages that one channel has received on one node.
#[derive(Debug, Serialize)]
pub(super) struct MessageCount {
    node: CompactString,
    topic_name: CompactString,
    channel_name: CompactString,
    message_count: i64,
}

fn may_read(caller: &Caller, topic: &str) -> bool {
    caller.may(Action::Read, Resource::Topic(topic))
}

fn may_see(caller: &Caller, node: &Node) -> bool {
    may_read(caller, "*") || node.topics.iter().any(|entry| may_read(caller, &entry.topic))
}

impl Admin {
    pub async fn topics(&self, caller: &Caller) -> View<Vec<CompactString>> {
        let topics = self.directory(caller).topics().await?;
        Ok(topics.map(|topics| topics.into_iter().filter(|topic| may_read(caller, topic)).collect()))
    }

    pub async fn inactive_topics(&self, caller: &Caller) -> View<ChannelsByTopic> {
        let mut topics = self.directory(caller).inactive_topics().await?;
        topics.value.retain(|topic, _| may_read(caller, topic));
        Ok(topics)
    }

    pub async fn topic(&self, caller: &Caller, topic: &Name) -> View<TopicStats> {
        let nodes = self.topic_by_node(caller, topic, None).await?;
        Ok(nodes.map(|nodes| merge::topic(topic, nodes)))
    }

    /// `None` when no node has the channel.
    pub async fn channel(&self, caller: &Caller, topic: &Name, channel: &str) -> View<Option<ChannelStats>> {
        let nodes = self.topic_by_node(caller, topic, Some(channel)).await?;
        Ok(nodes.map(|nodes| merge::channel(nodes.into_iter().filter_map(|node| node.channels).flatten().collect())))
    }

    pub async fn nodes(&self, caller: &Caller) -> View<Vec<Node>> {
        let mut nodes = self.directory(caller).nodes().await?;
        for node in &mut nodes.value {
            node.topics.retain(|entry| may_read(caller, &entry.topic));
        }
        nodes.value.retain(|node| may_see(caller, node));
        Ok(nodes)
    }

    pub async fn node(&self, caller: &Caller, name: &str) -> View<NodeStats> {
        let Partial { value: node, failures } = self.registered(caller, name).await?;
        let selection = Selection { clients: true, ..Selection::default() };
        let mut topics = nsqd::statistics(&self.upstream, &[node], selection).await?.value;
        topics.retain(|topic| may_read(caller, &topic.topic_name));
        let value = NodeStats {
            node: name.into(),
            total_messages: topics.iter().map(|topic| topic.message_count).fold(0, i64::saturating_add),
            total_clients: topics.iter().flat_map(TopicStats::channels).map(|channel| channel.clients().len()).sum(),
            topics,
        };
        Ok(Partial { value, failures })
    }

    /// Each topic on each node, without clients. Boxed, so that the parsing is compiled once, and here for speed.
    pub fn statistics<'a>(&'a self, caller: &'a Caller) -> BoxFuture<'a, View<Vec<TopicStats>>> {
        Box::pin(async move {
            let nodes = self.directory(caller).nodes().await?;
            let mut topics = nsqd::statistics(&self.upstream, &nodes.value, Selection::default()).await?;
            topics.value.retain(|topic| may_read(caller, &topic.topic_name));
            Ok(topics.after(nodes.failures))
        })
    }

    /// By `topic:channel:node`.
    pub(super) async fn message_counts(&self, caller: &Caller) -> View<BTreeMap<String, MessageCount>> {
        let count = |channel: &ChannelStats| {
            let ChannelStats { node, topic_name, channel_name, message_count, .. } = channel.clone();
            (
                format!("{topic_name}:{channel_name}:{node}"),
                MessageCount { node, topic_name, channel_name, message_count },
            )
        };
        let topics = self.statistics(caller).await?;
        Ok(topics.map(|topics| topics.iter().flat_map(TopicStats::channels).map(|channel| count(channel)).collect()))
    }

    /// Only a node that the directory lists is ever called, whatever address a request names.
    pub(super) async fn registered(&self, caller: &Caller, name: &str) -> View<Node> {
        let Partial { value: nodes, mut failures } = self.directory(caller).nodes().await?;
        if let Some(node) = nodes.into_iter().find(|node| node.identity.has_http_address(name) && may_see(caller, node))
        {
            return Ok(Partial { value: node, failures });
        }
        // A fixed node that is down cannot describe itself, but it is not unknown.
        failures.0.retain(|failure| failure.address.as_str() == name);
        Err(if failures.0.is_empty() { AdminError::UnknownNode } else { AdminError::NoAnswer("nsqd", failures) })
    }

    /// Clients are fetched for a channel, and not for a whole topic.
    async fn topic_by_node(&self, caller: &Caller, topic: &Name, channel: Option<&str>) -> View<Vec<TopicStats>> {
        caller.require(Action::Read, Resource::Topic(topic))?;
        let producers = self.directory(caller).producers(topic).await?;
        let selection = Selection { topic: Some(topic), channel, clients: channel.is_some() };
        Ok(nsqd::statistics(&self.upstream, &producers.value, selection).await?.after(producers.failures))
    }
}
