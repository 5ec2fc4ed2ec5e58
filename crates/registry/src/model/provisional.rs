//! Records whose client was cut off by the server's own doing are served for a grace period more.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Address, Client, Edit, Ending, Family, Item, Record, Registry, Standing};
use crate::journal::{Actor, Cause, Event};
use crate::{Name, Now, Sharded, Tick};

/// Addresses get reused. Once a client registers one, what it does not register within this time is not its own.
const AFTER_ADDRESS_IS_CLAIMED: Duration = Duration::from_secs(10);

/// After a start with no checkpoint, a provider that is absent may just not have reconnected yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doubt {
    pub until: Tick,
    /// Whether the server is known to have run before. Otherwise this may be a first start, with nobody to wait for.
    pub ran_before: bool,
}

impl Doubt {
    /// When the doubt ends, unless it has.
    pub fn lasts_until(self, now: Tick) -> Option<Tick> {
        (now < self.until).then_some(self.until)
    }

    /// From when something that is found absent at `found` counts as gone.
    pub fn absent_since(self, found: Tick) -> Tick {
        if self.ran_before { found.max(self.until) } else { found }
    }
}

/// The subjects that may hold a provisional record, by address. An entry may outlast its record.
#[derive(Default)]
pub(super) struct ProvisionalIndex {
    subjects: Sharded<HashMap<Address, SmallVec<[Name; 1]>>>,
    /// When the last provisional record ends; zero while the index is empty.
    horizon: AtomicU64,
}

impl ProvisionalIndex {
    pub(super) fn is_in_use(&self, now: Tick) -> bool {
        now.micros() < self.horizon.load(Relaxed)
    }

    fn add(&self, address: &Address, name: &Name, until: Tick) {
        self.horizon.fetch_max(until.micros(), Relaxed);
        let mut subjects = self.subjects.lock(address);
        let names = subjects.entry(address.clone()).or_default();
        // A copied record comes again and again while a migration runs. Tidying only before the list would grow keeps
        // the cost of each addition low.
        if names.len() == names.capacity() {
            names.sort_unstable();
            names.dedup();
            names.reserve(names.len());
        }
        names.push(Name::clone(name));
    }

    /// Empties the index once it is out of use, and returns when to call again.
    pub(super) fn tidy(&self, now: Tick) -> Tick {
        let horizon = self.horizon.load(Relaxed);
        if horizon > now.micros() {
            return Tick::from_micros(horizon);
        }
        if horizon > 0 && self.horizon.compare_exchange(horizon, 0, Relaxed, Relaxed).is_ok() {
            for mut shard in self.subjects.each() {
                if self.horizon.load(Relaxed) == 0 {
                    *shard = HashMap::default();
                }
            }
        }
        Tick::NEVER
    }
}

impl<F: Family> Registry<F> {
    /// Ends the client of that id if this node holds it, and the provisional records that one has left.
    pub fn evict(&self, id: &str, now: Now) {
        self.client(id).into_iter().for_each(|client| self.end(&client, Ending::Evicted, now));
        let is_left = |record: &Record<F::Item>| record.is_provisional() && *record.owner.id == *id;
        for (name, address) in self.keys_where(is_left) {
            self.edit(&name, now, |edit| {
                edit.remove_where(&address, Some(Cause::ClientEnded(Ending::Evicted)), is_left)
            });
        }
    }

    /// Shortens the life of the provisional records at an address that a client has just registered.
    pub(super) fn claim(&self, address: &Address, now: Now) {
        let names = self.provisional.subjects.lock(address).remove(address);
        for name in names.into_iter().flatten() {
            self.edit(&name, now, |edit| edit.shorten_provisional(address, now.tick + AFTER_ADDRESS_IS_CLAIMED));
        }
    }
}

impl<F: Family> Edit<'_, F> {
    /// Ends the provisional records at `address`, as a deregistration of it does.
    pub fn end_provisional(&mut self, address: &Address) -> bool {
        self.remove_where(address, Some(Cause::Deregistered), Record::is_provisional)
    }

    /// Keeps what this edit published from shortening its addresses' provisional records under other subjects.
    /// A heartbeat speaks only for its own subject, and those for the others may be further apart.
    pub fn claim_nothing(&mut self) {
        self.effects.claimed.clear();
    }

    /// Turns the client's records provisional, except at addresses that it has registered over a new connection.
    pub(super) fn keep_provisionally(&mut self, client: &Client, ending: Ending) {
        let owner = client.profile();
        let until = self.now.tick + self.registry.rules().grace_period;
        let until = until.min(client.holdings().expected_back.unwrap_or(Tick::NEVER));
        let addresses = client.holdings().published.remove(&self.subject.name);
        for address in addresses.into_iter().flatten() {
            let rival = |other: &Record<F::Item>| {
                !other.is_provisional() && !other.is_owned_by(owner) && self.registry.wrote(other)
            };
            let superseded = ending != Ending::ServerStopped && self.records_at(&address).iter().any(rival);
            if superseded {
                self.remove_where(&address, Some(Cause::ClientEnded(ending)), |record| record.is_owned_by(owner));
                continue;
            }
            for place in self.places_of(&address) {
                if self.subject.records[place].is_owned_by(owner) {
                    self.subject.records[place].standing = Standing::Provisional { until };
                }
            }
            self.note(Actor::client(owner), Event::Provisional(address.clone(), ending));
            self.track_provisional(address, until);
        }
    }

    pub(super) fn track_provisional(&mut self, address: Address, until: Tick) {
        self.registry.provisional.add(&address, &self.subject.name, until);
        // Which of several records is shown depends on which are live.
        self.effects.view_changed |= self.records_at(&address).len() > 1;
        self.effects.addresses.push(address);
        self.review_at(until);
    }

    /// Makes the record at `place` provisional, until `latest` at the most.
    pub(super) fn limit(&mut self, place: usize, latest: Tick) {
        let record = &mut self.subject.records[place];
        if !matches!(record.standing, Standing::Provisional { until } if until <= latest) {
            record.standing = Standing::Provisional { until: latest };
            let address = record.item.address().clone();
            self.track_provisional(address, latest);
        }
    }

    fn shorten_provisional(&mut self, address: &Address, latest: Tick) {
        for place in self.places_of(address) {
            if let Standing::Provisional { until } = &mut self.subject.records[place].standing
                && *until > latest
            {
                *until = latest;
                self.effects.addresses.push(address.clone());
                self.review_at(latest);
            }
        }
    }

    pub(super) fn expire_provisional(&mut self) {
        let now = self.now.tick;
        let (mut expired, mut next) = (Vec::new(), Tick::NEVER);
        for record in self.records() {
            match record.standing {
                Standing::Provisional { until } if until <= now => expired.push(record.item.address().clone()),
                Standing::Provisional { until } => next = next.min(until),
                Standing::Live { .. } => {}
            }
        }
        for address in expired.iter().rev() {
            self.remove_where(
                address,
                Some(Cause::NeverReturned),
                |record| matches!(record.standing, Standing::Provisional { until } if until <= now),
            );
        }
        self.review_at(next);
    }
}
