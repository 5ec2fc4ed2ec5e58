use rollcall_registry::Ending;
use rollcall_registry::services::{Beat, Instance, Metadata, Weight};

use crate::rig::{GRACE_SECONDS, Rig, address, instance, service};

#[test]
fn a_record_that_the_server_cut_off_lasts_the_grace_period_and_a_further_restart_does_not_renew_it() {
    let mut rig = Rig::new();
    let (cut_off, closed) = (rig.provider("s", 1), rig.provider("s", 2));
    rig.registry.end(&cut_off, Ending::ServerStalled, rig.now);
    rig.registry.end(&closed, Ending::Closed, rig.now);
    rig.wait(30);
    rig.provider("s", 3);
    let mut rig = rig.restart();
    rig.wait(20);
    let mut rig = rig.restart();
    rig.wait(GRACE_SECONDS - 51);
    assert_eq!(rig.shown("s"), "1/a/1 3/a/1");
    rig.wait(1);
    assert_eq!(rig.shown("s"), "3/a/1");
    rig.wait(30);
    assert_eq!(rig.shown("s"), "");
}

#[test]
fn a_client_that_comes_back_takes_its_record_over_without_a_change() {
    let mut rig = Rig::new();
    (1..=3).for_each(|port| drop(rig.provider("s", port)));
    let mut rig = rig.restart();
    let before = rig.view("s").revision;
    let back = rig.provider("s", 1);
    assert_eq!(rig.view("s").revision, before);

    let (changed, leaving) = (rig.connect(), rig.connect());
    rig.registry.register(&changed, &service("s"), [Instance { weight: Weight(7.0), ..instance(2) }], rig.now).unwrap();
    rig.registry.deregister(&leaving, &service("s"), &address(3), rig.now);
    assert_eq!(rig.shown("s"), "1/a/1 2/a/7");
    rig.wait(2 * GRACE_SECONDS);
    rig.registry.end(&back, Ending::Closed, rig.now);
    assert_eq!(rig.shown("s"), "2/a/7");
}

#[test]
fn a_reused_address_leaves_its_other_provisional_records_ten_seconds() {
    let mut rig = Rig::new();
    (1..=2).for_each(|port| drop(rig.provider("old", port)));
    let mut rig = rig.restart();
    rig.provider("new", 1);
    rig.wait(9);
    assert_eq!(rig.shown("old"), "1/a/1 2/a/1");
    rig.wait(1);
    assert_eq!(rig.shown("old"), "2/a/1");
}

#[test]
fn an_old_connection_that_closes_after_the_new_one_registered_leaves_no_ghost() {
    let mut rig = Rig::new();
    let (old, new) = (rig.provider("s", 1), rig.provider("s", 1));
    rig.registry.end(&old, Ending::Moved, rig.now);
    rig.registry.end(&new, Ending::Closed, rig.now);
    assert_eq!(rig.shown("s"), "");
}

#[test]
fn a_lease_that_beats_seldom_is_waited_for_and_a_beat_speaks_for_its_own_service_alone() {
    let rig = Rig::new();
    let seldom = Metadata::new(&mut [("preserved.ip.delete.timeout", "300000")]).unwrap();
    rig.registry.register_lease(&service("seldom"), Instance { metadata: seldom, ..instance(1) }, rig.now).unwrap();
    rig.registry.register_lease(&service("often"), instance(1), rig.now).unwrap();
    let mut rig = rig.restart();
    assert_ne!(rig.registry.beat(&service("often"), &address(1), rig.now), Beat::Unknown);
    rig.wait(299);
    assert_eq!((&*rig.shown("seldom"), &*rig.shown("often")), ("1/a/1", ""));
}
