use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use foldhash::HashMap;

use super::round::Round;
use super::subscription::Mailbox;
use super::{Interest, Subscription, SubscriptionId};
use crate::journal::{Actor, Event, Journal};
use crate::{Now, Tick};

/// Counts the messages of one outbox from 1. An acknowledgement names it.
pub type PushId = u64;

/// Which state of a subject a message shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Revision {
    pub version: u64,
    /// Equal for equal contents. A subscriber is not sent what it holds already.
    pub digest: u64,
}

/// What a transport makes of a stale subscription.
pub enum Rendered<M> {
    Message(Revision, M),
    /// Ask again then, or at the next change if that comes first.
    Later(Tick),
    Nothing,
}

impl<M> Rendered<M> {
    pub fn map<N>(self, convert: impl FnOnce(M) -> N) -> Rendered<N> {
        match self {
            Self::Message(revision, message) => Rendered::Message(revision, convert(message)),
            Self::Later(at) => Rendered::Later(at),
            Self::Nothing => Rendered::Nothing,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    /// Counted from [`Outbox::written`].
    pub ack_timeout: Duration,
    pub pause: Duration,
    /// How often one change is sent before the subscriber is left to wait for the next.
    pub attempts: u32,
}

/// The subscriptions of one transport, and the state of their pushes. `T` is what the transport needs to render one.
///
/// Each subscription has at most one unacknowledged push. The transport calls [`Outbox::next`] whenever it can write:
/// after the waker was woken, after any other call here, and at [`Outbox::deadline`].
pub struct Outbox<T> {
    policy: RetryPolicy,
    journal: Arc<Journal>,
    mailbox: Arc<Mailbox>,
    slots: HashMap<SubscriptionId, Box<Slot<T>>>,
    /// Perhaps stale. One that is waiting for an acknowledgement is passed over, and comes back when that is settled.
    ready: VecDeque<SubscriptionId>,
    unanswered: HashMap<PushId, SubscriptionId>,
    timers: BTreeSet<(Tick, SubscriptionId, Timer)>,
    last_push: PushId,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    AckTimeout,
    Again,
    Repeat,
}

struct Slot<T> {
    subscription: Arc<Subscription>,
    target: T,
    /// The digest of what the subscriber holds, if that is known.
    held: Option<u64>,
    /// The next push goes out even if the subscriber holds it.
    repeat: bool,
    flight: Option<Flight>,
    /// The last push that timed out, whose acknowledgement still counts.
    overdue: Option<(PushId, Revision)>,
    failures: u32,
    /// By [`Timer`].
    armed: [Tick; 3],
}

struct Flight {
    id: PushId,
    revision: Revision,
    round: Option<Arc<Round>>,
}

impl<T> Outbox<T> {
    pub fn new(policy: RetryPolicy, journal: Arc<Journal>) -> Self {
        Self {
            policy,
            journal,
            mailbox: Arc::default(),
            slots: HashMap::default(),
            ready: VecDeque::new(),
            unanswered: HashMap::default(),
            timers: BTreeSet::new(),
            last_push: 0,
        }
    }

    /// The new subscription is current. Hand it to a [`Feed`](super::Feed) to have it marked.
    pub fn add(&mut self, interest: Interest, target: T) -> Arc<Subscription> {
        let subscription = Arc::new(Subscription::new(interest, Arc::clone(&self.mailbox)));
        let slot = Slot {
            subscription: Arc::clone(&subscription),
            target,
            held: None,
            repeat: false,
            flight: None,
            overdue: None,
            failures: 0,
            armed: [Tick::NEVER; 3],
        };
        self.slots.insert(subscription.id(), Box::new(slot));
        subscription
    }

    pub fn remove(&mut self, id: SubscriptionId) -> Option<T> {
        for timer in [Timer::AckTimeout, Timer::Again, Timer::Repeat] {
            self.arm(id, timer, Tick::NEVER);
        }
        let slot = self.slots.remove(&id)?;
        for push in slot.flight.map(|flight| flight.id).into_iter().chain(slot.overdue.map(|(push, _)| push)) {
            self.unanswered.remove(&push);
        }
        Some(slot.target)
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn target_mut(&mut self, id: SubscriptionId) -> Option<&mut T> {
        self.slots.get_mut(&id).map(|slot| &mut slot.target)
    }

    /// Says what the subscriber was given by another way, such as the reply to its subscribe.
    pub fn assume_held(&mut self, id: SubscriptionId, revision: Revision) {
        if let Some(slot) = self.slots.get_mut(&id) {
            slot.held = Some(revision.digest);
        }
    }

    /// Has the newest view pushed at `at`, even if the subscriber holds it.
    pub fn repeat_at(&mut self, id: SubscriptionId, at: Tick) {
        self.arm(id, Timer::Repeat, at);
    }

    /// An id for a message that belongs to no subscription.
    pub fn new_push_id(&mut self) -> PushId {
        self.last_push += 1;
        self.last_push
    }

    pub fn deadline(&self) -> Tick {
        self.timers.first().map_or(Tick::NEVER, |(at, ..)| *at)
    }

    /// The next push to write. `render` is told the id that it will have. With none, `waker` is woken when a subscription turns stale.
    pub fn next<M>(
        &mut self,
        now: Now,
        waker: &Waker,
        mut render: impl FnMut(&Subscription, &mut T, PushId) -> Rendered<M>,
    ) -> Option<(PushId, M)> {
        self.fire_timers(now);
        self.mailbox.collect(waker, &mut self.ready);
        while let Some(id) = self.ready.pop_front() {
            let Some(slot) = self.slots.get_mut(&id) else { continue };
            if slot.flight.is_some() || !slot.subscription.is_stale() {
                continue;
            }
            let round = slot.subscription.take_mark();
            match render(&slot.subscription, &mut slot.target, self.last_push + 1) {
                Rendered::Message(revision, _) if !slot.repeat && slot.held == Some(revision.digest) => {
                    slot.subscription.holds(revision.version);
                }
                Rendered::Message(revision, message) => {
                    self.last_push += 1;
                    slot.flight = Some(Flight { id: self.last_push, revision, round });
                    (slot.repeat, slot.held) = (false, None);
                    self.unanswered.insert(self.last_push, id);
                    return Some((self.last_push, message));
                }
                Rendered::Later(at) => self.arm(id, Timer::Again, at),
                Rendered::Nothing => {}
            }
        }
        None
    }

    /// The push has left, so its timeout starts. Until then a slow reader costs nothing more.
    pub fn written(&mut self, push: PushId, now: Now) {
        if let Some(&id) = self.unanswered.get(&push) {
            self.arm(id, Timer::AckTimeout, now.tick + self.policy.ack_timeout);
        }
    }

    /// The target of a push that is not answered yet.
    pub fn awaiting(&self, push: PushId) -> Option<&T> {
        self.slots.get(self.unanswered.get(&push)?).map(|slot| &slot.target)
    }

    /// Takes the subscriber's answer to a push. An unknown id is ignored.
    pub fn answered(&mut self, push: PushId, accepted: bool, now: Now) {
        let Some(id) = self.unanswered.remove(&push) else { return };
        let Some(slot) = self.slots.get_mut(&id) else { return };
        if let Some((_, revision)) = slot.overdue.take_if(|(overdue, _)| *overdue == push) {
            if !accepted {
                return;
            }
            slot.subscription.holds(revision.version);
            match &slot.flight {
                None => slot.held = Some(revision.digest),
                // Otherwise a subscriber that is always a little late would be pushed to for ever.
                Some(retry) if retry.revision.digest == revision.digest => self.land(id, now),
                Some(_) => {}
            }
        } else if accepted {
            self.land(id, now);
        } else {
            self.fail(id, Event::PushRefused, now);
        }
    }

    fn land(&mut self, id: SubscriptionId, now: Now) {
        let Some((slot, flight)) = self.end_flight(id, true, now) else { return };
        slot.subscription.holds(flight.revision.version);
        (slot.held, slot.failures) = (Some(flight.revision.digest), 0);
        let overdue = slot.overdue.take().map(|(push, _)| push);
        for push in overdue.into_iter().chain([flight.id]) {
            self.unanswered.remove(&push);
        }
    }

    fn fail(&mut self, id: SubscriptionId, event: Event, now: Now) {
        let policy = self.policy;
        let Some((slot, flight)) = self.end_flight(id, false, now) else { return };
        slot.failures = (slot.failures + 1) % policy.attempts;
        let again = if slot.failures == 0 { Tick::NEVER } else { now.tick + policy.pause };
        let subscription = Arc::clone(&slot.subscription);
        if let Some((forgotten, _)) = slot.overdue.replace((flight.id, flight.revision)) {
            self.unanswered.remove(&forgotten);
        }
        self.arm(id, Timer::Again, again);
        let Interest { subscriber, kind, subject, .. } = subscription.interest();
        self.journal.record(now, *kind, subject, Actor::client(subscriber), event);
    }

    fn end_flight(&mut self, id: SubscriptionId, acknowledged: bool, now: Now) -> Option<(&mut Slot<T>, Flight)> {
        self.arm(id, Timer::AckTimeout, Tick::NEVER);
        let slot = self.slots.get_mut(&id)?;
        let flight = slot.flight.take()?;
        if let Some(round) = &flight.round {
            round.answered(acknowledged, now.tick);
        }
        self.ready.push_back(id);
        Some((slot, flight))
    }

    fn fire_timers(&mut self, now: Now) {
        while let Some(&(at, id, timer)) = self.timers.first()
            && at <= now.tick
        {
            self.arm(id, timer, Tick::NEVER);
            if timer == Timer::AckTimeout {
                self.fail(id, Event::PushTimedOut, now);
            } else if let Some(slot) = self.slots.get_mut(&id) {
                slot.repeat |= timer == Timer::Repeat;
                slot.subscription.mark_stale();
            }
        }
    }

    fn arm(&mut self, id: SubscriptionId, timer: Timer, at: Tick) {
        let Some(slot) = self.slots.get_mut(&id) else { return };
        let before = std::mem::replace(&mut slot.armed[timer as usize], at);
        if before != Tick::NEVER {
            self.timers.remove(&(before, id, timer));
        }
        if at != Tick::NEVER {
            self.timers.insert((at, id, timer));
        }
    }
}
