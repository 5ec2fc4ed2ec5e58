//! A bounded record of what changed, when, by whom and why. It is for people: nothing else reads it.

mod event;

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

pub use event::{Cause, Event, RoundReport};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::meters::Meters;
use crate::{Name, Now, Profile, Sharded};

/// Times 64 shards.
const ENTRIES_PER_SHARD: usize = 1024;
const AUDIT_ENTRIES: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SubjectKind {
    Service,
    Topic,
    Config,
    Namespace,
    Client,
    User,
    Server,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Actor {
    Client(Arc<Profile>),
    /// A caller of an administrative operation. What these do is audited.
    Operator(Box<Operator>),
    /// A timer, a probe or a round of pushes.
    Server,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Operator {
    pub address: SocketAddr,
    pub user: Option<Arc<str>>,
}

impl Actor {
    pub fn client(profile: &Arc<Profile>) -> Self {
        Self::Client(Arc::clone(profile))
    }

    pub fn operator(address: SocketAddr, user: Option<&Arc<str>>) -> Self {
        Self::Operator(Box::new(Operator { address, user: user.cloned() }))
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Client(profile) if profile.agent.is_empty() => write!(f, "client {}", profile.id),
            Self::Client(profile) => write!(f, "client {} ({})", profile.id, profile.agent),
            Self::Operator(operator) => match &operator.user {
                Some(user) => write!(f, "{user} at {}", operator.address.ip()),
                None => write!(f, "a caller at {}", operator.address.ip()),
            },
            Self::Server => f.write_str("the server"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub epoch_ms: u64,
    pub kind: SubjectKind,
    pub subject: Name,
    pub by: Actor,
    pub event: Event,
}

impl Entry {
    pub fn is_audited(&self) -> bool {
        matches!((&self.by, &self.event), (Actor::Operator(_), Event::Action(_)))
    }
}

/// The newest entries. Actions of operators are kept apart, so that a storm of registrations cannot push them out.
#[derive(Debug, Default)]
pub struct Journal {
    recent: Sharded<Ring>,
    audit: Mutex<Ring>,
    meters: Meters,
}

impl Journal {
    /// Totals of what was recorded.
    pub fn meters(&self) -> &Meters {
        &self.meters
    }

    /// Every entry is also logged at the debug level, under the target `journal`.
    pub fn record(&self, now: Now, kind: SubjectKind, subject: &Name, by: Actor, event: Event) {
        self.meters.count(kind, &event);
        tracing::debug!(target: "journal", ?kind, ?subject, by = ?by.to_string(), event = ?event.to_string());
        let entry = Entry { epoch_ms: now.epoch_ms, kind, subject: Name::clone(subject), by, event };
        match entry.is_audited() {
            true => self.audit.lock().push(entry, AUDIT_ENTRIES),
            false => self.recent.lock(&**subject).push(entry, ENTRIES_PER_SHARD),
        }
    }

    /// The entries that have not been taken for saving, oldest first.
    pub fn about(&self, kind: SubjectKind, subject: &str) -> Vec<Entry> {
        let wanted = |entry: &&Entry| entry.kind == kind && &*entry.subject == subject;
        let mut entries: Vec<_> = self.audit.lock().unsaved().filter(wanted).cloned().collect();
        entries.extend(self.recent.lock(subject).unsaved().filter(wanted).cloned());
        entries.sort_by_key(|entry| entry.epoch_ms);
        entries
    }

    /// Oldest first.
    pub fn unsaved_audit(&self) -> Vec<Entry> {
        self.audit.lock().unsaved().cloned().collect()
    }

    pub fn has_unsaved(&self) -> bool {
        self.audit.lock().unsaved > 0 || self.recent.each().any(|ring| ring.unsaved > 0)
    }

    /// The audited entries since the last call, for saving.
    pub fn take_audit(&self) -> Vec<Entry> {
        self.audit.lock().take_unsaved()
    }

    /// The others. No lock is held between the items.
    pub fn take_routine(&self) -> impl Iterator<Item = Entry> {
        self.recent.each().flat_map(|mut ring| ring.take_unsaved())
    }

    /// Of the entries in memory, saved or not. Newest first.
    pub fn newest(&self, count: usize, wanted: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        let mut found: Vec<Entry> = Vec::new();
        for ring in std::iter::once_with(|| self.audit.lock()).chain(self.recent.each()) {
            let floor = found.get(count.saturating_sub(1)).map_or(0, |entry| entry.epoch_ms);
            let candidates = ring.entries.iter().rev().filter(|entry| entry.epoch_ms > floor && wanted(entry));
            found.extend(candidates.take(count).cloned());
            drop(ring);
            found.sort_by_key(|entry| Reverse(entry.epoch_ms));
            found.truncate(count);
        }
        found
    }
}

#[derive(Debug, Default)]
struct Ring {
    entries: VecDeque<Entry>,
    /// How many of them, from the back.
    unsaved: usize,
}

impl Ring {
    fn push(&mut self, entry: Entry, limit: usize) {
        if self.entries.len() == limit {
            self.entries.pop_front();
        }
        self.entries.push_back(entry);
        self.unsaved = limit.min(self.unsaved + 1);
    }

    fn unsaved(&self) -> impl Iterator<Item = &Entry> {
        self.entries.range(self.entries.len() - self.unsaved..)
    }

    fn take_unsaved(&mut self) -> Vec<Entry> {
        let taken = self.unsaved().cloned().collect();
        self.unsaved = 0;
        taken
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tick;

    #[test]
    fn a_storm_is_bounded_and_spares_the_audit() {
        let (journal, name) = (Journal::default(), Name::from("orders"));
        let at = |epoch_ms| Now { tick: Tick::START, epoch_ms };
        let operator = Actor::operator("127.0.0.1:1".parse().unwrap(), None);
        journal.record(at(0), SubjectKind::Service, &name, operator.clone(), Event::Action("took it offline".into()));
        for time in 1..=5000 {
            journal.record(at(time), SubjectKind::Service, &name, Actor::Server, Event::Subscribed);
        }
        let entries = journal.about(SubjectKind::Service, "orders");
        assert_eq!(entries.len(), 1 + ENTRIES_PER_SHARD);
        assert_eq!(entries[0].by, operator);
        assert_eq!(entries.last().unwrap().epoch_ms, 5000);
    }
}
