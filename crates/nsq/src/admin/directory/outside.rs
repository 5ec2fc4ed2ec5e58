//! A lookup server other than this one, called over HTTP.

use std::sync::Arc;

use compact_str::CompactString;
use rollcall_registry::topics::Identity;
use serde::Deserialize;

use crate::admin::action::Action;
use crate::admin::node::{Node, NodeTopic};
use crate::admin::stats::empty_if_null;
use crate::upstream::{Address, CallError, Upstream, target};

#[derive(Clone, Copy)]
pub(super) struct Outside<'a> {
    pub(super) address: &'a Address,
    pub(super) upstream: &'a Arc<Upstream>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    #[serde(deserialize_with = "empty_if_null")]
    topics: Vec<CompactString>,
    #[serde(deserialize_with = "empty_if_null")]
    channels: Vec<CompactString>,
    #[serde(deserialize_with = "empty_if_null")]
    producers: Vec<Producer>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Producer {
    remote_address: CompactString,
    #[serde(flatten)]
    identity: Identity,
    #[serde(deserialize_with = "empty_if_null")]
    topics: Vec<CompactString>,
    #[serde(deserialize_with = "empty_if_null")]
    tombstones: Vec<bool>,
}

impl Outside<'_> {
    pub(super) async fn topics(&self) -> Result<Vec<CompactString>, CallError> {
        Ok(self.get("/topics").await?.topics)
    }

    pub(super) async fn channels(&self, topic: &str) -> Result<Vec<CompactString>, CallError> {
        Ok(self.get(&target("/channels", [("topic", Some(topic))])).await?.channels)
    }

    pub(super) async fn nodes(&self) -> Result<Vec<Node>, CallError> {
        self.producers_at("/nodes").await
    }

    pub(super) async fn producers(&self, topic: &str) -> Result<Vec<Node>, CallError> {
        self.producers_at(&target("/lookup", [("topic", Some(topic))])).await
    }

    pub(super) async fn apply(&self, action: &Action) -> Result<(), CallError> {
        self.upstream.post(self.address, &action.on_lookupd()).await
    }

    async fn producers_at(&self, target: &str) -> Result<Vec<Node>, CallError> {
        let node = |Producer { remote_address, identity, topics, tombstones }| {
            let marks = tombstones.into_iter().chain(std::iter::repeat(false));
            let topics = topics.into_iter().zip(marks).map(|(topic, tombstoned)| NodeTopic { topic, tombstoned });
            Node::new(identity, topics.collect()).connected(self.address, remote_address)
        };
        Ok(self.get(target).await?.producers.into_iter().map(node).collect())
    }

    async fn get(&self, target: &str) -> Result<Reply, CallError> {
        self.upstream.get(self.address, target).await
    }
}
