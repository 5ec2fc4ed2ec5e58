use rollcall_registry::services::{Filter, Instance, Kind, Settings};

use crate::rig::{Rig, WORDS, instance, service};

#[test]
fn readers_share_the_bytes_of_a_large_or_much_read_version() {
    for (instances, earlier_reads) in [(2000, 0), (1, 20)] {
        let mut rig = Rig::new();
        (0..instances).for_each(|port| drop(rig.provider("s", port)));
        (0..earlier_reads).for_each(|_| drop(rig.view("s")));
        let first = rig.view("s");
        rig.wait(1);
        let second = rig.view("s");
        assert_eq!(first.hosts.as_ptr(), second.hosts.as_ptr());
        assert!(second.stamp > first.stamp, "the stamp is the time of reading");
    }
}

#[test]
fn stamps_rise_with_each_version_but_cannot_run_far_ahead_of_the_clock() {
    let mut rig = Rig::new();
    let mut stamps = vec![rig.view("s").stamp];
    let too_soon = (1..100).find_map(|port| {
        rig.provider("s", port);
        rig.registry.view(&service("s"), Filter::default(), &WORDS, rig.now).map(|view| stamps.push(view.stamp)).err()
    });
    assert_eq!(stamps, Vec::from_iter(rig.now.epoch_ms..=rig.now.epoch_ms + 20));
    rig.pass(too_soon.unwrap().0 - rig.now.tick);
    assert_eq!(rig.view("s").stamp, stamps[20] + 1);
}

#[test]
fn the_protect_threshold_applies_only_with_stored_settings() {
    let mut rig = Rig::new();
    let client = rig.connect();
    rig.registry
        .register(&client, &service("s"), [instance(1), Instance { healthy: false, ..instance(2) }], rig.now)
        .unwrap();
    for (threshold, shown) in [(None, "1/a/1 2/a/1!"), (Some(0.49), "1/a/1 2/a/1!"), (Some(0.5), "1/a/1 2/a/1")] {
        let settings =
            threshold.map(|protect_threshold| (Settings { protect_threshold, ..Settings::new(Kind::Ephemeral) }, 1));
        rig.registry.apply_settings(&service("s"), settings, rig.now);
        assert_eq!((&*rig.shown("s"), rig.view("s").protected), (shown, !shown.contains('!')));
    }
}
