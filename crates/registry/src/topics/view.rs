//! What consumers and operators see. A view is built once for each change and shared, and so are its encodings.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use foldhash::HashMap;

use super::{Name, Producer, ROSTER, Topics};
use crate::{Family, Item, Now, Registry, Standing, Subject};

/// A place for a front to keep what it made of a view.
pub type Encoding = OnceLock<Bytes>;

#[derive(Debug, Default)]
pub struct TopicView {
    /// False when only channel names are left, as after the last producer of an ephemeral topic.
    pub listed: bool,
    /// Sorted.
    pub channels: Vec<Name>,
    /// Where consumers are sent, in the order of their addresses.
    pub producers: Vec<Arc<Producer>>,
    pub encoded: Encoding,
    pub encoded_channels: Encoding,
}

/// Every topic, and every producer that is not inactive.
#[derive(Debug, Default)]
pub struct Overview {
    /// Sorted.
    pub topics: Vec<Name>,
    pub nodes: Vec<NodeView>,
    pub encoded_topics: Encoding,
    pub encoded_nodes: Encoding,
}

#[derive(Clone, Debug)]
pub struct NodeView {
    pub producer: Arc<Producer>,
    /// Sorted.
    topics: Vec<(Name, Listing)>,
}

impl NodeView {
    pub fn listed(&self) -> impl Iterator<Item = (&Name, Listing)> {
        self.topics.iter().filter(|(_, how)| *how != Listing::Withheld).map(|(topic, how)| (topic, *how))
    }

    pub fn withheld(&self) -> impl Iterator<Item = &Name> {
        self.topics.iter().filter(|(_, how)| *how == Listing::Withheld).map(|(topic, _)| topic)
    }
}

/// How a producer's topic is shown to consumers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Listing {
    Offered,
    Tombstoned,
    /// Deleted from the directory, while the producer has not unregistered it.
    Withheld,
}

/// One producer under one name, whether it is shown to consumers or not.
#[derive(Debug)]
pub struct Registration {
    /// `None` for the producer's mere presence.
    pub topic: Option<Name>,
    pub channels: Vec<Name>,
    pub producer: Arc<Producer>,
    pub last_ping_epoch_ms: u64,
    pub tombstoned_at_epoch_ms: Option<u64>,
}

impl Overview {
    /// What is left for a caller who may see only some topics: those, and the nodes that have one.
    pub fn filtered(&self, visible: impl Fn(&Name) -> bool) -> Self {
        let mut nodes = self.nodes.clone();
        nodes.iter_mut().for_each(|node| node.topics.retain(|(topic, _)| visible(topic)));
        nodes.retain(|node| !node.topics.is_empty());
        Self { topics: self.topics.iter().filter(|topic| visible(topic)).cloned().collect(), nodes, ..Self::default() }
    }
}

impl Registry<Topics> {
    pub fn view(&self, topic: &str) -> Option<Arc<TopicView>> {
        let cached = |subject: &Subject<Topics>| Arc::clone(subject.state.view.get_or_init(|| view_of(subject).into()));
        (topic != ROSTER).then(|| self.read(topic, cached)).flatten()
    }

    /// The topics of `overview` as one: each producer once, and a channel's name once for each topic that has it.
    pub fn joint_view(&self, overview: &Overview) -> TopicView {
        let views = overview.topics.iter().filter_map(|topic| self.view(topic));
        let mut channels: Vec<_> = views.flat_map(|view| view.channels.clone()).collect();
        channels.sort_unstable();
        let offering = overview.nodes.iter().filter(|node| node.listed().any(|(_, how)| how == Listing::Offered));
        let producers = offering.map(|node| Arc::clone(&node.producer)).collect();
        TopicView { listed: !overview.topics.is_empty(), channels, producers, ..TopicView::default() }
    }

    /// Channels that come and go, and PINGs, leave it as it is.
    pub fn overview(&self) -> Arc<Overview> {
        let mut cached = self.family().overview.lock();
        let generation = self.family().generation.load(SeqCst);
        cached.take_if(|(built_at, _)| *built_at != generation);
        Arc::clone(&cached.get_or_insert_with(|| (generation, Arc::new(self.survey()))).1)
    }

    /// Everything that is registered, less what is withheld. Holds one shard's lock at a time.
    pub fn registrations(&self, now: Now) -> Vec<Registration> {
        let mut last_pings = HashMap::default();
        self.read(ROSTER, |roster| {
            for record in roster.records() {
                if let Standing::Live { heard } = record.standing {
                    let ago = u64::try_from((now.tick - heard).as_millis()).unwrap_or(u64::MAX);
                    last_pings.insert(Arc::clone(&record.owner.id), now.epoch_ms.saturating_sub(ago));
                }
            }
        });
        let mut all = Vec::new();
        self.for_each(|subject| {
            let (state, name) = (&subject.state, subject.name());
            all.extend(state.once(subject.records()).filter(|record| !state.is_withheld(record)).map(|record| {
                Registration {
                    topic: (&**name != ROSTER).then(|| Name(Arc::clone(name))),
                    channels: state.channels_of(record).cloned().collect(),
                    producer: Arc::clone(&record.item.producer),
                    last_ping_epoch_ms: last_pings
                        .get(&record.owner.id)
                        .copied()
                        .unwrap_or(record.owner.since_epoch_ms),
                    tombstoned_at_epoch_ms: state.tombstoned_at_epoch_ms(record),
                }
            }));
        });
        all
    }

    fn survey(&self) -> Overview {
        let mut overview = Overview::default();
        let roster: Vec<_> = self.read(ROSTER, |it| it.state.once(it.records()).cloned().collect()).unwrap_or_default();
        let (mut by_owner, mut by_address) = (HashMap::default(), HashMap::default());
        for record in roster.iter().filter(|record| !record.item.inactive) {
            by_owner.insert(&*record.owner.id, overview.nodes.len());
            by_address.insert(record.item.address(), (overview.nodes.len(), record.owner.origin));
            overview.nodes.push(NodeView { producer: Arc::clone(&record.item.producer), topics: Vec::new() });
        }
        self.for_each(|subject| {
            let (state, topic) = (&subject.state, Name(Arc::clone(subject.name())));
            if &*topic == ROSTER {
                return;
            }
            for record in state.once(subject.records()) {
                // An nsqd that is back keeps the topics of its former connection while it registers them again.
                // So does one whose link to another node stands for it on the roster.
                let successor = || {
                    let (node, origin) = by_address.get(record.item.address())?;
                    (record.is_provisional() || *origin != record.owner.origin).then_some(node)
                };
                let Some(&node) = by_owner.get(&*record.owner.id).or_else(successor) else { continue };
                let listing = match state.tombstoned_at_epoch_ms(record) {
                    _ if state.is_withheld(record) => Listing::Withheld,
                    Some(_) => Listing::Tombstoned,
                    None => Listing::Offered,
                };
                overview.nodes[node].topics.push((topic.clone(), listing));
            }
            overview.topics.extend(Topics::is_listed(subject).then_some(topic));
        });
        overview.topics.sort_unstable();
        for node in &mut overview.nodes {
            node.topics.sort_unstable();
            node.topics.dedup_by(|a, b| a.0 == b.0);
        }
        overview
    }
}

fn view_of(subject: &Subject<Topics>) -> TopicView {
    let (state, records) = (&subject.state, subject.records());
    let held = records.iter().flat_map(|record| state.channels_of(record));
    let mut channels: Vec<_> = state.names.keys().flatten().chain(held).collect();
    channels.sort();
    channels.dedup();
    let offered = state.once(records).filter(|record| {
        !record.item.inactive && !state.is_withheld(record) && state.tombstoned_at_epoch_ms(record).is_none()
    });
    TopicView {
        listed: Topics::is_listed(subject),
        channels: channels.into_iter().cloned().collect(),
        producers: offered.map(|record| Arc::clone(&record.item.producer)).collect(),
        ..TopicView::default()
    }
}
