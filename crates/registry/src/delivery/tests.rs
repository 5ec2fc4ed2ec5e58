use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::*;
use crate::journal::{Event, Journal, SubjectKind};
use crate::{Address, ClientKind, Name, NodeId, Now, Profile, Tick};

const POLICY: RetryPolicy =
    RetryPolicy { ack_timeout: Duration::from_secs(5), pause: Duration::from_secs(1), attempts: u32::MAX };

/// One subscriber to a subject whose content is a number.
struct Rig {
    journal: Arc<Journal>,
    feed: Feed,
    outbox: Outbox<()>,
    subscription: Arc<Subscription>,
    revision: Revision,
    now: Now,
}

impl Rig {
    fn new(policy: RetryPolicy) -> Self {
        let journal = Arc::new(Journal::default());
        let mut outbox = Outbox::new(policy, Arc::clone(&journal));
        let (agent, app, filter) = Default::default();
        let (kind, origin, address) = (ClientKind::Connection, NodeId(1), Address::default());
        let subscriber = Arc::new(Profile { id: "c".into(), kind, origin, address, agent, app, since_epoch_ms: 0 });
        let interest =
            Interest { subscriber, kind: SubjectKind::Service, subject: "s".into(), filter, app: "a".into() };
        let subscription = outbox.add(interest, ());
        let mut feed = Feed::default();
        feed.add(Arc::clone(&subscription));
        let now = Now { tick: Tick::START, epoch_ms: 0 };
        Self { journal, feed, outbox, subscription, revision: Revision::default(), now }
    }

    fn change_to(&mut self, content: u64) {
        self.revision = Revision { version: self.revision.version + 1, digest: content };
        let (journal, version) = (&self.journal, self.revision.version);
        self.feed.start_round(
            Occasion { journal, kind: SubjectKind::Service, name: &"s".into(), version },
            0,
            self.now,
        );
    }

    /// The id and content of the next push, which is not written yet.
    fn pull(&mut self) -> Option<(PushId, u64)> {
        self.outbox.next(self.now, Waker::noop(), |_, (), _| Rendered::Message(self.revision, self.revision.digest))
    }

    fn send(&mut self) -> Option<(PushId, u64)> {
        self.pull().inspect(|&(id, _)| self.outbox.written(id, self.now))
    }

    fn ack(&mut self, id: PushId) {
        self.outbox.answered(id, true, self.now);
    }

    /// What is sent in that many seconds.
    fn wait(&mut self, seconds: u64) -> Vec<(PushId, u64)> {
        let second = |_| {
            self.now = self.now + Duration::from_secs(1);
            self.send()
        };
        (0..seconds).filter_map(second).collect()
    }

    fn events(&self) -> Vec<Event> {
        self.journal.about(SubjectKind::Service, "s").into_iter().map(|entry| entry.event).collect()
    }
}

#[test]
fn one_push_is_in_flight_and_the_next_holds_the_newest_view() {
    let mut rig = Rig::new(POLICY);
    rig.change_to(10);
    assert_eq!(rig.send(), Some((1, 10)));
    (11..100).for_each(|content| rig.change_to(content));
    assert_eq!(rig.send(), None);
    rig.ack(1);
    assert_eq!(rig.subscription.acknowledged(), 1);
    assert_eq!(rig.send(), Some((2, 99)));
    rig.ack(2);
    assert_eq!((rig.wait(20), rig.subscription.acknowledged()), (vec![], 90));
}

#[test]
fn what_the_subscriber_holds_is_not_sent_again_except_as_a_repeat() {
    let mut rig = Rig::new(POLICY);
    rig.change_to(10);
    rig.send();
    rig.ack(1);
    rig.change_to(11);
    rig.change_to(10);
    assert_eq!((rig.send(), rig.subscription.acknowledged()), (None, 3));
    rig.outbox.repeat_at(rig.subscription.id(), rig.now.tick + Duration::from_secs(1));
    assert_eq!(rig.wait(2), [(2, 10)]);
}

#[test]
fn the_timeout_starts_when_the_push_is_written() {
    let mut rig = Rig::new(POLICY);
    rig.change_to(10);
    assert_eq!(rig.pull(), Some((1, 10)));
    assert_eq!(rig.wait(60), []);
    rig.outbox.written(1, rig.now);
    assert_eq!(rig.wait(5), []);
    assert_eq!(rig.wait(1), [(2, 10)]);
    assert!(rig.events().contains(&Event::PushTimedOut));
}

#[test]
fn a_late_acknowledgement_counts() {
    for (lateness, retries) in [(5, 0), (7, 1)] {
        let mut rig = Rig::new(POLICY);
        rig.change_to(10);
        rig.send();
        assert_eq!(rig.wait(lateness).len(), retries);
        rig.ack(1);
        assert_eq!((rig.wait(30), rig.subscription.acknowledged()), (vec![], 1));
    }
}

#[test]
fn a_change_back_is_pushed_when_the_fate_of_the_push_between_is_unknown() {
    let mut rig = Rig::new(POLICY);
    rig.change_to(10);
    rig.send();
    rig.ack(1);
    rig.change_to(11);
    rig.send();
    rig.change_to(10);
    assert_eq!(rig.wait(5), [(3, 10)]);
}

#[test]
fn a_refused_push_is_retried_and_attempts_are_bounded() {
    let mut rig = Rig::new(RetryPolicy { attempts: 2, ..POLICY });
    rig.change_to(10);
    rig.send();
    rig.outbox.answered(1, false, rig.now);
    assert_eq!(rig.wait(60), [(2, 10)]);
    rig.change_to(11);
    assert_eq!(rig.send(), Some((3, 11)));
}

#[test]
fn a_round_is_one_journal_entry() {
    let mut rig = Rig::new(POLICY);
    rig.change_to(10);
    rig.send();
    rig.wait(2);
    assert_eq!(rig.events(), []);
    rig.ack(1);
    let [Event::Pushed(report)] = rig.events()[..] else { panic!("{:?}", rig.events()) };
    assert_eq!((report.version, report.acknowledged, report.failed, report.took.as_secs()), (1, 1, 0, 2));
}

/// Acknowledges and returns every notice that is due.
fn notices(rig: &mut Rig, watch: &NameWatch, doubt_until: Option<Tick>) -> Vec<NameNotice> {
    rig.subscription.mark_stale();
    let next = || {
        let render = |subscription: &Subscription, _: &mut (), _| {
            watch.render(subscription, 2, doubt_until, |name| &**name != "hidden")
        };
        let (id, notice) = rig.outbox.next(rig.now, Waker::noop(), render)?;
        rig.ack(id);
        Some(notice)
    };
    std::iter::from_fn(next).collect()
}

#[test]
fn a_name_watch_sends_the_difference_and_doubts_absence_after_a_cold_start() {
    let names = |list: &[&str]| list.iter().map(|&name| Name::from(name)).collect::<Vec<_>>();
    let changed = |name: &str, exists| NameNotice::Changed { name: name.into(), exists };
    let mut rig = Rig::new(POLICY);
    let watch = NameWatch::new(NamePattern::new("n", "*", "*"), names(&["known", "gone"]));
    names(&["a", "b", "c", "hidden", "known"]).iter().for_each(|name| watch.set(name, true));
    let found = |list, batch| NameNotice::Found { names: names(list), batch, batches: 2 };
    let doubt = Some(Tick::from_micros(1));
    assert_eq!(notices(&mut rig, &watch, doubt), [found(&["a", "b"], 1), found(&["c"], 2), NameNotice::CaughtUp]);
    for (name, exists) in [("blink", true), ("blink", false), ("d", true)] {
        watch.set(&name.into(), exists);
    }
    assert_eq!(notices(&mut rig, &watch, None), [changed("gone", false), changed("d", true)]);
}

#[test]
fn patterns_are_open_only_at_their_ends() {
    let matching = |pattern| {
        let names = ["pay", "pay-api", "prepay", "repay-job"];
        names.into_iter().filter(|name| NamePattern::new("n", "g", pattern).matches("n", "g", name)).collect::<Vec<_>>()
    };
    assert_eq!(matching("pay"), ["pay"]);
    assert_eq!(matching("pay*"), ["pay", "pay-api"]);
    assert_eq!(matching("*pay"), ["pay", "prepay"]);
    assert_eq!(matching("*pay-*"), ["pay-api", "repay-job"]);
    assert_eq!(matching("p*y"), [""; 0]);
    assert!(!NamePattern::new("n", "*", "*").matches("other", "g", "pay"));
}
