//! Watching which names exist, by pattern: Nacos's fuzzy watch, for services and configs alike.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use foldhash::{HashMap, HashSet};
use parking_lot::{Mutex, RwLock};

use super::{Rendered, Revision, Subscription, SubscriptionId};
use crate::{Name, Tick};

/// A namespace, and patterns for the group and the name. Each pattern is exact, `*`, `abc*`, `*abc` or `*abc*`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamePattern {
    namespace: Box<str>,
    parts: [Part; 2],
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Part {
    text: Box<str>,
    open_start: bool,
    open_end: bool,
}

impl NamePattern {
    pub fn new(namespace: &str, group: &str, name: &str) -> Self {
        let part = |pattern: &str| {
            let (open_start, open_end) = (pattern.starts_with('*'), pattern.ends_with('*'));
            let text = if open_start || open_end { pattern.replace('*', "").into() } else { pattern.into() };
            Part { text, open_start, open_end }
        };
        Self { namespace: namespace.into(), parts: [part(group), part(name)] }
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    pub fn matches(&self, namespace: &str, group: &str, name: &str) -> bool {
        let fits = |(part, value): (&Part, &str)| match (part.open_start, part.open_end) {
            (true, true) => value.contains(&*part.text),
            (true, false) => value.ends_with(&*part.text),
            (false, true) => value.starts_with(&*part.text),
            (false, false) => value == &*part.text,
        };
        namespace == &*self.namespace && self.parts.iter().zip([group, name]).all(fits)
    }
}

/// One message to a watcher.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NameNotice {
    /// Names that exist and that the watcher lacked when it began. Batches count from 1.
    Found { names: Vec<Name>, batch: usize, batches: usize },
    /// The watcher has acknowledged every batch.
    CaughtUp,
    /// Removals always come singly, because the Java SDK takes no removal from a batch.
    Changed { name: Name, exists: bool },
}

/// What one watcher has been told, and where that differs from the truth. Its size is bounded by the matching names.
#[derive(Debug)]
pub struct NameWatch {
    pattern: NamePattern,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    told: HashSet<Name>,
    to_add: BTreeSet<Name>,
    to_remove: BTreeSet<Name>,
    /// Names that the watcher brought along and that have not been seen here.
    unconfirmed: BTreeSet<Name>,
    batches_sent: usize,
    caught_up: bool,
    /// The newest notice and its number. It is sent until it is acknowledged.
    notice: Option<NameNotice>,
    serial: u64,
}

impl NameWatch {
    /// `known` are the names that the watcher holds already. Add the watch to the [`NameWatchers`], and then
    /// [`NameWatch::set`] each matching name that exists.
    pub fn new(pattern: NamePattern, known: impl IntoIterator<Item = Name>) -> Self {
        let unconfirmed: BTreeSet<_> = known.into_iter().collect();
        let state = State { told: unconfirmed.iter().cloned().collect(), unconfirmed, ..State::default() };
        Self { pattern, state: Mutex::new(state) }
    }

    pub fn pattern(&self) -> &NamePattern {
        &self.pattern
    }

    /// Call this under the lock that orders the changes of that name.
    pub fn set(&self, name: &Name, exists: bool) {
        let state = &mut *self.state.lock();
        state.unconfirmed.remove(name);
        let (due, cancelled) = match exists {
            true => (&mut state.to_add, &mut state.to_remove),
            false => (&mut state.to_remove, &mut state.to_add),
        };
        cancelled.remove(name);
        if state.told.contains(name) != exists {
            due.insert(Name::clone(name));
        }
    }

    /// The next notice, naming only what is `visible`. Names that the watcher brought along are not called gone
    /// before `doubt_until`.
    pub fn render(
        &self,
        subscription: &Subscription,
        batch_size: usize,
        doubt_until: Option<Tick>,
        visible: impl Fn(&Name) -> bool,
    ) -> Rendered<NameNotice> {
        let state = &mut *self.state.lock();
        if subscription.acknowledged() >= state.serial {
            if doubt_until.is_none() {
                state.to_remove.append(&mut state.unconfirmed);
            }
            state.notice = state.next_notice(batch_size, visible);
            state.serial += u64::from(state.notice.is_some());
        }
        match (&state.notice, doubt_until) {
            (Some(notice), _) => {
                if !state.is_drained() {
                    subscription.mark_stale();
                }
                Rendered::Message(Revision { version: state.serial, digest: state.serial }, notice.clone())
            }
            (None, Some(until)) if !state.unconfirmed.is_empty() => Rendered::Later(until),
            (None, _) => Rendered::Nothing,
        }
    }
}

impl State {
    fn is_drained(&self) -> bool {
        self.caught_up && self.to_add.is_empty() && self.to_remove.is_empty() && self.unconfirmed.is_empty()
    }

    fn next_notice(&mut self, batch_size: usize, visible: impl Fn(&Name) -> bool) -> Option<NameNotice> {
        while let Some(name) = self.to_remove.pop_first() {
            self.told.remove(&name);
            if visible(&name) {
                return Some(NameNotice::Changed { name, exists: false });
            }
        }
        if self.batches_sent == 0 && !self.caught_up {
            self.to_add.retain(&visible);
        }
        let wanted = if self.caught_up { 1 } else { batch_size };
        let mut names: Vec<_> = std::iter::from_fn(|| self.to_add.pop_first()).filter(visible).take(wanted).collect();
        self.told.extend(names.iter().cloned());
        if self.caught_up {
            return names.pop().map(|name| NameNotice::Changed { name, exists: true });
        }
        if names.is_empty() {
            self.caught_up = true;
            return Some(NameNotice::CaughtUp);
        }
        self.batches_sent += 1;
        let batches = self.batches_sent + self.to_add.len().div_ceil(batch_size);
        Some(NameNotice::Found { names, batch: self.batches_sent, batches })
    }
}

type Watcher = (Arc<NameWatch>, Arc<Subscription>);

/// All watches over one kind of name.
#[derive(Debug, Default)]
pub struct NameWatchers {
    watches: RwLock<HashMap<SubscriptionId, Watcher>>,
    /// Spares the lock while nobody watches.
    count: AtomicUsize,
}

impl NameWatchers {
    pub fn add(&self, watch: Arc<NameWatch>, subscription: Arc<Subscription>) {
        let mut watches = self.watches.write();
        watches.insert(subscription.id(), (watch, subscription));
        self.count.store(watches.len(), SeqCst);
    }

    pub fn remove(&self, id: SubscriptionId) {
        let mut watches = self.watches.write();
        watches.remove(&id);
        self.count.store(watches.len(), SeqCst);
    }

    /// Tells the watches that match that `name` has appeared or gone.
    pub fn announce(&self, name: &Name, exists: bool, matches: impl Fn(&NamePattern) -> bool) {
        if self.count.load(SeqCst) == 0 {
            return;
        }
        for (watch, subscription) in self.watches.read().values().filter(|(watch, _)| matches(&watch.pattern)) {
            watch.set(name, exists);
            subscription.mark_stale();
        }
    }
}
