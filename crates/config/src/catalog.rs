//! The current configs in memory, and who listens to each. Only the store changes the configs.

use std::collections::BTreeMap;
use std::sync::Arc;

use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use rollcall_node::Node;
use rollcall_registry::Sharded;
use rollcall_registry::delivery::{Feed, NamePattern, NameWatch, NameWatchers, Occasion, Subscription, SubscriptionId};
use rollcall_registry::journal::SubjectKind;
use rollcall_store::{Change, Key, Record, Revision, StoreError};

use crate::{Audience, Config, ConfigKey, Listener, Md5, Reader, Served};

const NOTICE_BYTES: usize = 200;

/// Numbers of configs by namespace, with no entry for none.
pub type Counts = BTreeMap<CompactString, usize>;

/// Is there while the config exists or somebody listens to it.
#[derive(Default)]
struct Slot {
    stored: Option<(Arc<Config>, Revision)>,
    listened: Option<Box<Listened>>,
}

#[derive(Default)]
struct Listened {
    feed: Feed,
    listeners: HashMap<SubscriptionId, Arc<Listener>>,
}

impl Slot {
    fn main(&self) -> Option<Served> {
        Served::pick(&self.stored.as_ref()?.0, |config| config.place_of(&Audience::Main))
    }

    fn md5_for(&self, reader: Reader<'_>) -> Option<Md5> {
        let (config, _) = self.stored.as_ref()?;
        Some(config.versions[config.place_for(reader)?].md5)
    }

    fn listeners(&self) -> impl Iterator<Item = &Arc<Listener>> {
        self.listened.iter().flat_map(|listened| listened.listeners.values())
    }

    fn is_empty(&self) -> bool {
        self.stored.is_none() && self.listened.is_none()
    }
}

#[derive(Default)]
pub(crate) struct Catalog {
    slots: Sharded<HashMap<ConfigKey, Slot>>,
    /// Of main contents.
    counts: Mutex<Counts>,
    pub(crate) watchers: NameWatchers,
}

fn matches(pattern: &NamePattern, key: &ConfigKey) -> bool {
    pattern.matches(key.namespace(), key.group(), key.data_id())
}

impl Catalog {
    pub(crate) fn follow(&self, change: Change<'_>, node: &Node) -> Result<(), StoreError> {
        let key = ConfigKey::from_stored(&Key::from(change.key))
            .map_err(|cause| StoreError::Damaged { what: "the key of a config".into(), reason: cause.to_string() })?;
        let stored = change
            .row
            .map(|row| Config::decode(&row.value).map(|config| (Arc::new(config), row.revision)))
            .transpose()?;
        let version = stored.as_ref().map_or(0, |(config, _)| config.changes);

        let mut slots = self.slots.lock(&key);
        let slot = slots.entry(key.clone()).or_default();
        let existed = slot.main().is_some();
        let before = std::mem::replace(&mut slot.stored, stored);
        let version = version.max(before.map_or(0, |(config, _)| config.changes + 1));

        let concerned =
            slot.listeners().filter(|listener| listener.serve(slot.md5_for(listener.reader()), version)).count();
        if let Some(listened) = slot.listened.as_mut().filter(|_| concerned > 0) {
            let occasion = Occasion { journal: node.journal(), kind: SubjectKind::Config, name: key.full(), version };
            listened.feed.start_round(occasion, NOTICE_BYTES, node.now());
        }
        let exists = slot.main().is_some();
        if exists != existed {
            self.tally(key.namespace(), exists);
            self.watchers.announce(key.full(), exists, |pattern| matches(pattern, &key));
        }
        if slot.is_empty() {
            slots.remove(&key);
        }
        Ok(())
    }

    fn tally(&self, namespace: &str, added: bool) {
        let mut counts = self.counts.lock();
        let count = counts.entry(namespace.into()).or_default();
        *count = if added { *count + 1 } else { *count - 1 };
        if *count == 0 {
            counts.remove(namespace);
        }
    }

    pub(crate) fn counts(&self) -> Counts {
        self.counts.lock().clone()
    }

    pub(crate) fn counts_of(&self, wanted: impl Fn(&ConfigKey) -> bool) -> Counts {
        let mut counts = Counts::new();
        for slots in self.slots.each() {
            for (key, _) in slots.iter().filter(|(key, slot)| slot.main().is_some() && wanted(key)) {
                *counts.entry(key.namespace().into()).or_default() += 1;
            }
        }
        counts
    }

    pub(crate) fn stored(&self, key: &ConfigKey) -> Option<(Arc<Config>, Revision)> {
        self.slots.lock(key).get(key)?.stored.clone()
    }

    pub(crate) fn pick(&self, key: &ConfigKey, choose: impl FnOnce(&Config) -> Option<usize>) -> Option<Served> {
        Served::pick(&self.slots.lock(key).get(key)?.stored.as_ref()?.0, choose)
    }

    /// The main contents of the configs that are `wanted`, by namespace, group and data id.
    pub(crate) fn select(&self, wanted: impl Fn(&ConfigKey, &Config) -> bool) -> Vec<(ConfigKey, Served)> {
        let mut found = Vec::new();
        for slots in self.slots.each() {
            let chosen =
                slots.iter().filter(|(key, slot)| slot.stored.as_ref().is_some_and(|(config, _)| wanted(key, config)));
            found.extend(chosen.filter_map(|(key, slot)| Some((key.clone(), slot.main()?))));
        }
        fn parts(key: &ConfigKey) -> [&str; 3] {
            [key.namespace(), key.group(), key.data_id()]
        }
        found.sort_unstable_by(|(left, _), (right, _)| parts(left).cmp(&parts(right)));
        found
    }

    pub(crate) fn with_ids(&self, ids: &[u64]) -> Vec<(ConfigKey, Served)> {
        let ids: HashSet<_> = ids.iter().collect();
        self.select(|_, config| ids.contains(&config.id))
    }

    pub(crate) fn watch(&self, watch: &Arc<NameWatch>, subscription: &Arc<Subscription>) {
        self.watchers.add(Arc::clone(watch), Arc::clone(subscription));
        for slots in self.slots.each() {
            let matching = slots.iter().filter(|(key, slot)| matches(watch.pattern(), key) && slot.main().is_some());
            matching.for_each(|(key, _)| watch.set(key.full(), true));
        }
        subscription.mark_stale();
    }

    pub(crate) fn add_listener(&self, listener: &Arc<Listener>, subscription: Arc<Subscription>) {
        let mut slots = self.slots.lock(&listener.key);
        let slot = slots.entry(listener.key.clone()).or_default();
        let version = slot.stored.as_ref().map_or(0, |(config, _)| config.changes);
        listener.serve(slot.md5_for(listener.reader()), version);
        let listened = slot.listened.get_or_insert_default();
        listened.listeners.insert(subscription.id(), Arc::clone(listener));
        listened.feed.add(subscription);
    }

    pub(crate) fn remove_listener(&self, key: &ConfigKey, id: SubscriptionId) {
        let mut slots = self.slots.lock(key);
        let Some(slot) = slots.get_mut(key) else { return };
        slot.listened.take_if(|listened| {
            listened.listeners.remove(&id);
            listened.feed.remove(id);
            listened.feed.is_empty()
        });
        if slot.is_empty() {
            slots.remove(key);
        }
    }

    pub(crate) fn listeners_of(&self, key: &ConfigKey) -> Vec<Arc<Listener>> {
        self.slots.lock(key).get(key).into_iter().flat_map(Slot::listeners).cloned().collect()
    }

    pub(crate) fn listeners_at(&self, ip: &str) -> Vec<Arc<Listener>> {
        let mut found = Vec::new();
        for slots in self.slots.each() {
            found.extend(
                slots.values().flat_map(Slot::listeners).filter(|listener| listener.reader().ip == ip).cloned(),
            );
        }
        found
    }
}
