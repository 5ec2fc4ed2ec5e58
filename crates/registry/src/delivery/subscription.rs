use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use compact_str::CompactString;
use parking_lot::Mutex;

use super::round::Round;
use crate::journal::SubjectKind;
use crate::{Name, Profile, Tick};

/// Unique in the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SubscriptionId(u64);

/// Who wants what, for listings and the journal.
#[derive(Debug)]
pub struct Interest {
    pub subscriber: Arc<Profile>,
    pub kind: SubjectKind,
    pub subject: Name,
    /// Narrows the view, as the subscriber spelt it: for a service, its clusters.
    pub filter: CompactString,
    pub app: CompactString,
}

/// The part of a subscription that its subject and its transport share.
#[derive(Debug)]
pub struct Subscription {
    id: SubscriptionId,
    interest: Interest,
    mailbox: Arc<Mailbox>,
    mark: Mutex<Mark>,
    acknowledged: AtomicU64,
}

#[derive(Debug, Default)]
struct Mark {
    /// Set from the first mark until the outbox renders a push, so that further marks cost nothing.
    stale: bool,
    round: Option<Arc<Round>>,
    /// The version and time of the first change since the subscriber last caught up; version zero before any.
    first_owed: (u64, Tick),
}

impl Subscription {
    pub(super) fn new(interest: Interest, mailbox: Arc<Mailbox>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = SubscriptionId(NEXT_ID.fetch_add(1, Relaxed));
        Self { id, interest, mailbox, mark: Mutex::default(), acknowledged: AtomicU64::new(0) }
    }

    pub fn id(&self) -> SubscriptionId {
        self.id
    }

    pub fn interest(&self) -> &Interest {
        &self.interest
    }

    /// The newest version that the subscriber is known to hold; zero before its first acknowledgement.
    pub fn acknowledged(&self) -> u64 {
        self.acknowledged.load(Relaxed)
    }

    /// Since when the subscriber has owed an acknowledgement, given the subject's version and when that was made.
    pub fn behind_since(&self, version: u64, changed: Tick) -> Option<Tick> {
        let (held, (first_owed, since)) = (self.acknowledged(), self.mark.lock().first_owed);
        (first_owed > 0 && held < version).then_some(if held < first_owed { since } else { changed })
    }

    pub fn mark_stale(&self) {
        self.mark(None);
    }

    pub(super) fn mark(&self, round: Option<&Arc<Round>>) {
        let mut mark = self.mark.lock();
        if let Some(round) = round {
            if self.acknowledged() >= mark.first_owed.0 {
                mark.first_owed = round.change();
            }
            mark.round = Some(Arc::clone(round));
        }
        if !std::mem::replace(&mut mark.stale, true) {
            drop(mark);
            self.mailbox.post(self.id);
        }
    }

    pub(super) fn is_stale(&self) -> bool {
        self.mark.lock().stale
    }

    /// Call this before rendering: a change that comes later then marks the subscription again.
    pub(super) fn take_mark(&self) -> Option<Arc<Round>> {
        let mut mark = self.mark.lock();
        mark.stale = false;
        mark.round.take()
    }

    pub(super) fn holds(&self, version: u64) {
        self.acknowledged.fetch_max(version, Relaxed);
    }
}

/// The subscriptions of one outbox that have turned stale.
#[derive(Debug, Default)]
pub(super) struct Mailbox(Mutex<Letters>);

#[derive(Debug, Default)]
struct Letters {
    stale: Vec<SubscriptionId>,
    waker: Option<Waker>,
}

impl Mailbox {
    fn post(&self, id: SubscriptionId) {
        let mut letters = self.0.lock();
        letters.stale.push(id);
        let waker = letters.waker.take();
        drop(letters);
        if let Some(waker) = waker {
            waker.wake();
        }
    }

    /// Empties the mailbox into `into`; the next post wakes `waker`.
    pub(super) fn collect(&self, waker: &Waker, into: &mut impl Extend<SubscriptionId>) {
        let mut letters = self.0.lock();
        into.extend(letters.stale.drain(..));
        if !letters.waker.as_ref().is_some_and(|known| known.will_wake(waker)) {
            letters.waker = Some(waker.clone());
        }
    }
}
