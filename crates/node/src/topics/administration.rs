//! What operators do to the directory. The names that they create are durable, unless ephemeral by name.

use std::sync::Arc;
use std::time::Duration;

use rollcall_access::{Action, Caller, Resource};
use rollcall_registry::journal::SubjectKind;
use rollcall_registry::topics::{LinkError, MAX_CHANNELS_PER_TOPIC, Name};
use rollcall_store::{Key, Record, StoreError, Table, Transaction};
use serde::{Deserialize, Serialize};

use super::{TopicDirectory, TopicError};
use crate::cluster::Question;

/// The key is a topic's name, and for a channel then the channel's.
#[derive(Serialize, Deserialize)]
struct CreatedName;

impl Record for CreatedName {
    const TABLE: Table = Table::new("nsq-names");
}

/// What every node does to its own copy of the directory.
#[derive(Serialize, Deserialize)]
struct Order {
    topic: Name,
    deed: Deed,
    ago: Duration,
}

#[derive(Clone, Serialize, Deserialize)]
enum Deed {
    CreateEphemeral(Option<Name>),
    Delete(Option<Name>),
    Tombstone(String),
}

impl Question for Order {
    const NAME: &'static str = "topic-order";
    /// How many producers were tombstoned.
    type Answer = usize;
}

fn key(topic: &Name, channel: Option<&Name>) -> Key {
    Key::of([topic].into_iter().chain(channel).map(|name| &**name))
}

fn describe(channel: Option<&Name>) -> String {
    channel.map_or("the topic".into(), |channel| format!("channel {channel}"))
}

impl TopicDirectory {
    pub(super) fn follow_store(&self) -> Result<(), StoreError> {
        // The node holds the store, and the store this observer.
        let (node, registry) = (Arc::downgrade(&self.node), Arc::clone(&self.registry));
        self.node.store().follow::<CreatedName>(move |key, row| {
            let mut names = key.parts().into_iter().filter_map(|part| part.parse().ok());
            if let (Some(node), Some(topic)) = (node.upgrade(), names.next()) {
                registry.set_durable(&topic, names.next(), row.is_some(), node.now());
            }
        })
    }

    pub(super) fn obey_orders(&self) {
        let (node, registry) = (Arc::downgrade(&self.node), Arc::clone(&self.registry));
        self.node.cluster().answer(move |Order { topic, deed, ago }| {
            let (node, registry) = (node.upgrade(), Arc::clone(&registry));
            async move {
                let Some(node) = node else { return 0 };
                node.cluster().catch_up().await;
                match deed {
                    Deed::CreateEphemeral(channel) => registry.create_ephemeral(&topic, channel, node.now()),
                    Deed::Delete(channel) => registry.delete(&topic, channel.as_ref(), ago, node.now()),
                    Deed::Tombstone(nsqd) => return registry.tombstone(&topic, &nsqd, ago, node.now()),
                }
                0
            }
        });
    }

    /// Returns whether any producer was tombstoned.
    async fn order(&self, topic: &Name, deed: Deed) -> bool {
        let topic = topic.clone();
        let answers =
            self.node.cluster().tell(move |ago| Order { topic: topic.clone(), deed: deed.clone(), ago }).await;
        answers.answered.iter().any(|(_, count)| *count > 0)
    }

    /// A channel implies its topic.
    pub async fn create(&self, caller: &Caller, topic: &Name, channel: Option<&Name>) -> Result<(), TopicError> {
        caller.require(Action::Write, Resource::Topic(topic))?;
        if let (Some(channel), Some(view)) = (channel, self.registry.view(topic))
            && view.channels.len() >= MAX_CHANNELS_PER_TOPIC
            && !view.channels.contains(channel)
        {
            return Err(LinkError::TooManyChannels.into());
        }
        let wanted = [None].into_iter().chain(channel.map(Some));
        let (ephemeral, lasting): (Vec<_>, Vec<_>) = wanted.partition(|name| name.unwrap_or(topic).is_ephemeral());
        if !lasting.is_empty() {
            let save = |transaction: Transaction, name| transaction.save(&key(topic, name), &CreatedName);
            self.commit(lasting.into_iter().fold(Transaction::new(), save)).await?;
        }
        for name in ephemeral {
            self.order(topic, Deed::CreateEphemeral(name.cloned())).await;
        }
        self.audit(caller, topic, format!("created {} in the directory", describe(channel)));
        Ok(())
    }

    /// A topic takes its channels with it. The nsqd nodes are not told.
    pub async fn delete(&self, caller: &Caller, topic: &Name, channel: Option<&Name>) -> Result<(), TopicError> {
        caller.require(Action::Write, Resource::Topic(topic))?;
        self.node.cluster().catch_up().await;
        self.node.store().catch_up().await?;
        match (self.registry.view(topic), channel) {
            (None, None) => return Ok(()),
            (view, Some(channel)) if !view.as_ref().is_some_and(|view| view.channels.contains(channel)) => {
                return Err(TopicError::UnknownChannel);
            }
            _ => {}
        }
        // A channel that is created meanwhile must not be left behind without its topic.
        loop {
            let mut stored = self.registry.durable_names(topic);
            stored.retain(|name| channel.is_none() || name.as_ref() == channel);
            if stored.is_empty() {
                break;
            }
            let keys = stored.iter().map(|name| key(topic, name.as_ref()));
            self.commit(keys.fold(Transaction::new(), |all, key| all.delete(CreatedName::TABLE, key))).await?;
        }
        self.order(topic, Deed::Delete(channel.cloned())).await;
        self.audit(caller, topic, format!("deleted {} from the directory", describe(channel)));
        Ok(())
    }

    /// `node` is an nsqd's HTTP address. If no producer of the topic has it, nothing happens.
    pub async fn tombstone(&self, caller: &Caller, topic: &Name, node: &str) -> Result<(), TopicError> {
        caller.require(Action::Write, Resource::Topic(topic))?;
        if self.order(topic, Deed::Tombstone(node.into())).await {
            self.audit(caller, topic, format!("tombstoned {node:.300}"));
        }
        Ok(())
    }

    pub fn audit(&self, caller: &Caller, topic: &Name, what: String) {
        self.node.audit(caller, SubjectKind::Topic, topic.shared(), what);
    }

    /// The transaction has no conditions, so it cannot conflict.
    async fn commit(&self, transaction: Transaction) -> Result<(), StoreError> {
        self.node.store().commit(transaction).await.map(drop)
    }
}
