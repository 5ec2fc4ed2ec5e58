//! What consumers see of a service: its hosts, encoded once for each version, filter and dialect, and a stamp.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use compact_str::CompactString;
use foldhash::quality::FixedState;

use super::{Instance, InstanceKey, Kind, Poll, Service, ServiceKey, Services};
use crate::delivery::Revision;
use crate::{ClientKind, Edit, Now, Record, Registry, Subject, Tick};

/// More distinct filters than this on one service take turns in its cache.
const MAX_CACHED_VIEWS: usize = 32;
/// An encoding that nobody has read for this long gives its memory back.
const UNREAD_VIEW_LIFETIME: Duration = Duration::from_secs(15);
/// A list smaller than this takes a few microseconds to encode, so it is kept only if it is read more than a few times.
/// Most services have a handful of subscribers and no pollers, and then cost no memory for views.
const SMALL_VIEW_BYTES: usize = 8 * 1024;
const SMALL_VIEW_READS: u8 = 16;
/// From this size of list and number of subscribers, compressing it once costs less than sending it as it is.
const DEFLATED_VIEW_BYTES: usize = 16 * 1024;
const DEFLATED_VIEW_SUBSCRIBERS: usize = 32;
/// How far stamps may run ahead of the clock. No client can move to another server faster than that.
const MAX_STAMP_LEAD_MS: u64 = 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Filter<'a> {
    /// Separated by commas; empty for all.
    pub clusters: &'a str,
    pub healthy_only: bool,
}

/// An instance as a view shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host<'a> {
    pub instance: Cow<'a, Instance>,
    pub kind: Kind,
}

/// A protocol's way of writing a list of hosts. Declare it as a `static`: views are cached by its address.
pub struct Dialect(pub fn(&ServiceKey, &[Host<'_>]) -> Vec<u8>);

#[derive(Clone, Debug)]
pub struct View {
    /// Shared with every other reader of this version.
    pub hosts: Bytes,
    /// A place for the readers to share `hosts` compressed, where that pays.
    pub deflated: Option<Arc<OnceLock<Deflated>>>,
    /// Whether the protect threshold made every host look healthy.
    pub protected: bool,
    pub revision: Revision,
    /// Epoch ms of this reading. Within a service it never falls, and it rises with each version.
    pub stamp: u64,
    /// Set if the list may be empty only because its providers have not reconnected yet: when that doubt ends.
    pub doubtful_until: Option<Tick>,
}

/// A text as DEFLATE blocks, which further blocks may follow.
#[derive(Debug)]
pub struct Deflated {
    pub blocks: Bytes,
    pub crc32: u32,
    pub length: usize,
}

/// The service changes faster than stamps can tell apart. Read again at this time, a millisecond on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooSoon(pub Tick);

#[derive(Default)]
pub(super) struct Views {
    cached: Vec<Encoded>,
    /// How often this version has been encoded.
    encodings: u8,
    /// The last stamp given out, and the version that bore it.
    stamped: Option<(u64, u64)>,
}

struct Encoded {
    dialect: &'static Dialect,
    clusters: CompactString,
    healthy_only: bool,
    hosts: Bytes,
    deflated: Option<Arc<OnceLock<Deflated>>>,
    protected: bool,
    digest: u64,
    read_at: Tick,
}

impl Views {
    pub(super) fn invalidate(&mut self) {
        self.cached.clear();
        self.encodings = 0;
    }

    /// Returns whether it was worth keeping.
    fn keep(&mut self, encoded: Encoded) -> bool {
        self.encodings = self.encodings.saturating_add(1);
        if encoded.hosts.len() < SMALL_VIEW_BYTES && self.encodings < SMALL_VIEW_READS {
            return false;
        }
        if self.cached.len() == MAX_CACHED_VIEWS {
            self.cached.sort_unstable_by_key(|encoded| std::cmp::Reverse(encoded.read_at));
            self.cached.pop();
        }
        self.cached.reserve_exact(1);
        self.cached.push(encoded);
        true
    }

    fn stamp(&mut self, version: u64, now: Now) -> Result<u64, TooSoon> {
        // Before it existed the service was read as version 0, perhaps in this very millisecond.
        let (last, stamped_version) = self.stamped.unwrap_or((now.epoch_ms, 0));
        let stamp = now.epoch_ms.max(last + u64::from(version != stamped_version));
        if stamp > now.epoch_ms + MAX_STAMP_LEAD_MS {
            return Err(TooSoon(now.tick + Duration::from_millis(1)));
        }
        self.stamped = Some((stamp, version));
        Ok(stamp)
    }
}

impl Registry<Services> {
    /// An unknown service has an empty view, and is not created by reading it.
    pub fn view(
        &self,
        service: &ServiceKey,
        filter: Filter<'_>,
        dialect: &'static Dialect,
        now: Now,
    ) -> Result<View, TooSoon> {
        self.edit(service.full(), now, |edit| edit.view(service, filter, dialect))
    }

    /// As [`Registry::view`], for a reader who may go on using the list and will not be told of changes.
    pub fn poll(
        &self,
        service: &ServiceKey,
        filter: Filter<'_>,
        dialect: &'static Dialect,
        from: IpAddr,
        now: Now,
    ) -> Result<View, TooSoon> {
        self.edit(service.full(), now, |edit| {
            edit.state_mut().last_poll = Some(Poll { at: now.tick, from });
            edit.view(service, filter, dialect)
        })
    }
}

impl Edit<'_, Services> {
    fn view(&mut self, key: &ServiceKey, filter: Filter<'_>, dialect: &'static Dialect) -> Result<View, TooSoon> {
        let (now, version) = (self.now(), self.version());
        let doubtful_until =
            self.registry().family().doubt().lasts_until(now.tick).filter(|_| !self.state.had_instances);
        let has_crowd = self.subscriber_count() >= DEFLATED_VIEW_SUBSCRIBERS;
        let (service, records) = self.parts();
        let stamp = service.views.stamp(version, now)?;
        let cached = service.views.cached.iter_mut().find(|encoded| {
            std::ptr::eq(encoded.dialect, dialect)
                && encoded.healthy_only == filter.healthy_only
                && encoded.clusters == filter.clusters
        });
        let read = |encoded: &mut Encoded| {
            encoded.read_at = now.tick;
            let revision = Revision { version, digest: encoded.digest };
            let pays = has_crowd && encoded.hosts.len() >= DEFLATED_VIEW_BYTES;
            let deflated = pays.then(|| Arc::clone(encoded.deflated.get_or_insert_default()));
            View {
                hosts: encoded.hosts.clone(),
                deflated,
                protected: encoded.protected,
                revision,
                stamp,
                doubtful_until,
            }
        };
        if let Some(encoded) = cached {
            return Ok(read(encoded));
        }
        let mut encoded = service.encode(key, records, filter, dialect);
        let view = read(&mut encoded);
        if service.views.keep(encoded) {
            self.review_at(now.tick + UNREAD_VIEW_LIFETIME);
        }
        Ok(view)
    }

    pub(super) fn drop_unread_views(&mut self) {
        let now = self.now().tick;
        let cached = &mut self.state_mut().views.cached;
        cached.retain(|encoded| encoded.read_at + UNREAD_VIEW_LIFETIME > now);
        cached.shrink_to_fit();
        let next = cached.iter().map(|encoded| encoded.read_at + UNREAD_VIEW_LIFETIME).min();
        self.review_at(next.unwrap_or(Tick::NEVER));
    }
}

impl Subject<Services> {
    /// Every instance with its override, disabled ones included, in a stable order. Equal ones show once.
    pub fn hosts(&self) -> Vec<Host<'_>> {
        self.state.hosts(self.records(), |_| true)
    }

    /// The records that views are made of, without those that another at the same address stands for.
    pub fn records_in_force(&self) -> impl Iterator<Item = &Record<Instance>> {
        in_force(self.records())
    }

    pub fn host(&self, key: &InstanceKey) -> Option<Host<'_>> {
        self.state.hosts(self.records_at(&key.address), |instance| instance.cluster == key.cluster).into_iter().next()
    }
}

fn in_force(records: &[Record<Instance>]) -> impl Iterator<Item = &Record<Instance>> {
    // Nodes that were out of contact may each have a claim for one lease, until its next heartbeat.
    records.chunk_by(|a, b| a.item.address == b.item.address).flat_map(|run| {
        let is_lease = |record: &&Record<Instance>| run.len() > 1 && record.owner.kind == ClientKind::Lease;
        let best = run.iter().filter(is_lease).min_by_key(|record| !record.item.healthy).map(|record| record.dot);
        // A client that has changed node before the old one was missed has a record from each.
        let any_live = run.iter().any(|record| !record.is_provisional());
        run.iter().filter(move |record| match is_lease(record) {
            true => Some(record.dot) == best,
            false => !(any_live && record.is_provisional()),
        })
    })
}

impl Service {
    fn hosts<'a>(&self, records: &'a [Record<Instance>], wanted: impl Fn(&Instance) -> bool) -> Vec<Host<'a>> {
        let shown =
            in_force(records).map(|record| Host { instance: self.shown(&record.item), kind: record.owner.kind.into() });
        let mut hosts: Vec<_> = shown.filter(|host| wanted(&host.instance)).collect();
        hosts.dedup();
        hosts
    }

    fn encode(
        &self,
        key: &ServiceKey,
        records: &[Record<Instance>],
        filter: Filter<'_>,
        dialect: &'static Dialect,
    ) -> Encoded {
        let clusters: Vec<_> = filter.clusters.split(',').collect();
        let mut hosts = self.hosts(records, |instance| {
            instance.enabled
                && (instance.healthy || !filter.healthy_only)
                && (filter.clusters.is_empty() || clusters.contains(&&*instance.cluster))
        });
        let healthy = hosts.iter().filter(|host| host.instance.healthy).count();
        let protected =
            self.settings().is_some_and(|settings| healthy as f32 / hosts.len() as f32 <= settings.protect_threshold);
        if protected {
            hosts
                .iter_mut()
                .filter(|host| !host.instance.healthy)
                .for_each(|host| host.instance.to_mut().healthy = true);
        }
        let hosts = Bytes::from((dialect.0)(key, &hosts));
        let digest = FixedState::default().hash_one((&*hosts, protected));
        let (clusters, healthy_only) = (filter.clusters.into(), filter.healthy_only);
        Encoded { dialect, clusters, healthy_only, hosts, deflated: None, protected, digest, read_at: Tick::START }
    }
}
