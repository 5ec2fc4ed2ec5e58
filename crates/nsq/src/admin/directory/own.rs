//! This server's own registry, asked in the terms of a lookup server.

use compact_str::CompactString;
use http::StatusCode;
use rollcall_access::Caller;
use rollcall_node::topics::{TopicDirectory, TopicError};
use rollcall_registry::topics::{Listing, Name, NodeView, Producer};

use crate::admin::action::{Action, Verb};
use crate::admin::node::{Node, NodeTopic};
use crate::upstream::{Address, CallError};

#[derive(Clone, Copy)]
pub(super) struct Own<'a> {
    pub(super) address: &'a Address,
    pub(super) topics: &'a TopicDirectory,
    pub(super) caller: &'a Caller,
}

impl Own<'_> {
    pub(super) fn topics(self) -> Vec<CompactString> {
        texts(&self.topics.overview(self.caller).topics)
    }

    pub(super) fn channels(self, topic: &str) -> Vec<CompactString> {
        self.topics.view(self.caller, topic).ok().flatten().map(|view| texts(&view.channels)).unwrap_or_default()
    }

    pub(super) fn nodes(self) -> Vec<Node> {
        let entry =
            |(topic, how): (&Name, _)| NodeTopic { topic: (**topic).into(), tombstoned: how == Listing::Tombstoned };
        let node = |view: &NodeView| Node {
            unlisted_topics: texts(view.withheld()),
            ..self.node(&view.producer, view.listed().map(entry).collect())
        };
        self.topics.overview(self.caller).nodes.iter().map(node).collect()
    }

    pub(super) fn producers(self, topic: &str) -> Result<Vec<Node>, CallError> {
        let view = self.topics.view(self.caller, topic).map_err(|denied| CallError::Declined(denied.to_string()))?;
        let view = view.filter(|view| view.listed).ok_or_else(|| not_found("TOPIC_NOT_FOUND"))?;
        Ok(view.producers.iter().map(|producer| self.node(producer, Vec::new())).collect())
    }

    /// The nodes that still have a topic that was deleted from the directory.
    pub(super) fn unlisted_holders(self, topic: &Name) -> Vec<String> {
        let overview = self.topics.overview(self.caller);
        let holders = overview.nodes.iter().filter(|node| node.withheld().any(|withheld| withheld == topic));
        holders.map(|node| self.node(&node.producer, Vec::new()).name().to_string()).collect()
    }

    pub(super) async fn apply(self, action: &Action) -> Result<(), CallError> {
        let (topic, channel) = (&action.topic, action.channel.as_ref());
        let outcome = match &action.verb {
            Verb::Create => self.topics.create(self.caller, topic, channel).await,
            Verb::Delete => self.topics.delete(self.caller, topic, channel).await,
            Verb::Tombstone(node) => self.topics.tombstone(self.caller, topic, node).await,
            Verb::Pause | Verb::Unpause | Verb::Empty => Ok(()),
        };
        outcome.map_err(|error| match error {
            TopicError::UnknownChannel => not_found("CHANNEL_NOT_FOUND"),
            error => CallError::Declined(error.to_string()),
        })
    }

    fn node(self, producer: &Producer, topics: Vec<NodeTopic>) -> Node {
        Node::new(producer.identity.clone(), topics).connected(self.address, producer.remote_address.clone())
    }
}

fn texts<'a>(names: impl IntoIterator<Item = &'a Name>) -> Vec<CompactString> {
    names.into_iter().map(|name| (**name).into()).collect()
}

fn not_found(code: &str) -> CallError {
    CallError::Refused { status: StatusCode::NOT_FOUND, excerpt: code.into() }
}
