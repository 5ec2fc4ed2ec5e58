//! What an operator does to the directory.

use std::time::Duration;

use super::marks::Mark;
use super::state::{Keep, Key};
use super::{Name, Offer, Topics};
use crate::{Edit, Now, Record, Registry};

impl Registry<Topics> {
    /// Follows the durable store, where the topic, or that channel of it, now is or is not.
    pub fn set_durable(&self, topic: &Name, channel: Key, stored: bool, now: Now) {
        self.edit(&topic.0, now, |edit| {
            let names = &mut edit.state_mut().names;
            let before = if stored { names.insert(channel, Keep::Durable) } else { names.remove(&channel) };
            if before != stored.then_some(Keep::Durable) {
                edit.view_changed();
                edit.memo_changed();
            }
        });
    }

    /// The names that are in the durable store for this topic: its own as `None`, and its channels'.
    pub fn durable_names(&self, topic: &str) -> Vec<Key> {
        let durable = |(key, keep): (&Key, &Keep)| (*keep == Keep::Durable).then(|| key.clone());
        self.read(topic, |subject| subject.state.names.iter().filter_map(durable).collect()).unwrap_or_default()
    }

    /// Lists an ephemeral topic, or an ephemeral channel of a topic, until a producer has had it and let it go.
    pub fn create_ephemeral(&self, topic: &Name, channel: Key, now: Now) {
        self.edit(&topic.0, now, |edit| {
            if !is_held(edit, &channel) {
                self.family().remember(edit, channel, 0);
                edit.view_changed();
            }
        });
    }

    /// Takes the topic with all its channels, or one channel, off the lists, apart from what is durable.
    /// `ago` is how long the order took to get here.
    pub fn delete(&self, topic: &Name, channel: Option<&Name>, ago: Duration, now: Now) {
        let lifetime = self.family().lifetimes.tombstone.saturating_sub(ago);
        let mark = Mark::new(now, lifetime);
        self.edit(&topic.0, now, |edit| {
            let (state, records) = edit.parts();
            let doomed = |key: Option<&Name>| channel.is_none() || key == channel;
            state.names.retain(|key, keep| *keep == Keep::Durable || !doomed(key.as_ref()));
            let holds = |record: &&Record<Offer>| channel.is_none_or(|name| record.item.has_channel(name));
            for record in records.iter().filter(holds).filter(|_| !lifetime.is_zero()) {
                let marks = state.mark(record);
                let channels = record.item.channels.iter().filter(|name| doomed(Some(name)));
                marks.withheld_channels.extend(channels.map(|name| (name.clone(), mark)));
                if channel.is_none() {
                    (marks.withheld_topic, marks.tombstone) = (Some(mark), None);
                }
            }
            marks_changed(edit, now.tick + lifetime);
        });
    }

    /// Hides the topic's producers with that HTTP address from its consumers, and says how many there were.
    pub fn tombstone(&self, topic: &Name, node: &str, ago: Duration, now: Now) -> usize {
        let lifetime = self.family().lifetimes.tombstone.saturating_sub(ago);
        self.edit(&topic.0, now, |edit| {
            let (state, records) = edit.parts();
            let matches = records.iter().filter(|record| record.item.producer.identity.has_http_address(node));
            let matches: Vec<_> = matches.filter(|record| !state.is_withheld(record) && !lifetime.is_zero()).collect();
            for record in &matches {
                state.mark(record).tombstone = Some(Mark::new(now, lifetime));
            }
            let count = matches.len();
            if count > 0 {
                marks_changed(edit, now.tick + lifetime);
            }
            count
        })
    }
}

fn is_held(edit: &Edit<'_, Topics>, key: &Key) -> bool {
    edit.records().iter().flat_map(|record| edit.state.held_by(record)).any(|held| held == key.as_ref())
}

fn marks_changed(edit: &mut Edit<'_, Topics>, until: crate::Tick) {
    edit.review_at(until);
    edit.view_changed();
    edit.memo_changed();
}
