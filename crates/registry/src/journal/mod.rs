//! A bounded record of what changed, when, by whom and why. It is for people: nothing else reads it.

mod event;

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

/// The newest entries. Actions of operators are kept apart, so that a storm of registrations cannot push them out.
#[derive(Debug, Default)]
pub struct Journal {
    recent: Sharded<VecDeque<Entry>>,
    audit: Mutex<VecDeque<Entry>>,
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
        let (mut entries, limit) = match (&by, &event) {
            (Actor::Operator(_), Event::Action(_)) => (self.audit.lock(), AUDIT_ENTRIES),
            _ => (self.recent.lock(&**subject), ENTRIES_PER_SHARD),
        };
        if entries.len() == limit {
            entries.pop_front();
        }
        entries.push_back(Entry { epoch_ms: now.epoch_ms, kind, subject: Name::clone(subject), by, event });
    }

    /// Oldest first.
    pub fn about(&self, kind: SubjectKind, subject: &str) -> Vec<Entry> {
        let wanted = |entry: &&Entry| entry.kind == kind && &*entry.subject == subject;
        let mut entries: Vec<_> = self.audit.lock().iter().filter(wanted).cloned().collect();
        entries.extend(self.recent.lock(subject).iter().filter(wanted).cloned());
        entries.sort_by_key(|entry| entry.epoch_ms);
        entries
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
