//! Instances that live by heartbeats. A beat only notes its time; the service is reviewed when its earliest lease could
//! run out, so there is one timer for each service, and none for a service without leases.

use std::time::Duration;

use super::{Instance, Metadata, ServiceKey, Services};
use crate::journal::{Actor, Cause, Event};
use crate::{Address, ClientKind, Edit, Now, Record, Registry, Standing, Tick};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LeaseTimings {
    /// How often the client is told to beat.
    pub interval: Duration,
    pub unhealthy_after: Duration,
    pub removed_after: Duration,
}

impl LeaseTimings {
    pub const DEFAULT: Self = Self {
        interval: Duration::from_secs(5),
        unhealthy_after: Duration::from_secs(15),
        removed_after: Duration::from_secs(30),
    };

    /// From the `preserved.*` keys. As in Nacos, a value that is not a whole number of ms is passed over.
    pub fn of(metadata: &Metadata) -> Self {
        if !metadata.as_json().contains("\"preserved.") {
            return Self::DEFAULT;
        }
        let millis = |key, default| {
            metadata
                .get(key)
                .and_then(|value| value.parse::<u32>().ok())
                .map_or(default, |ms| Duration::from_millis(ms.into()))
        };
        Self {
            interval: millis("preserved.heart.beat.interval", Self::DEFAULT.interval),
            unhealthy_after: millis("preserved.heart.beat.timeout", Self::DEFAULT.unhealthy_after),
            removed_after: millis("preserved.ip.delete.timeout", Self::DEFAULT.removed_after),
        }
    }

    /// Whether a client that beats as it is told stays healthy.
    pub fn can_be_kept(&self) -> bool {
        self.shortest() >= self.interval
    }

    fn shortest(&self) -> Duration {
        self.unhealthy_after.min(self.removed_after)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Beat {
    Renewed {
        interval: Duration,
    },
    /// No lease of that address is in the service, so its client has to register.
    Unknown,
}

impl Registry<Services> {
    /// Renews the lease and makes its instance healthy. A provisional lease comes back to life as it was, and one
    /// that another node has heard last becomes this node's own.
    pub fn beat(&self, service: &ServiceKey, address: &Address, now: Now) -> Beat {
        self.edit(service.full(), now, |edit| {
            let is_lease = |place: &usize| edit.records()[*place].owner.kind == ClientKind::Lease;
            let Some(place) = edit.places_of(address).find(is_lease) else { return Beat::Unknown };
            let record = &edit.records()[place];
            let timings = edit.lease_timings(record);
            if record.is_provisional() || edit.needs_new_claim(place) {
                let instance = Instance { healthy: true, ..Instance::clone(&record.item) };
                if edit.publish_for_address(ClientKind::Lease, instance).is_err() {
                    return Beat::Unknown;
                }
                edit.claim_nothing();
            } else {
                let healthy = record.item.healthy;
                edit.renew(place);
                if !healthy {
                    edit.set_lease_health(place, true, "a heartbeat arrived");
                }
            }
            edit.review_at(now.tick + timings.shortest());
            Beat::Renewed { interval: timings.interval }
        })
    }
}

impl Edit<'_, Services> {
    /// Makes sure that the leases at `address` are looked at in time.
    pub(super) fn watch_leases(&mut self, address: &Address) {
        let deadlines = self.records_at(address).iter().filter_map(|record| self.lease_deadlines(record));
        let earliest = deadlines.map(|(unhealthy, removal)| unhealthy.min(removal)).min();
        self.review_at(earliest.unwrap_or(Tick::NEVER));
    }

    pub(super) fn expire_leases(&mut self) {
        let (now, mut review) = (self.now().tick, Tick::NEVER);
        let mut due = Vec::new();
        for record in self.records() {
            let Some((unhealthy, removal)) = self.lease_deadlines(record) else { continue };
            if unhealthy.min(removal) <= now {
                due.push((record.clone(), removal <= now));
            }
            review = [unhealthy, removal].into_iter().filter(|&at| at > now).fold(review, Tick::min);
        }
        for (Record { item, owner, .. }, gone) in due.into_iter().rev() {
            if !gone {
                let place = self.places_of(&item.address).find(|&place| self.records()[place].is_owned_by(&owner));
                place.into_iter().for_each(|place| self.set_lease_health(place, false, "its heartbeats are late"));
            } else if let Some(client) = self.registry().client(&owner.id) {
                self.withdraw(&client, Cause::HeartbeatsStopped);
            }
        }
        self.review_at(review);
    }

    /// When a live lease turns unhealthy (never, if it is already) and when it is removed. Its writer sees to both.
    fn lease_deadlines(&self, record: &Record<Instance>) -> Option<(Tick, Tick)> {
        let (ClientKind::Lease, Standing::Live { heard }) = (record.owner.kind, record.standing) else { return None };
        if !self.registry().wrote(record) {
            return None;
        }
        let timings = self.lease_timings(record);
        let unhealthy = if record.item.healthy { heard + timings.unhealthy_after } else { Tick::NEVER };
        Some((unhealthy, heard + timings.removed_after))
    }

    fn lease_timings(&self, record: &Record<Instance>) -> LeaseTimings {
        LeaseTimings::of(&self.state.shown(&record.item).metadata)
    }

    fn set_lease_health(&mut self, place: usize, healthy: bool, reason: &str) {
        let Record { item, owner, .. } = self.records()[place].clone();
        self.revise(place, Instance { healthy, ..Instance::clone(&item) });
        self.note(Actor::Client(owner), Event::health(&item.address, healthy, reason));
    }
}
