//! What is kept for a topic beside its producers' records.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::marks::Marks;
use super::{Name, Offer, TopicView};
use crate::{Item, Record, Tick};

/// A channel's name, or `None` for the topic's own.
pub(super) type Key = Option<Name>;

/// Why a name is listed even when no producer holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Keep {
    /// An operator created it, and it is in the durable store.
    Durable,
    /// It was seen once, and has been without a producer at this many sweeps in a row.
    Remembered { idle_sweeps: u8 },
}

#[derive(Default)]
pub struct TopicState {
    pub(super) names: BTreeMap<Key, Keep>,
    /// By the id of the record's owner.
    pub(super) marks: BTreeMap<Arc<str>, Marks>,
    pub(super) next_sweep: Option<Tick>,
    pub(super) view: OnceCell<Arc<TopicView>>,
    /// Set by an edit that adds or removes one channel of a record, and has seen to that name itself.
    pub(super) only_channels_changed: bool,
}

/// The part of a topic's state that a checkpoint keeps.
#[derive(Serialize, Deserialize)]
pub struct TopicMemo {
    pub(super) remembered: Vec<(Key, u8)>,
    pub(super) marks: BTreeMap<Arc<str>, Marks>,
}

impl TopicState {
    pub(super) fn marks_of(&self, record: &Record<Offer>) -> Option<&Marks> {
        self.marks.get(&record.owner.id)
    }

    pub(super) fn mark(&mut self, record: &Record<Offer>) -> &mut Marks {
        let blank = || Marks { address: record.item.producer.address.clone(), ..Marks::default() };
        self.marks.entry(Arc::clone(&record.owner.id)).or_insert_with(blank)
    }

    pub(super) fn is_withheld(&self, record: &Record<Offer>) -> bool {
        self.marks_of(record).is_some_and(|marks| marks.withheld_topic.is_some())
    }

    pub(super) fn tombstoned_at_epoch_ms(&self, record: &Record<Offer>) -> Option<u64> {
        Some(self.marks_of(record)?.tombstone?.since_epoch_ms)
    }

    /// The record's channels, less those that are withheld.
    pub(super) fn channels_of<'a>(&'a self, record: &'a Record<Offer>) -> impl Iterator<Item = &'a Name> {
        let marks = self.marks_of(record);
        let shown = move |channel: &&Name| {
            marks.is_none_or(|marks| marks.withheld_topic.is_none() && !marks.withheld_channels.contains_key(*channel))
        };
        record.item.channels.iter().filter(shown)
    }

    /// The names that the record keeps listed: the topic's own and its channels'.
    pub(super) fn held_by<'a>(&'a self, record: &'a Record<Offer>) -> impl Iterator<Item = Option<&'a Name>> {
        (!self.is_withheld(record)).then_some(None).into_iter().chain(self.channels_of(record).map(Some))
    }

    /// An nsqd that is linked to several nodes has a record from each. These are the records of one node for each
    /// address, the same on all nodes. An operator's mark counts also if a newer link has none.
    pub(super) fn once<'a>(&'a self, records: &'a [Record<Offer>]) -> impl Iterator<Item = &'a Record<Offer>> {
        records.chunk_by(|a, b| a.item.address() == b.item.address()).flat_map(|run| {
            let is_marked = |record| self.is_withheld(record) || self.tombstoned_at_epoch_ms(record).is_some();
            let best = run.iter().min_by_key(|record| {
                (record.item.inactive, !is_marked(record), record.is_provisional(), record.owner.origin)
            });
            // Two open links to one node are both listed, as by nsqlookupd.
            let is_beside = |best: &Record<Offer>, record: &Record<Offer>| {
                best.dot.run == record.dot.run && !best.is_provisional() && !record.is_provisional()
            };
            run.iter().filter(move |record| best.is_some_and(|best| best.dot == record.dot || is_beside(best, record)))
        })
    }

    pub(super) fn memo(&self) -> Option<TopicMemo> {
        let remembered = |(key, keep): (&Key, &Keep)| match *keep {
            Keep::Durable => None,
            Keep::Remembered { idle_sweeps } => Some((key.clone(), idle_sweeps)),
        };
        let memo =
            TopicMemo { remembered: self.names.iter().filter_map(remembered).collect(), marks: self.marks.clone() };
        (!memo.remembered.is_empty() || !memo.marks.is_empty()).then_some(memo)
    }
}
