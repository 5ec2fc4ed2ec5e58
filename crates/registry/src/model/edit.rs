use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;

use super::client::Holdings;
use super::{
    Address, Client, ClientError, ClientKind, Ending, Family, Item, MAX_RECORDS_PER_PUBLICATION,
    MAX_SUBJECTS_PER_CLIENT, Profile, Record, Registry, Standing, Subject,
};
use crate::delivery::{Subscription, SubscriptionId};
use crate::journal::{Actor, Cause, Event};
use crate::{Name, Now, Tick};

/// Reviews are put off to a multiple of this, so that a large subject is scanned at most twenty times a second.
const REVIEW_STEP_MICROS: u64 = 50_000;

pub(super) type Addresses = SmallVec<[Address; 2]>;

/// One subject under its shard's lock. Requests, timers, peers and checkpoints all change records through this.
pub struct Edit<'a, F: Family> {
    pub(super) registry: &'a Registry<F>,
    pub(super) subject: &'a mut Subject<F>,
    pub(super) now: Now,
    pub(super) effects: Effects,
}

/// What has to follow an edit.
#[derive(Default)]
pub(super) struct Effects {
    pub(super) view_changed: bool,
    pub(super) memo_changed: bool,
    /// Where records were added, removed or changed.
    pub(super) addresses: Addresses,
    /// How many of those, from the first, are no news for other nodes.
    pub(super) private: usize,
    /// Addresses that a client registered while provisional records exist.
    pub(super) claimed: Vec<Address>,
}

impl<F: Family> Deref for Edit<'_, F> {
    type Target = Subject<F>;

    fn deref(&self) -> &Subject<F> {
        self.subject
    }
}

impl<'a, F: Family> Edit<'a, F> {
    pub fn now(&self) -> Now {
        self.now
    }

    pub fn registry(&self) -> &'a Registry<F> {
        self.registry
    }

    pub fn state_mut(&mut self) -> &mut F::State {
        &mut self.subject.state
    }

    /// The state and the records at once, for filling a cache.
    pub fn parts(&mut self) -> (&mut F::State, &[Record<F::Item>]) {
        (&mut self.subject.state, &self.subject.records)
    }

    /// Says that the state was changed in a way that views may show.
    pub fn view_changed(&mut self) {
        self.effects.view_changed = true;
    }

    /// Whether this edit has changed a record or a view so far.
    pub fn has_changed(&self) -> bool {
        self.effects.view_changed
    }

    /// Says that the next checkpoint needs a new [`Family::memo`].
    pub fn memo_changed(&mut self) {
        self.effects.memo_changed = true;
    }

    /// Asks for a [`Family::review`] no later than `at`.
    pub fn review_at(&mut self, at: Tick) {
        if at < self.subject.review_at {
            let stepped = at.micros().checked_next_multiple_of(REVIEW_STEP_MICROS);
            self.subject.review_at = stepped.map_or(Tick::NEVER, Tick::from_micros);
        }
    }

    pub fn note(&self, by: Actor, event: Event) {
        self.registry.journal().record(self.now, F::KIND, &self.subject.name, by, event);
    }

    /// Makes `items` the client's whole entry under this subject. Provisional records at their addresses end.
    pub fn publish(
        &mut self,
        client: &Client,
        items: impl IntoIterator<Item: Into<Arc<F::Item>>>,
    ) -> Result<(), ClientError> {
        let mut items: SmallVec<[Arc<F::Item>; 1]> = items.into_iter().map(Into::into).collect();
        if items.len() > MAX_RECORDS_PER_PUBLICATION {
            return Err(ClientError::TooManyRecords);
        }
        items.sort_unstable();
        items.dedup();
        let mut addresses: SmallVec<[_; 1]> = items.iter().map(|item| item.address().clone()).collect();
        addresses.dedup();

        let mut holdings = client.holdings();
        let name = &self.subject.name;
        if holdings.ended {
            return Err(ClientError::Ended);
        }
        let before = if addresses.is_empty() {
            holdings.published.remove(name)
        } else if holdings.published.len() < MAX_SUBJECTS_PER_CLIENT || holdings.published.contains_key(name) {
            holdings.published.insert(Name::clone(name), addresses.clone())
        } else {
            return Err(ClientError::TooManySubjects);
        };
        let before = before.unwrap_or_default();

        let owner = client.profile();
        for address in before.iter().rev() {
            let stays = addresses.binary_search(address).is_ok();
            self.remove_where(address, (!stays).then_some(Cause::Deregistered), |record| {
                record.is_owned_by(owner) && items.binary_search(&record.item).is_err()
            });
        }
        for item in items {
            let event = if before.binary_search(item.address()).is_ok() { Event::Updated } else { Event::Registered };
            if self.registry.provisional.is_in_use(self.now.tick)
                && self.records_at(item.address()).iter().any(Record::is_provisional)
            {
                holdings.returned = Some(self.now.tick);
            }
            self.put(owner, item, event);
        }
        self.retire_if_idle(client, &mut holdings);
        Ok(())
    }

    /// Removes the client's entry under this subject, if it has one.
    pub fn withdraw(&mut self, client: &Client, cause: Cause) -> bool {
        let mut holdings = client.holdings();
        let (addresses, registry) = (holdings.published.remove(&self.subject.name), self.registry);
        let says_goodbye = matches!(cause, Cause::Deregistered | Cause::ClientEnded(Ending::Closed));
        for address in addresses.iter().flatten().rev() {
            self.remove_where(address, Some(cause), |record| record.is_owned_by(client.profile()));
            // It would show again otherwise: the same provider's record from a node that was lost only later.
            if says_goodbye {
                self.remove_where(address, None, |record| record.is_provisional() && !registry.wrote(record));
            }
        }
        self.retire_if_idle(client, &mut holdings);
        addresses.is_some()
    }

    /// Notes a heartbeat for the live record at `place`.
    pub fn renew(&mut self, place: usize) {
        if let Some(Record { standing: Standing::Live { heard }, .. }) = self.subject.records.get_mut(place) {
            *heard = self.now.tick;
        }
    }

    /// Gives the record at `place` another item with the same address. Places at that address may change.
    pub fn revise(&mut self, place: usize, item: F::Item) {
        let record = self.take(place);
        self.insert(Record { item: Arc::new(item), dot: self.registry.next_dot(), ..record });
    }

    /// A client has one subscription to a subject; a second replaces the first.
    pub fn subscribe(&mut self, client: &Client, subscription: &Arc<Subscription>) -> Result<(), ClientError> {
        let mut holdings = client.holdings();
        let name = &self.subject.name;
        if holdings.ended {
            return Err(ClientError::Ended);
        }
        if holdings.subscribed.len() >= MAX_SUBJECTS_PER_CLIENT && !holdings.subscribed.contains_key(name) {
            return Err(ClientError::TooManySubjects);
        }
        let feed = self.subject.feed.get_or_insert_default();
        if let Some(replaced) = holdings.subscribed.insert(Name::clone(name), subscription.id()) {
            feed.remove(replaced);
        }
        feed.add(Arc::clone(subscription));
        self.note(Actor::client(client.profile()), Event::Subscribed);
        Ok(())
    }

    pub fn unsubscribe(&mut self, client: &Client) -> Option<SubscriptionId> {
        let mut holdings = client.holdings();
        let id = holdings.subscribed.remove(&self.subject.name)?;
        self.subject.feed.take_if(|feed| {
            feed.remove(id);
            feed.is_empty()
        });
        self.note(Actor::client(client.profile()), Event::Unsubscribed);
        self.retire_if_idle(client, &mut holdings);
        Some(id)
    }

    pub fn subscription_of(&self, client: &Client) -> Option<&Arc<Subscription>> {
        self.subject.feed.as_ref()?.get(*client.holdings().subscribed.get(&self.subject.name)?)
    }

    /// Whether a heartbeat for the first lease of an address, at `place`, has to publish it anew, and not only [`Edit::renew`] it.
    pub fn needs_new_claim(&self, place: usize) -> bool {
        let record = &self.records()[place];
        let next = self.records().get(place + 1).filter(|next| next.item.address() == record.item.address());
        !self.registry.wrote(record) || self.registry.may_be_given_up(record.dot) || next.is_some()
    }

    /// Ends the claims that other nodes have made for the lease at `address`.
    pub fn end_copied_leases(&mut self, address: &Address) -> bool {
        let registry = self.registry;
        self.remove_where(address, Some(Cause::Deregistered), |record| is_copied_lease(registry, record))
    }

    /// Adds a live record unless the owner has that very one. It replaces the provisional records at its address, and
    /// a lease replaces other nodes' claims too. An equal one is taken over in place, so that no view changes.
    fn put(&mut self, owner: &Arc<Profile>, item: Arc<F::Item>, event: fn(Address) -> Event) {
        let (registry, address) = (self.registry, item.address().clone());
        let (standing, is_lease) = (Standing::Live { heard: self.now.tick }, owner.kind == ClientKind::Lease);
        let yields = |other: &Record<F::Item>| other.is_provisional() || is_lease && is_copied_lease(registry, other);
        let places = self.subject.places_of(&address);
        let neighbours = &mut self.subject.records[places];
        let (any_yields, any_provisional) =
            (neighbours.iter().any(yields), neighbours.iter().any(Record::is_provisional));
        if let Some(own) = neighbours.iter_mut().find(|record| record.is_owned_by(owner) && record.item == item) {
            own.standing = standing;
            if is_lease && (any_yields || registry.may_be_given_up(own.dot)) {
                own.dot = registry.next_dot();
                self.effects.addresses.push(address.clone());
                self.remove_where(&address, None, yields);
            }
            return;
        }
        let record = Record { item, owner: Arc::clone(owner), dot: registry.next_dot(), standing };
        let mut event = Some(if any_provisional {
            Event::Returned
        } else if any_yields {
            Event::Updated
        } else {
            event
        });
        if let Some(twin) = neighbours.iter_mut().find(|other| yields(other) && other.item == record.item) {
            event.take_if(|_| !twin.is_provisional());
            *twin = record;
            self.effects.addresses.push(address.clone());
        } else {
            self.insert(record);
        }
        if any_yields {
            self.remove_where(&address, None, yields);
        }
        if registry.provisional.is_in_use(self.now.tick) {
            self.effects.claimed.push(address.clone());
        }
        event.into_iter().for_each(|event| self.note(Actor::client(owner), event(address.clone())));
    }

    /// Keeps what this edit has done so far from being told to other nodes.
    pub(super) fn keep_private(&mut self) {
        self.effects.private = self.effects.addresses.len();
    }

    /// Frees this node's client of a lease that another node has ended.
    pub(super) fn disown(&self, record: &Record<F::Item>) {
        if self.registry.wrote(record)
            && let Some(client) = self.registry.client(&record.owner.id).filter(|it| record.is_owned_by(it.profile()))
        {
            let mut holdings = client.holdings();
            holdings.published.remove(&self.subject.name);
            self.retire_if_idle(&client, &mut holdings);
        }
    }

    /// With a cause, each removal is journalled.
    pub(super) fn remove_where(
        &mut self,
        address: &Address,
        cause: Option<Cause>,
        doomed: impl Fn(&Record<F::Item>) -> bool,
    ) -> bool {
        let before = self.subject.records.len();
        for place in self.subject.places_of(address).rev() {
            if doomed(&self.subject.records[place]) {
                let record = self.take(place);
                if let Some(cause) = cause {
                    self.note(Actor::Client(record.owner), Event::Removed(address.clone(), cause));
                }
            }
        }
        self.subject.records.len() < before
    }

    pub(super) fn insert(&mut self, record: Record<F::Item>) {
        let place = self.subject.records.partition_point(|other| other.item <= record.item);
        self.subject.push_bytes += record.item.push_bytes();
        self.effects.addresses.push(record.item.address().clone());
        self.effects.view_changed = true;
        let records = &mut self.subject.records;
        // Most subjects are small and seldom grow, so doubling would leave a third of all the room unused.
        if records.len() == records.capacity() {
            records.reserve_exact(1 + records.len() / 2);
        }
        records.insert(place, record);
    }

    fn take(&mut self, place: usize) -> Record<F::Item> {
        let records = &mut self.subject.records;
        let record = records.remove(place);
        if records.len() < records.capacity() / 8 {
            records.shrink_to(2 * records.len());
        }
        self.subject.push_bytes -= record.item.push_bytes();
        self.effects.addresses.push(record.item.address().clone());
        self.effects.view_changed = true;
        record
    }

    /// A client without a connection exists only through what it holds.
    fn retire_if_idle(&self, client: &Client, holdings: &mut Holdings) {
        let idle = holdings.published.is_empty() && holdings.subscribed.is_empty();
        if idle && !holdings.ended && client.profile().kind != ClientKind::Connection {
            holdings.ended = true;
            self.registry.forget(client);
        }
    }
}

fn is_copied_lease<F: Family>(registry: &Registry<F>, record: &Record<F::Item>) -> bool {
    record.owner.kind == ClientKind::Lease && !registry.wrote(record)
}
