//! A drain mark hides one registration from consumers.
//!
//! An ephemeral instance carries its own mark, so checkpoints and other nodes get it with the record, and it ends with
//! the record. What has to be decided is whether a registration over a new connection is the old one, made again.
//! A persistent instance's record follows the store, which needs a quorum, so its mark lies beside it on every node.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::{Instance, Kind, Service, ServiceKey, Services};
use crate::journal::{Actor, Event};
use crate::{Address, Client, ClientKind, Edit, Now, Profile, Record, Registry, Subject, Tick};

/// How long a drain can still be followed after its instance has gone.
const LINGER: Duration = Duration::from_secs(60);
/// An SDK that changes connection opens the new one at most this long before it closes the old.
const OVERLAP_MS: u64 = 1000;
/// After a broken connection Java's SDK is back within this, and no JVM starts that fast.
const JAVA_RECONNECT_MS: u64 = 500;

/// A reading by somebody who has no subscription.
#[derive(Clone, Copy, Debug)]
pub struct Poll {
    pub at: Tick,
    pub from: IpAddr,
}

/// Since when this node's lists are without an address.
#[derive(Clone, Debug)]
pub struct Unlisted {
    pub version: u64,
    pub at: Tick,
    /// The last one before that.
    pub last_poll: Option<Poll>,
    pub cluster: Option<CompactString>,
}

/// What every node is told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DrainOrder {
    /// Counts the orders for a persistent instance, so that a node that missed one cannot undo it.
    turn: u64,
    drained: bool,
}

#[derive(Default)]
pub(super) struct Drains {
    followed: BTreeMap<Address, Drain>,
    pub(super) persistent: BTreeMap<Address, DrainOrder>,
}

struct Drain {
    unlisted: Unlisted,
    /// `None` once it has been deregistered.
    record: Option<Record<Instance>>,
    gone: Option<Now>,
}

impl Service {
    pub fn is_drained(&self, instance: &Instance) -> bool {
        let order = || self.drains.as_ref()?.persistent.get(&instance.address);
        instance.drained || (self.kind == Some(Kind::Persistent) && order().is_some_and(|order| order.drained))
    }
}

impl Subject<Services> {
    /// For an address that is not listed. If it was not drained, it is taken to have left with the last change.
    pub fn unlisted(&self, spellings: &[Address]) -> Unlisted {
        let Service { drains, changed_at, last_poll, .. } = &self.state;
        let drain = spellings.iter().find_map(|address| drains.as_ref()?.followed.get(address));
        drain.map(|drain| drain.unlisted.clone()).unwrap_or_else(|| Unlisted {
            version: self.version(),
            at: *changed_at,
            last_poll: last_poll.map(|poll| Poll { at: poll.at.min(*changed_at), ..poll }),
            cluster: None,
        })
    }

    /// The order that would make the records at `address` drained or not, unless they are so already.
    pub fn drain_order(&self, address: &Address, drained: bool) -> Option<DrainOrder> {
        let last = self.state.drains.as_ref().and_then(|drains| drains.persistent.get(address));
        let is_needed = last.is_some_and(|last| last.drained != drained)
            || self.records_at(address).iter().any(|record| self.state.is_drained(&record.item) != drained);
        is_needed.then(|| DrainOrder { turn: last.map_or(0, |last| last.turn).saturating_add(1), drained })
    }
}

impl Registry<Services> {
    /// A live record is changed by its writer, and a provisional one by the node that `gave` the order.
    pub fn obey(&self, service: &ServiceKey, address: &Address, order: DrainOrder, gave: bool, now: Now) {
        self.edit(service.full(), now, |edit| {
            if edit.state.kind == Some(Kind::Persistent) {
                return edit.mark_persistent(address, order);
            }
            let is_ours = |record: &Record<Instance>| {
                record.item.drained != order.drained && if record.is_provisional() { gave } else { self.wrote(record) }
            };
            while let Some(place) = edit.places_of(address).find(|&place| is_ours(&edit.records()[place])) {
                edit.revise(place, Instance { drained: order.drained, ..Instance::clone(&edit.records()[place].item) });
            }
        });
    }
}

impl Edit<'_, Services> {
    pub(super) fn mark_persistent(&mut self, address: &Address, order: DrainOrder) {
        let orders = &mut self.state_mut().drains.get_or_insert_default().persistent;
        if orders.get(address).is_none_or(|last| *last < order) {
            orders.insert(address.clone(), order);
            self.follow_drain(address);
            self.view_changed();
            self.memo_changed();
        }
    }

    pub(super) fn unmark_persistent(&mut self, address: &Address) {
        if self.state_mut().drains.as_mut().and_then(|drains| drains.persistent.remove(address)).is_some() {
            self.memo_changed();
        }
    }

    /// Call this when the records at `address` have changed, before the version is counted up.
    pub(super) fn follow_drain(&mut self, address: &Address) {
        let records = self.records_at(address);
        let all_drained = records.iter().all(|record| self.state.is_drained(&record.item));
        let (record, now) = (records.first().filter(|_| all_drained).cloned(), self.now());
        let (version, last_poll) = (self.version() + 1, self.state.last_poll);
        let drains = &mut self.state_mut().drains;
        if let Some(record) = record {
            let followed = &mut drains.get_or_insert_default().followed;
            let cluster = Some(record.item.cluster.clone());
            let fresh = Unlisted { version, at: now.tick, last_poll, cluster };
            let unlisted = followed.remove(address).map_or(fresh, |drain| drain.unlisted);
            followed.insert(address.clone(), Drain { unlisted, record: Some(record), gone: None });
        } else if let Some(drains) = drains {
            if !all_drained {
                drains.followed.remove(address);
            } else if let Some(drain) = drains.followed.get_mut(address) {
                drain.gone.get_or_insert(now);
            }
            self.review_at(now.tick + LINGER);
        }
    }

    pub(super) fn forget_old_drains(&mut self) {
        let (now, mut review) = (self.now().tick, Tick::NEVER);
        self.state_mut().drains.take_if(|drains| {
            let lapse = |drain: &Drain| drain.gone.map_or(Tick::NEVER, |gone| gone.tick + LINGER);
            drains.followed.retain(|_, drain| lapse(drain) > now);
            review = drains.followed.values().map(lapse).min().unwrap_or(Tick::NEVER);
            drains.followed.is_empty() && drains.persistent.is_empty()
        });
        self.review_at(review);
    }

    /// Call this after a deregistration: whoever registers those addresses next starts afresh.
    pub(super) fn disinherit(&mut self) {
        let (Service { drains: Some(drains), .. }, records) = self.parts() else { return };
        for (address, drain) in drains.followed.iter_mut().filter(|(_, drain)| drain.gone.is_none()) {
            drain.record.take_if(|_| records.binary_search_by(|record| record.item.address.cmp(address)).is_err());
        }
    }

    /// `instance`, with the mark of the registration that it continues.
    pub(super) fn inherit_drain(&self, client: &Client, instance: Instance) -> Instance {
        let Some(drain) = self.state.drains.as_ref().and_then(|it| it.followed.get(&instance.address)) else {
            return instance;
        };
        let (heir, marked) = (client.profile(), Instance { drained: true, ..instance.clone() });
        let held = self.records_at(&instance.address);
        if held.iter().any(|record| record.item.drained && record.is_owned_by(heir)) {
            return marked;
        }
        let departed = drain.record.as_ref().filter(|_| drain.gone.is_some_and(|gone| is_reconnecting(heir, gone)));
        let is_the_same = |record: &Record<Instance>| {
            *record.item == marked && record.owner.kind == ClientKind::Connection && record.owner.agent == heir.agent
        };
        if !held.iter().chain(departed).any(is_the_same) {
            return instance;
        }
        let words = format!("{} stays drained: its client has reconnected", instance.address);
        self.note(Actor::client(heir), Event::Remark(words.into()));
        marked
    }
}

/// Whether a connection was opened too early to be that of a process started after `gone`.
fn is_reconnecting(connection: &Profile, gone: Now) -> bool {
    let slack = if connection.agent.starts_with("Nacos-Java-Client") { JAVA_RECONNECT_MS } else { 0 };
    (gone.epoch_ms.saturating_sub(OVERLAP_MS)..gone.epoch_ms + slack).contains(&connection.since_epoch_ms)
}
