//! Registries that tell each other their rows, in whatever order a test delivers them.

use std::collections::BTreeSet;

use rollcall_registry::services::{Instance, Services, Weight};
use rollcall_registry::{Ending, Report, Row, Seen};

use crate::rig::{GRACE_SECONDS, Rig, address, instance, service};

/// Rows on their way from a run.
struct Message {
    run: u64,
    rows: Vec<Row<Services>>,
    seen: Seen,
    is_snapshot: bool,
}

fn nodes() -> [Rig; 3] {
    [1, 2, 3].map(Rig::of_run)
}

impl Rig {
    fn news(&self) -> Message {
        let (rows, seen) = self.registry.take_news();
        Message { run: self.registry.rules().run, rows, seen, is_snapshot: false }
    }

    fn snapshot(&self) -> Message {
        let (rows, seen) = self.registry.snapshot();
        Message { run: self.registry.rules().run, rows, seen, is_snapshot: true }
    }

    /// `also` are the runs that it follows besides the sender's.
    fn hear(&self, Message { run, mut rows, seen, is_snapshot }: Message, also: &[u64]) {
        let followed: BTreeSet<_> = also.iter().copied().chain([run]).collect();
        let merge = self.registry.merge(Report { run, seen: &seen, then: self.now.tick, followed: &followed });
        if is_snapshot {
            rows.extend(merge.gaps_in(&rows));
        }
        rows.into_iter().for_each(|row| merge.take(row, self.now));
        merge.finish(is_snapshot);
    }
}

#[test]
fn the_removal_of_a_moved_clients_old_record_may_overtake_its_new_one() {
    let [mut old, mut new, third] = nodes();
    let client = old.provider("s", 1);
    new.hear(old.snapshot(), &[]);
    third.hear(old.news(), &[]);

    let _moved = new.provider("s", 1);
    old.hear(new.snapshot(), &[]);
    old.registry.end(&client, Ending::Closed, old.now);
    third.hear(old.news(), &[2]);
    assert_eq!(third.shown("s"), "1/a/1");
}

#[test]
fn an_old_checkpoint_neither_deletes_a_newer_record_nor_brings_back_an_ended_one() {
    let [mut first, mut second, _] = nodes();
    let _ended = (first.provider("s", 1), first.provider("s", 2));
    second.hear(first.news(), &[]);
    let _unheard = first.provider("s", 3);
    second.registry.lose(1, second.now.tick, second.now);
    let _newer = second.provider("s", 4);
    let stranger = second.connect();
    second.registry.deregister(&stranger, &service("s"), &address(1), second.now);

    let restarted = first.restart();
    let (from_restarted, from_second) = (restarted.snapshot(), second.snapshot());
    second.hear(from_restarted, &[]);
    restarted.hear(from_second, &[]);
    assert_eq!([second.shown("s"), restarted.shown("s")], ["2/a/1 3/a/1 4/a/1"; 2]);
}

#[test]
fn a_lost_nodes_records_go_after_the_grace_period_and_return_with_it() {
    let [mut lost, mut other, mut late] = nodes();
    let _client = lost.provider("s", 1);
    other.hear(lost.news(), &[]);
    other.registry.lose(1, other.now.tick, other.now);
    other.wait(GRACE_SECONDS - 1);
    late.wait(GRACE_SECONDS - 1);
    late.hear(other.snapshot(), &[]);
    assert_eq!(late.shown("s"), "1/a/1");
    for node in [&mut other, &mut late] {
        node.wait(2);
        assert_eq!(node.shown("s"), "", "passing a record on does not renew it");
    }
    lost.hear(other.snapshot(), &[]);
    other.hear(lost.snapshot(), &[]);
    assert_eq!([lost.shown("s"), other.shown("s")], ["1/a/1"; 2]);
}

#[test]
fn rival_claims_for_a_lease_show_as_one_until_a_heartbeat_settles_them() {
    let [mut first, second, _] = nodes();
    first.registry.register_lease(&service("s"), instance(1), first.now).unwrap();
    first.wait(20);
    second.registry.register_lease(&service("s"), instance(1), second.now).unwrap();
    first.hear(second.news(), &[]);
    second.hear(first.news(), &[]);
    assert_eq!([first.shown("s"), second.shown("s")], ["1/a/1"; 2], "the healthy claim counts");

    second.registry.beat(&service("s"), &address(1), second.now);
    first.hear(second.news(), &[]);
    assert_eq!(first.registry.read(service("s").full(), |subject| subject.records().len()), Some(1));
    assert!(first.registry.clients().is_empty());
}

#[test]
fn a_client_on_two_nodes_that_lose_each_other_and_restart_is_still_listed() {
    let [mut first, mut second, _] = nodes();
    let _links = (first.provider("s", 1), second.provider("s", 1));
    second.hear(first.news(), &[]);
    first.hear(second.news(), &[]);
    first.registry.lose(2, first.now.tick, first.now);
    second.registry.lose(1, second.now.tick, second.now);
    let (first, second) = (first.restart(), second.restart());
    first.hear(second.snapshot(), &[]);
    second.hear(first.snapshot(), &[]);
    assert_eq!([first.shown("s"), second.shown("s")], ["1/a/1"; 2]);
}

#[test]
fn a_client_that_left_a_frozen_node_is_shown_once_and_goes_with_its_new_connection() {
    let [mut frozen, mut other, _] = nodes();
    let _old = frozen.provider("s", 1);
    other.hear(frozen.news(), &[]);
    let client = other.connect();
    other
        .registry
        .register(&client, &service("s"), [Instance { weight: Weight(2.0), ..instance(1) }], other.now)
        .unwrap();
    other.registry.lose(1, other.now.tick, other.now);
    assert_eq!(other.shown("s"), "1/a/2");
    other.registry.end(&client, Ending::Closed, other.now);
    assert_eq!(other.shown("s"), "");
}
