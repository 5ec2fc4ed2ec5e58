use std::collections::BTreeSet;
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::RwLock;

use super::edit::Effects;
use super::provisional::ProvisionalIndex;
use super::rows::Changes;
use super::sharing::Sharing;
use super::timers::{Alarm, Timers};
use super::{Address, Client, Dot, Edit, Ending, Family, NodeId, Profile, Record, Subject};
use crate::delivery::Occasion;
use crate::journal::{Actor, Cause, Event, Journal, SubjectKind};
use crate::{Name, Now, Sharded, Tick};

#[derive(Clone, Copy, Debug)]
pub struct Rules {
    pub node: NodeId,
    /// A random number that is new at each start. The records of any other run are copies, this node's earlier ones too.
    pub run: u64,
    /// How long a provisional record is served.
    pub grace_period: Duration,
    /// The least that a change waits before it is pushed.
    pub push_delay: Duration,
    /// Whether somebody calls [`Registry::take_changes`], so that changes have to be noted for it.
    pub checkpointed: bool,
}

/// All subjects of one family, and their clients.
pub struct Registry<F: Family> {
    family: F,
    rules: Rules,
    journal: Arc<Journal>,
    alarm: Alarm,
    clients: Sharded<HashMap<Arc<str>, Arc<Client>>>,
    /// The names of the listed subjects. Written only when one appears or goes.
    catalog: RwLock<BTreeSet<Name>>,
    pub(super) shards: Sharded<Shard<F>>,
    pub(super) provisional: ProvisionalIndex,
    pub(super) sequence: AtomicU64,
    pub(super) sharing: Sharing,
}

pub(super) struct Shard<F: Family> {
    pub(super) subjects: HashMap<Name, Box<Subject<F>>>,
    /// For the checkpoint.
    pub(super) changes: Changes,
    /// For the other nodes.
    pub(super) news: Changes,
    timers: Timers,
    /// Of all its subjects.
    push_bytes: usize,
}

impl<F: Family> Default for Shard<F> {
    fn default() -> Self {
        Self {
            subjects: HashMap::default(),
            changes: Changes::default(),
            news: Changes::default(),
            timers: Timers::default(),
            push_bytes: 0,
        }
    }
}

impl<F: Family> Registry<F> {
    /// `ring` is called, under a lock, whenever [`Registry::deadline`] has become earlier.
    pub fn new(family: F, rules: Rules, journal: Arc<Journal>, ring: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            family,
            rules,
            journal,
            alarm: Alarm::new(Box::new(ring)),
            clients: Sharded::default(),
            catalog: RwLock::default(),
            shards: Sharded::default(),
            provisional: ProvisionalIndex::default(),
            sequence: AtomicU64::new(1),
            sharing: Sharing::default(),
        }
    }

    pub fn family(&self) -> &F {
        &self.family
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn journal(&self) -> &Arc<Journal> {
        &self.journal
    }

    /// Runs `change` on the subject, or on a blank one, and then everything that follows from what it did.
    /// `change` must not call back into the subjects of this registry.
    pub fn edit<R>(&self, name: &Name, now: Now, change: impl FnOnce(&mut Edit<'_, F>) -> R) -> R {
        let (result, claimed) = self.edit_in(&mut self.shards.lock(&**name), name, now, change);
        for address in claimed {
            self.claim(&address, now);
        }
        result
    }

    pub fn read<R>(&self, name: &str, read: impl FnOnce(&Subject<F>) -> R) -> Option<R> {
        self.shards.lock(name).subjects.get(name).map(|subject| read(subject))
    }

    /// Visits every subject, in no order, holding one shard at a time.
    pub fn for_each(&self, mut visit: impl FnMut(&Subject<F>)) {
        for shard in self.shards.each() {
            shard.subjects.values().for_each(|subject| visit(subject));
        }
    }

    /// The sum of every record's [`Item::push_bytes`](super::Item::push_bytes).
    pub fn push_bytes(&self) -> usize {
        self.shards.each().map(|shard| shard.push_bytes).sum()
    }

    /// Gives `read` the sorted names of the listed subjects that start with `prefix`. It must not call the registry.
    pub fn listed<R>(&self, prefix: &str, read: impl FnOnce(&mut dyn Iterator<Item = &Name>) -> R) -> R {
        let catalog = self.catalog.read();
        let from = catalog.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        read(&mut from.take_while(|name| name.starts_with(prefix)))
    }

    /// Adds a connection. The id must be new.
    pub fn connect(&self, profile: Profile, now: Now) -> Arc<Client> {
        let client = Arc::new(Client::new(profile));
        let id = &client.profile().id;
        self.clients.lock(&**id).insert(Arc::clone(id), Arc::clone(&client));
        self.journal.record(now, SubjectKind::Client, id, Actor::client(client.profile()), Event::Connected);
        client
    }

    /// The lease or durable client of that id, made if need be. It ends by itself once it holds nothing, perhaps before
    /// the caller uses it: on [`ClientError::Ended`](super::ClientError::Ended), ask again.
    pub fn client_or(&self, id: &str, profile: impl FnOnce() -> Profile) -> Arc<Client> {
        let mut clients = self.clients.lock(id);
        if let Some(client) = clients.get(id) {
            return Arc::clone(client);
        }
        let client = Arc::new(Client::new(profile()));
        clients.insert(Arc::clone(&client.profile().id), Arc::clone(&client));
        client
    }

    pub fn client(&self, id: &str) -> Option<Arc<Client>> {
        self.clients.lock(id).get(id).cloned()
    }

    /// In no order.
    pub fn clients(&self) -> Vec<Arc<Client>> {
        self.clients.each().flat_map(|shard| shard.values().cloned().collect::<Vec<_>>()).collect()
    }

    /// Ends the client with all that it holds. A write that comes later is refused, so none can slip past.
    pub fn end(&self, client: &Client, ending: Ending, now: Now) {
        let names: Vec<Name> = {
            let mut holdings = client.holdings();
            if std::mem::replace(&mut holdings.ended, true) {
                return;
            }
            holdings.subscribed.keys().chain(holdings.published.keys()).cloned().collect()
        };
        self.forget(client);
        let profile = client.profile();
        self.journal.record(now, SubjectKind::Client, &profile.id, Actor::client(profile), Event::Ended(ending));
        for name in names {
            self.edit(&name, now, |edit| {
                edit.unsubscribe(client);
                if ending.is_the_servers_doing() {
                    edit.keep_provisionally(client, ending);
                } else {
                    edit.withdraw(client, Cause::ClientEnded(ending));
                }
            });
        }
    }

    /// Whether the record was made here, since this node's start.
    pub fn wrote(&self, record: &Record<F::Item>) -> bool {
        record.dot.run == self.rules.run
    }

    /// How long the record stays once its client has been cut off.
    pub(super) fn grace_for(&self, record: &Record<F::Item>) -> Duration {
        self.rules.grace_period.max(F::longest_silence(record))
    }

    pub(super) fn next_dot(&self) -> Dot {
        Dot { run: self.rules.run, sequence: self.sequence.fetch_add(1, SeqCst) }
    }

    pub(super) fn forget(&self, client: &Client) {
        let id = &*client.profile().id;
        self.clients.lock(id).remove(id);
    }

    /// When [`Registry::advance`] next has something to do.
    pub fn deadline(&self) -> Tick {
        self.alarm.earliest()
    }

    /// Fires the timers that are due: paced pushes, expiries and clean-ups.
    pub fn advance(&self, now: Now) -> Vec<F::Chore> {
        let mut chores = Vec::new();
        self.alarm.clear();
        for mut shard in self.shards.each() {
            let due: Vec<_> = std::iter::from_fn(|| shard.timers.pop_due(now.tick)).collect();
            for name in due {
                self.edit_in(&mut shard, &name, now, |edit| {
                    edit.subject.armed = Tick::NEVER;
                    if edit.subject.review_at <= now.tick {
                        edit.subject.review_at = Tick::NEVER;
                        edit.expire_provisional();
                        // Each node keeps that time for itself: another may be in contact with the record's writer.
                        edit.keep_private();
                        self.family.review(edit, &mut chores);
                    }
                });
            }
            self.alarm.set(shard.timers.earliest());
        }
        self.alarm.set(self.provisional.tidy(now.tick));
        chores
    }

    fn edit_in<R>(
        &self,
        shard: &mut Shard<F>,
        name: &Name,
        now: Now,
        change: impl FnOnce(&mut Edit<'_, F>) -> R,
    ) -> (R, Vec<Address>) {
        let mut blank = None;
        let subject = match shard.subjects.get_mut(name) {
            Some(subject) => subject,
            None => blank.insert(Subject::new(Name::clone(name))),
        };
        let (was_empty, bytes_before) = (subject.records.is_empty(), subject.push_bytes);
        let mut edit = Edit { registry: self, subject, now, effects: Effects::default() };
        let result = change(&mut edit);
        if edit.effects.view_changed {
            let addresses = edit.effects.addresses.clone();
            self.family.changed(&mut edit, &addresses);
        }
        let Edit { subject, effects, .. } = edit;
        shard.push_bytes = shard.push_bytes + subject.push_bytes - bytes_before;
        if self.rules.checkpointed {
            shard.changes.note(&subject.name, &effects);
        }
        self.note_news(&mut shard.news, &subject.name, &effects.addresses[effects.private..]);
        if effects.view_changed {
            self.announce(subject, was_empty, now);
        }
        let push_due = self.push_if_due(subject, now);

        if subject.is_vacant() {
            shard.timers.shift(name, &mut subject.armed, Tick::NEVER);
            shard.subjects.remove(name);
            return (result, effects.claimed);
        }
        let wake = subject.review_at.min(push_due);
        if wake < subject.armed {
            shard.timers.shift(&subject.name, &mut subject.armed, wake);
            self.alarm.set(wake);
        }
        if let Some(subject) = blank {
            shard.subjects.insert(Name::clone(name), Box::new(subject));
        }
        (result, effects.claimed)
    }

    fn announce(&self, subject: &mut Subject<F>, was_empty: bool, now: Now) {
        subject.version += 1;
        if let Some(feed) = &mut subject.feed {
            feed.changed(now.tick);
        }
        if subject.listed != F::is_listed(subject) {
            subject.listed = !subject.listed;
            let mut catalog = self.catalog.write();
            if subject.listed {
                catalog.insert(Name::clone(&subject.name))
            } else {
                catalog.remove(&subject.name)
            };
        }
        if was_empty != subject.records.is_empty() {
            self.family.occupancy_changed(subject);
        }
    }

    /// Starts a round of pushes if one is due, or else says when it will be.
    fn push_if_due(&self, subject: &mut Subject<F>, now: Now) -> Tick {
        let Some(feed) = &mut subject.feed else { return Tick::NEVER };
        let due = feed.due(self.rules.push_delay);
        if due > now.tick {
            return due;
        }
        let occasion =
            Occasion { journal: &self.journal, kind: F::KIND, name: &subject.name, version: subject.version };
        feed.start_round(occasion, subject.push_bytes, now);
        Tick::NEVER
    }
}
