use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::pacer::Pacer;
use super::round::{Occasion, Round};
use super::{Subscription, SubscriptionId};
use crate::{Now, Tick};

/// The subscriptions to one subject.
///
/// For paced delivery call [`Feed::changed`], and [`Feed::start_round`] once [`Feed::due`]. Notices that are too small to
/// need pacing can start a round straight away.
#[derive(Debug, Default)]
pub struct Feed {
    subscriptions: HashMap<SubscriptionId, Arc<Subscription>>,
    pacer: Pacer,
}

impl Feed {
    pub fn add(&mut self, subscription: Arc<Subscription>) {
        self.subscriptions.insert(subscription.id(), subscription);
    }

    pub fn remove(&mut self, id: SubscriptionId) {
        self.subscriptions.remove(&id);
        // Each round visits the whole table, so it must not stay as large as the crowd once was.
        if self.subscriptions.len() < self.subscriptions.capacity() / 8 {
            self.subscriptions.shrink_to(2 * self.subscriptions.len());
        }
    }

    pub fn get(&self, id: SubscriptionId) -> Option<&Arc<Subscription>> {
        self.subscriptions.get(&id)
    }

    pub fn is_empty(&self) -> bool {
        self.subscriptions.is_empty()
    }

    pub fn subscriptions(&self) -> impl ExactSizeIterator<Item = &Arc<Subscription>> {
        self.subscriptions.values()
    }

    pub fn changed(&mut self, now: Tick) {
        self.pacer.changed(now);
    }

    pub fn due(&self, least_wait: Duration) -> Tick {
        self.pacer.due(least_wait)
    }

    /// Marks every subscription stale. `bytes` is about the size of one push.
    pub fn start_round(&mut self, occasion: Occasion<'_>, bytes: usize, now: Now) {
        let changed = self.pacer.round_started(self.subscriptions.len(), bytes, now.tick);
        let round = Arc::new(Round::new(occasion, changed, now));
        for subscription in self.subscriptions.values() {
            subscription.mark(Some(&round));
        }
    }
}
