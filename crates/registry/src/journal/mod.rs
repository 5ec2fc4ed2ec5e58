//! A bounded record of what changed, when, by whom and why. It is for people: nothing else reads it.

mod event;

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

pub use event::{Cause, Event, RoundReport};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};

use crate::meters::Meters;
use crate::{Name, Now, Profile, Sharded};

/// Times 64 shards.
const ENTRIES_PER_SHARD: usize = 1024;
const AUDIT_ENTRIES: usize = 10_000;
const REFUSED_LOGINS: usize = 10_000;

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

/// Each is bounded by itself, in memory and on disk, so that a flood of one kind pushes out nothing of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trail {
    /// What operators did.
    Audit,
    /// Any stranger can cause these.
    RefusedLogins,
    Routine,
}

impl Entry {
    pub fn trail(&self) -> Trail {
        match (&self.by, &self.event, self.kind) {
            (Actor::Operator(_), Event::Action(_), _) => Trail::Audit,
            (Actor::Operator(_), Event::Remark(_), SubjectKind::User) => Trail::RefusedLogins,
            _ => Trail::Routine,
        }
    }
}

/// The newest entries of each [`Trail`].
#[derive(Debug, Default)]
pub struct Journal {
    recent: Sharded<Ring>,
    audit: Mutex<Ring>,
    refused_logins: Mutex<Ring>,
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
        tracing::debug!(target: "journal", ?kind, subject = &**subject, by = by.to_string(), event = event.to_string());
        let entry = Entry { epoch_ms: now.epoch_ms, kind, subject: Name::clone(subject), by, event };
        match entry.trail() {
            Trail::Audit => self.audit.lock().push(entry, AUDIT_ENTRIES),
            Trail::RefusedLogins => self.refused_logins.lock().push(entry, REFUSED_LOGINS),
            Trail::Routine => self.recent.lock(&**subject).push(entry, ENTRIES_PER_SHARD),
        }
    }

    /// The entries that have not been taken for saving, oldest first.
    pub fn about(&self, kind: SubjectKind, subject: &str) -> Vec<Entry> {
        let wanted = |entry: &&Entry| entry.kind == kind && &*entry.subject == subject;
        let mut entries = Vec::new();
        for ring in self.reserved().chain(std::iter::once_with(|| self.recent.lock(subject))) {
            entries.extend(ring.unsaved().filter(wanted).cloned());
        }
        entries.sort_by_key(|entry| entry.epoch_ms);
        entries
    }

    /// Oldest first.
    pub fn unsaved_audit(&self) -> Vec<Entry> {
        self.audit.lock().unsaved().cloned().collect()
    }

    pub fn has_unsaved(&self) -> bool {
        self.reserved().chain(self.recent.each()).any(|ring| ring.unsaved > 0)
    }

    /// The entries since the last call that are not routine, for saving.
    pub fn take_reserved(&self) -> impl Iterator<Item = Entry> {
        self.reserved().flat_map(|mut ring| ring.take_unsaved())
    }

    /// The others. No lock is held between the items.
    pub fn take_routine(&self) -> impl Iterator<Item = Entry> {
        self.recent.each().flat_map(|mut ring| ring.take_unsaved())
    }

    /// Of the entries in memory, saved or not. Newest first.
    pub fn newest(&self, count: usize, wanted: impl Fn(&Entry) -> bool) -> Vec<Entry> {
        let mut found: Vec<Entry> = Vec::new();
        for ring in self.reserved().chain(self.recent.each()) {
            let floor = found.get(count.saturating_sub(1)).map_or(0, |entry| entry.epoch_ms);
            let candidates = ring.entries.iter().rev().filter(|entry| entry.epoch_ms > floor && wanted(entry));
            found.extend(candidates.take(count).cloned());
            drop(ring);
            found.sort_by_key(|entry| Reverse(entry.epoch_ms));
            found.truncate(count);
        }
        found
    }

    /// Locks the rings that are not routine, one at a time.
    fn reserved(&self) -> impl Iterator<Item = MutexGuard<'_, Ring>> {
        [&self.audit, &self.refused_logins].into_iter().map(Mutex::lock)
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
    fn each_trail_keeps_its_newest_entries_whatever_floods_the_others() {
        let (journal, name) = (Journal::default(), Name::from("ann"));
        let operator = Actor::operator("127.0.0.1:1".parse().unwrap(), None);
        let trails = [
            (Trail::Audit, AUDIT_ENTRIES, operator.clone(), Event::Action("set the password".into())),
            (Trail::RefusedLogins, REFUSED_LOGINS, operator, Event::Remark("was refused a login".into())),
            (Trail::Routine, ENTRIES_PER_SHARD, Actor::Server, Event::Subscribed),
        ];
        for (_, limit, by, event) in &trails {
            for epoch_ms in 0..=*limit as u64 {
                journal.record(
                    Now { tick: Tick::START, epoch_ms },
                    SubjectKind::User,
                    &name,
                    by.clone(),
                    event.clone(),
                );
            }
        }
        let kept = journal.about(SubjectKind::User, "ann");
        for (trail, limit, ..) in trails {
            let times = kept.iter().filter(|entry| entry.trail() == trail).map(|entry| entry.epoch_ms);
            assert!(times.eq(1..=limit as u64), "{trail:?}");
        }
    }
}
