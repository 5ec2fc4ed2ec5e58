//! Reading the journals of all nodes. A change is in the journal of the node on which it was made.

mod archive;
mod files;
mod happening;

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashSet;
use rollcall_access::{Action, Caller, Resource};
use rollcall_config::ConfigKey;
use rollcall_node::cluster::{Answers, Member, PATIENCE, Question};
use rollcall_node::naming::resource;
use rollcall_registry::Name;
use rollcall_registry::journal::{Actor, Entry, Event, SubjectKind};
use rollcall_registry::services::ServiceKey;
use serde::{Deserialize, Serialize};

pub(crate) use self::archive::Archive;
pub use self::happening::{Happening, Subject};
use crate::names::spellings;
use crate::paging::Share;
use crate::{Failure, Operations, Page, Paging, Search};

/// How far back the list of recent changes goes on each node.
const RECENT_CHANGES: usize = 1000;

/// An entry, and the node in whose journal it is. That is empty on a standalone server.
#[derive(Clone, Debug)]
pub struct Noted {
    pub node: String,
    pub entry: Entry,
}

#[derive(Serialize, Deserialize)]
struct Timeline {
    kind: SubjectKind,
    subject: Name,
    first: usize,
}

#[derive(Serialize, Deserialize)]
struct AuditTrail {
    search: Search,
    first: usize,
}

#[derive(Serialize, Deserialize)]
struct RecentChanges;

impl Question for Timeline {
    const NAME: &'static str = "timeline";
    type Answer = Share<Entry>;
}

impl Question for AuditTrail {
    const NAME: &'static str = "audit-trail";
    type Answer = Share<Entry>;
}

impl Question for RecentChanges {
    const NAME: &'static str = "recent-changes";
    type Answer = Vec<Entry>;
}

fn newest(mut oldest_first: Vec<Entry>, count: usize) -> Share<Entry> {
    let total = oldest_first.len();
    oldest_first.reverse();
    oldest_first.truncate(count);
    (oldest_first, total)
}

fn noted(member: &Member, entry: Entry) -> Noted {
    Noted { node: member.address.clone(), entry }
}

/// Newest first, if each node's entries are.
fn interleave(answered: impl IntoIterator<Item = (Member, Vec<Entry>)>) -> Vec<Noted> {
    let of_one = |(member, entries): (Member, Vec<Entry>)| entries.into_iter().map(move |entry| noted(&member, entry));
    let mut all: Vec<_> = answered.into_iter().flat_map(of_one).collect();
    all.sort_by_key(|noted| Reverse(noted.entry.epoch_ms));
    all
}

fn require_reading(caller: &Caller, kind: SubjectKind, subject: &Name) -> Result<(), Failure> {
    Ok(match kind {
        SubjectKind::Service => caller.require(Action::Read, resource(&ServiceKey::of(subject))),
        SubjectKind::Config => caller.require(Action::Read, ConfigKey::of(subject).resource()),
        SubjectKind::Topic => caller.require(Action::Read, Resource::Topic(subject)),
        _ => caller.require(Action::Read, Resource::Server),
    }?)
}

/// Whether `words` hold the address, and not merely a longer one.
fn mentions(words: &str, address: &str) -> bool {
    words.split([' ', ',', ';', '(', ')']).any(|word| word.trim_end_matches([':', '.']) == address)
}

/// Keeps what is about an address, and on each node the round of pushes that came next. Takes the newest first.
fn narrow(all: Vec<Noted>, spellings: &[String]) -> Vec<Noted> {
    let (mut is_owed, mut pushed_on) = (false, HashSet::default());
    let is_relevant = |Noted { node, entry }: &Noted| {
        if matches!(entry.event, Event::Pushed(_)) {
            return is_owed && pushed_on.insert(node.clone());
        }
        let words = entry.event.to_string();
        let is_about_it = spellings.iter().any(|address| mentions(&words, address));
        if is_about_it || entry.event.address().is_some() {
            is_owed = is_about_it;
            pushed_on.clear();
        }
        is_about_it
    };
    let mut kept: Vec<_> = all.into_iter().rev().filter(is_relevant).collect();
    kept.reverse();
    kept
}

fn is_a_change(entry: &Entry) -> bool {
    let is_delivery = matches!(
        entry.event,
        Event::Subscribed | Event::Unsubscribed | Event::Pushed(_) | Event::PushTimedOut | Event::PushRefused
    );
    !is_delivery
        && (entry.kind != SubjectKind::Client || matches!(entry.by, Actor::Operator(_)))
        && &*entry.subject != "*"
}

impl Operations {
    pub(crate) fn answer_about_the_journal(self: &Arc<Self>) {
        let (cluster, archive) = (self.node().cluster(), Arc::clone(&self.archive));
        cluster.answer(move |Timeline { kind, subject, first }| {
            Arc::clone(&archive).consult(move |archive| newest(archive.about(kind, &subject), first))
        });
        let archive = Arc::clone(&self.archive);
        cluster.answer(move |AuditTrail { search, first }| {
            Arc::clone(&archive).consult(move |archive| {
                let mut entries = archive.audit_trail();
                let words = |entry: &Entry| format!("{} {} {}", entry.subject, entry.by, entry.event);
                entries.retain(|entry| search.is_empty() || search.finds(&words(entry)));
                newest(entries, first)
            })
        });
        self.answer(|this, RecentChanges| this.node().journal().newest(RECENT_CHANGES, is_a_change));
    }

    /// What happened to a subject, or to one `HOST:PORT` of it, newest first. It need not exist any more.
    pub async fn timeline(
        &self,
        caller: &Caller,
        subject: &Subject,
        address: Option<&str>,
        paging: Paging,
    ) -> Result<Page<Noted>, Failure> {
        let (kind, subject) = subject.journalled()?;
        require_reading(caller, kind, &subject)?;
        let address = address.map(spellings).transpose()?;
        let first = if address.is_some() { usize::MAX } else { paging.end() };
        let shares = self.node().cluster().ask(&Timeline { kind, subject, first }, PATIENCE).await;
        let Some(address) = address else { return Ok(merge(shares, paging)) };
        let all = interleave(shares.answered.into_iter().map(|(member, (entries, _))| (member, entries)));
        Ok(paging.of(narrow(all, &address.map(|it| it.to_string()))).lacking(shares.unreachable))
    }

    /// The latest changes to anything that the caller may read, newest first, since each node last started.
    pub async fn recent(&self, caller: &Caller, paging: Paging) -> Page<Noted> {
        let answers = self.node().cluster().ask(&RecentChanges, PATIENCE).await;
        let is_readable = |Noted { entry, .. }: &Noted| require_reading(caller, entry.kind, &entry.subject).is_ok();
        paging.of(interleave(answers.answered).into_iter().filter(is_readable)).lacking(answers.unreachable)
    }

    /// What operators did, newest first. `search` looks at the subject, the operator and the words.
    pub async fn audit(&self, caller: &Caller, search: &Search, paging: Paging) -> Result<Page<Noted>, Failure> {
        caller.require(Action::Read, Resource::Server)?;
        let question = AuditTrail { search: search.clone(), first: paging.end() };
        Ok(merge(self.node().cluster().ask(&question, PATIENCE).await, paging))
    }
}

fn merge(shares: Answers<Share<Entry>>, paging: Paging) -> Page<Noted> {
    paging.merge(shares, noted, |noted| Reverse(noted.entry.epoch_ms))
}
