//! Where the admin API learns which nodes and topics there are.

mod outside;
mod own;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use compact_str::CompactString;
use futures_util::{StreamExt, TryStreamExt, stream};
use rollcall_access::Caller;
use rollcall_registry::topics::Name;

use self::outside::Outside;
use self::own::Own;
use super::Admin;
use super::action::Action;
use super::node::Node;
use super::nsqd;
use super::partial::{AdminError, Failures, Partial};
use crate::upstream::{Address, CallError};

const LOOKUPD: &str = "nsqlookupd";
const CHANNEL_LISTS_AT_ONCE: usize = 4;

/// The lookup servers, of which this server may be one, or else a fixed list of nsqd.
pub(super) struct Directory<'a> {
    pub(super) admin: &'a Admin,
    pub(super) caller: &'a Caller,
    pub(super) lookupds: Arc<[Address]>,
}

pub(super) type ChannelsByTopic = BTreeMap<CompactString, BTreeSet<CompactString>>;

impl Directory<'_> {
    pub(super) fn is_fixed(&self) -> bool {
        self.lookupds.is_empty()
    }

    pub(super) async fn topics(&self) -> Result<Partial<BTreeSet<CompactString>>, AdminError> {
        if self.is_fixed() {
            let nodes = self.fixed_nodes(None).await?;
            return Ok(nodes.map(|nodes| nodes.into_iter().flat_map(|node| node.topics).map(|t| t.topic).collect()));
        }
        let lists = self.ask_each(Lookupd::topics).await.or_no_answer_from(LOOKUPD)?;
        Ok(lists.map(|lists| lists.into_iter().flatten().collect()))
    }

    pub(super) async fn nodes(&self) -> Result<Partial<Vec<Node>>, AdminError> {
        if self.is_fixed() {
            return Ok(self.fixed_nodes(None).await?.map(Node::merged));
        }
        let lists = self.ask_each(Lookupd::nodes).await.or_no_answer_from(LOOKUPD)?;
        Ok(lists.map(|lists| Node::merged(lists.into_iter().flatten())))
    }

    /// The nodes that consumers are sent to for `topic`.
    pub(super) async fn producers(&self, topic: &Name) -> Result<Partial<Vec<Node>>, AdminError> {
        if self.is_fixed() {
            let mut nodes = self.fixed_nodes(Some(topic)).await?;
            nodes.value.retain(|node| !node.topics.is_empty());
            if nodes.value.is_empty() && nodes.failures.0.is_empty() {
                return Err(AdminError::UnknownTopic(topic.to_string()));
            }
            return Ok(nodes.map(Node::merged));
        }
        let lists = self.ask_each(|lookupd| lookupd.producers(topic)).await;
        if lists.none_had_it() {
            return Err(self.why_unknown(topic));
        }
        Ok(lists.or_no_answer_from(LOOKUPD)?.map(|lists| Node::merged(lists.into_iter().flatten())))
    }

    /// The topics for which no lookup server offers a producer. Only these are asked about one by one.
    pub(super) async fn inactive_topics(&self) -> Result<Partial<ChannelsByTopic>, AdminError> {
        let mut failures = Failures::default();
        let surveys = self.ask_each(Lookupd::survey).await.or_no_answer_from(LOOKUPD)?.noting(&mut failures);
        let offered = surveys.iter().flat_map(|(_, _, nodes)| nodes).flat_map(|node| &node.topics);
        let active: BTreeSet<_> = offered.filter(|entry| !entry.tombstoned).map(|entry| &entry.topic).collect();
        let mut inactive = ChannelsByTopic::new();
        let mut calls = Vec::new();
        for (lookupd, topics, _) in &surveys {
            let topics: Vec<_> = topics.iter().filter(|topic| !active.contains(topic)).cloned().collect();
            inactive.extend(topics.iter().map(|topic| (topic.clone(), BTreeSet::new())));
            calls.push((lookupd.address().clone(), lookupd.channels_of(topics)));
        }
        for (topic, channels) in Partial::gather(calls).await.noting(&mut failures).into_iter().flatten() {
            inactive.entry(topic).or_default().extend(channels);
        }
        Ok(Partial { value: inactive, failures })
    }

    /// Does the lookup servers' part of a create, delete or tombstone.
    pub(super) async fn apply(&self, action: &Action) -> Partial<Vec<()>> {
        self.ask_each(|lookupd| lookupd.apply(action)).await
    }

    fn why_unknown(&self, topic: &Name) -> AdminError {
        let nodes = self.own(&self.admin.own_address).unlisted_holders(topic).join(", ");
        let topic = topic.to_string();
        if nodes.is_empty() { AdminError::UnknownTopic(topic) } else { AdminError::Unlisted { topic, nodes } }
    }

    async fn fixed_nodes(&self, topic: Option<&str>) -> Result<Partial<Vec<Node>>, AdminError> {
        let Admin { upstream, settings, .. } = self.admin;
        let describe = |at| (Address::clone(at), nsqd::describe(upstream, at, topic));
        let calls: Vec<_> = settings.nsqd_addresses.iter().map(describe).collect();
        Partial::gather(calls).await.or_no_answer_from("nsqd")
    }

    fn own<'a>(&'a self, address: &'a Address) -> Own<'a> {
        Own { address, topics: &self.admin.topics, caller: self.caller }
    }

    async fn ask_each<'a, T, F>(&'a self, ask: impl Fn(Lookupd<'a>) -> F) -> Partial<Vec<T>>
    where
        F: Future<Output = Result<T, CallError>>,
    {
        let lookupd = |address| match address == &self.admin.own_address {
            true => Lookupd::Own(self.own(address)),
            false => Lookupd::Outside(Outside { address, upstream: &self.admin.upstream }),
        };
        let calls: Vec<_> = self.lookupds.iter().map(|address| (address.clone(), ask(lookupd(address)))).collect();
        Partial::gather(calls).await
    }
}

#[derive(Clone, Copy)]
enum Lookupd<'a> {
    Own(Own<'a>),
    Outside(Outside<'a>),
}

impl<'a> Lookupd<'a> {
    fn address(self) -> &'a Address {
        let (Self::Own(Own { address, .. }) | Self::Outside(Outside { address, .. })) = self;
        address
    }

    async fn topics(self) -> Result<Vec<CompactString>, CallError> {
        match self {
            Self::Own(own) => Ok(own.topics()),
            Self::Outside(outside) => outside.topics().await,
        }
    }

    async fn nodes(self) -> Result<Vec<Node>, CallError> {
        match self {
            Self::Own(own) => Ok(own.nodes()),
            Self::Outside(outside) => outside.nodes().await,
        }
    }

    async fn producers(self, topic: &Name) -> Result<Vec<Node>, CallError> {
        match self {
            Self::Own(own) => own.producers(topic),
            Self::Outside(outside) => outside.producers(topic).await,
        }
    }

    async fn channels(self, topic: CompactString) -> Result<(CompactString, Vec<CompactString>), CallError> {
        let channels = match self {
            Self::Own(own) => own.channels(&topic),
            Self::Outside(outside) => outside.channels(&topic).await?,
        };
        Ok((topic, channels))
    }

    async fn apply(self, action: &Action) -> Result<(), CallError> {
        match self {
            Self::Own(own) => own.apply(action).await,
            Self::Outside(outside) => outside.apply(action).await,
        }
    }

    async fn survey(self) -> Result<(Self, Vec<CompactString>, Vec<Node>), CallError> {
        let (topics, nodes) = tokio::try_join!(self.topics(), self.nodes())?;
        Ok((self, topics, nodes))
    }

    async fn channels_of(
        self,
        topics: Vec<CompactString>,
    ) -> Result<Vec<(CompactString, Vec<CompactString>)>, CallError> {
        stream::iter(topics).map(|topic| self.channels(topic)).buffered(CHANNEL_LISTS_AT_ONCE).try_collect().await
    }
}
