//! What a service holds beside its records, and when each part of it lapses.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use compact_str::CompactString;

use super::drains::{DrainOrder, Drains, Poll};
use super::view::Views;
use super::{ClusterSettings, Instance, InstanceKey, Kind, LeaseTimings, Override, ServiceKey, Settings};
use crate::delivery::NameWatchers;
use crate::journal::{Actor, Event, SubjectKind};
use crate::{Address, ClientKind, Doubt, Edit, Family, Record, Subject, Tick};

/// A chore is asked for again after this long, in case it failed.
const CHORE_RETRY: Duration = Duration::from_secs(10);

/// How long things outlast their instances.
#[derive(Clone, Copy, Debug)]
pub struct Retention {
    /// An empty service is removed after this, or after twice this if it has stored settings.
    pub empty_service: Duration,
    pub orphaned_override: Duration,
}

pub struct Services {
    retention: Retention,
    ran_before: bool,
    doubt_until: AtomicU64,
    watchers: NameWatchers,
}

/// A durable delete that has fallen due. It must be made only if the row is still at `revision`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Chore {
    DeleteService { service: ServiceKey, revision: u64 },
    DeleteOverride { service: ServiceKey, instance: InstanceKey, revision: u64 },
}

#[derive(Default)]
pub struct Service {
    /// `None` while the service does not exist, and its subject only holds subscribers or overrides.
    pub(super) kind: Option<Kind>,
    /// With their revision in the store.
    pub(super) settings: Option<(Arc<Settings>, u64)>,
    pub(super) overrides: BTreeMap<InstanceKey, HeldOverride>,
    /// When it was created, or its instances or settings last changed.
    pub(super) changed_at: Tick,
    pub(super) had_instances: bool,
    pub(super) views: Views,
    pub(super) last_poll: Option<Poll>,
    pub(super) drains: Option<Box<Drains>>,
}

pub(super) struct HeldOverride {
    pub(super) value: Override,
    pub(super) revision: u64,
    /// `NEVER` while an instance, live or provisional, is under it.
    pub(super) lapses_at: Tick,
}

impl Service {
    pub fn kind(&self) -> Option<Kind> {
        self.kind
    }

    pub fn settings(&self) -> Option<&Arc<Settings>> {
        self.settings.as_ref().map(|(settings, _)| settings)
    }

    pub fn cluster(&self, name: &str) -> ClusterSettings {
        self.settings().and_then(|settings| settings.clusters.get(name)).cloned().unwrap_or_default()
    }

    pub fn override_of(&self, instance: &Instance) -> Option<&Override> {
        if self.overrides.is_empty() { None } else { self.overrides.get(&instance.key()).map(|held| &held.value) }
    }

    /// The instance as consumers see it, with its override on top. A drained one is not enabled.
    pub fn shown<'a>(&self, instance: &'a Instance) -> Cow<'a, Instance> {
        let shown = self.override_of(instance).map_or(Cow::Borrowed(instance), |it| Cow::Owned(it.laid_over(instance)));
        match self.is_drained(instance) {
            true => Cow::Owned(Instance { enabled: false, drained: true, ..shown.into_owned() }),
            false => shown,
        }
    }
}

impl Services {
    pub fn new(retention: Retention, doubt: Doubt) -> Self {
        let doubt_until = AtomicU64::new(doubt.until.micros());
        Self { retention, ran_before: doubt.ran_before, doubt_until, watchers: NameWatchers::default() }
    }

    pub fn watchers(&self) -> &NameWatchers {
        &self.watchers
    }

    pub fn doubt(&self) -> Doubt {
        Doubt { until: Tick::from_micros(self.doubt_until.load(Relaxed)), ran_before: self.ran_before }
    }

    /// Starts or stops the countdown of each override at `address`. One that starts counts from `absent_since`.
    pub(super) fn track_overrides(&self, edit: &mut Edit<'_, Self>, address: &Address, absent_since: Tick) {
        let lapse = absent_since + self.retention.orphaned_override;
        let first = InstanceKey { address: address.clone(), cluster: CompactString::default() };
        let places = edit.places_of(address);
        let (service, records) = edit.parts();
        let mut review = Tick::NEVER;
        for (key, held) in service.overrides.range_mut(first..).take_while(|(key, _)| key.address == *address) {
            let in_use = records[places.clone()].iter().any(|record| record.item.cluster == key.cluster);
            held.lapses_at = if in_use { Tick::NEVER } else { held.lapses_at.min(lapse) };
            review = review.min(held.lapses_at);
        }
        edit.review_at(review);
    }

    /// When an empty service is to be removed.
    fn removal(&self, subject: &Subject<Self>) -> Tick {
        let service = &subject.state;
        match (service.kind, &service.settings) {
            _ if !subject.records().is_empty() => Tick::NEVER,
            (None, _) => Tick::NEVER,
            (Some(_), None) => service.changed_at + self.retention.empty_service,
            (Some(_), Some(_)) => self.doubt().absent_since(service.changed_at) + 2 * self.retention.empty_service,
        }
    }

    fn review_emptiness(&self, edit: &mut Edit<'_, Self>, chores: &mut Vec<Chore>) {
        let (now, removal) = (edit.now().tick, self.removal(edit));
        if removal > now {
            edit.review_at(removal);
        } else if let Some((_, revision)) = edit.state.settings {
            chores.push(Chore::DeleteService { service: ServiceKey::of(edit.name()), revision });
            edit.review_at(now + CHORE_RETRY);
        } else {
            edit.forget_service();
            edit.note(Actor::Server, Event::Remark("the service was removed, having stayed empty".into()));
        }
    }

    fn review_overrides(edit: &mut Edit<'_, Self>, chores: &mut Vec<Chore>) {
        let (now, mut review) = (edit.now().tick, Tick::NEVER);
        for (instance, held) in &edit.state.overrides {
            if held.lapses_at <= now {
                let (service, instance) = (ServiceKey::of(edit.name()), instance.clone());
                chores.push(Chore::DeleteOverride { service, instance, revision: held.revision });
            }
            review = review.min(if held.lapses_at <= now { now + CHORE_RETRY } else { held.lapses_at });
        }
        edit.review_at(review);
    }
}

impl Family for Services {
    const KIND: SubjectKind = SubjectKind::Service;

    type Item = Instance;
    type State = Service;
    type Memo = BTreeMap<Address, DrainOrder>;
    type Chore = Chore;

    fn can_name_a_subject(name: &str) -> bool {
        ServiceKey::is_full_name(name)
    }

    fn is_listed(subject: &Subject<Self>) -> bool {
        subject.state.kind.is_some()
    }

    fn is_blank(service: &Service) -> bool {
        service.settings.is_none() && service.overrides.is_empty() && service.drains.is_none()
    }

    fn changed(&self, edit: &mut Edit<'_, Self>, addresses: &[Address]) {
        let now = edit.now().tick;
        let (service, records) = edit.parts();
        if let Some(record) = records.first() {
            (service.kind, service.had_instances) = (Some(record.owner.kind.into()), true);
        }
        if !addresses.is_empty() {
            service.changed_at = now;
        }
        service.views.invalidate();
        if !service.overrides.is_empty() {
            addresses.iter().for_each(|address| self.track_overrides(edit, address, now));
        }
        addresses.iter().for_each(|address| edit.follow_drain(address));
        edit.review_at(self.removal(edit));
    }

    fn review(&self, edit: &mut Edit<'_, Self>, chores: &mut Vec<Chore>) {
        edit.expire_leases();
        edit.drop_unread_views();
        edit.forget_old_drains();
        // The edits above take effect only after this review, and the countdowns have to start from them.
        if edit.has_changed() {
            return edit.review_at(edit.now().tick);
        }
        Self::review_overrides(edit, chores);
        self.review_emptiness(edit, chores);
    }

    fn occupancy_changed(&self, subject: &Subject<Self>) {
        self.watchers.announce(subject.name(), !subject.records().is_empty(), |pattern| {
            let key = ServiceKey::of(subject.name());
            pattern.matches(key.namespace(), key.group(), key.name())
        });
    }

    fn memo(service: &Service) -> Option<Self::Memo> {
        service.drains.as_ref().map(|drains| drains.persistent.clone()).filter(|orders| !orders.is_empty())
    }

    fn recall(&self, edit: &mut Edit<'_, Self>, orders: Self::Memo) {
        orders.into_iter().for_each(|(address, order)| edit.mark_persistent(&address, order));
    }

    fn limit_doubt(&self, latest: Tick) -> Tick {
        Tick::from_micros(self.doubt_until.fetch_min(latest.micros(), Relaxed)).min(latest)
    }

    fn longest_silence(record: &Record<Instance>) -> Duration {
        match record.owner.kind {
            ClientKind::Lease => LeaseTimings::of(&record.item.metadata).removed_after,
            ClientKind::Connection | ClientKind::Durable => Duration::ZERO,
        }
    }
}
