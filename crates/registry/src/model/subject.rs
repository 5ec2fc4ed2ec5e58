use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Address, Dot, Family, Item, Profile};
use crate::delivery::{Feed, Subscription};
use crate::{Name, Tick};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    /// `heard` is when its client last published it or beat for it.
    Live { heard: Tick },
    /// Its client was cut off by the server's own doing, and has until then to come back.
    Provisional { until: Tick },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Record<I> {
    pub item: Arc<I>,
    pub owner: Arc<Profile>,
    pub dot: Dot,
    pub standing: Standing,
}

impl<I> Clone for Record<I> {
    fn clone(&self) -> Self {
        Self { item: Arc::clone(&self.item), owner: Arc::clone(&self.owner), ..*self }
    }
}

impl<I> Record<I> {
    pub fn is_provisional(&self) -> bool {
        matches!(self.standing, Standing::Provisional { .. })
    }

    pub fn is_owned_by(&self, owner: &Arc<Profile>) -> bool {
        Arc::ptr_eq(&self.owner, owner)
    }
}

/// One service or topic: its records, its subscribers and its family's state.
pub struct Subject<F: Family> {
    pub state: F::State,
    pub(super) name: Name,
    /// In the order of their items.
    pub(super) records: Vec<Record<F::Item>>,
    pub(super) version: u64,
    /// The sum of the items' [`Item::push_bytes`].
    pub(super) push_bytes: usize,
    pub(super) feed: Option<Box<Feed>>,
    pub(super) review_at: Tick,
    /// Its entry among the shard's timers. That may be earlier than needed, never later.
    pub(super) armed: Tick,
    pub(super) listed: bool,
}

impl<F: Family> Subject<F> {
    pub(super) fn new(name: Name) -> Self {
        Self {
            state: F::State::default(),
            name,
            records: Vec::new(),
            version: 0,
            push_bytes: 0,
            feed: None,
            review_at: Tick::NEVER,
            armed: Tick::NEVER,
            listed: false,
        }
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Counts the edits that may have changed a view.
    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn records(&self) -> &[Record<F::Item>] {
        &self.records
    }

    /// Where the records at `address` are in [`Subject::records`].
    pub fn places_of(&self, address: &Address) -> Range<usize> {
        let start = self.records.partition_point(|record| record.item.address() < address);
        let count = self.records[start..].iter().take_while(|record| record.item.address() == address).count();
        start..start + count
    }

    pub fn records_at(&self, address: &Address) -> &[Record<F::Item>] {
        &self.records[self.places_of(address)]
    }

    pub fn subscriptions(&self) -> impl Iterator<Item = &Arc<Subscription>> {
        self.feed.iter().flat_map(|feed| feed.subscriptions())
    }

    pub fn subscriber_count(&self) -> usize {
        self.feed.as_ref().map_or(0, |feed| feed.subscriptions().len())
    }

    pub(super) fn is_vacant(&self) -> bool {
        self.records.is_empty() && self.feed.is_none() && !self.listed && F::is_blank(&self.state)
    }
}
