use std::time::Duration;

use rollcall_registry::Tick;
use rollcall_registry::services::{Beat, Chore, Kind, Metadata, Override, Settings};

use crate::rig::{Rig, address, instance, service};

#[test]
fn a_lease_turns_unhealthy_after_15_seconds_of_silence_and_goes_after_30() {
    let mut rig = Rig::new();
    rig.registry.register_lease(&service("s"), instance(1), rig.now).unwrap();
    rig.wait(10);
    assert_eq!(
        rig.registry.beat(&service("s"), &address(1), rig.now),
        Beat::Renewed { interval: Duration::from_secs(5) }
    );
    let each_second: Vec<_> = (0..30).map(|_| (rig.wait(1), rig.shown("s")).1).collect();
    assert_eq!(
        [&each_second[13], &each_second[14], &each_second[28], &each_second[29]],
        ["1/a/1", "1/a/1!", "1/a/1!", ""]
    );
    assert_eq!(
        (rig.registry.beat(&service("s"), &address(1), rig.now), rig.registry.clients().len()),
        (Beat::Unknown, 0)
    );
}

#[test]
fn an_overrides_timings_win_over_the_instances() {
    let mut rig = Rig::new();
    rig.registry.register_lease(&service("s"), instance(1), rig.now).unwrap();
    let metadata = Metadata::new(&mut [("preserved.heart.beat.timeout", "2000")]).unwrap();
    rig.registry.apply_override(
        &service("s"),
        instance(1).key(),
        Some((Override { metadata, ..Override::default() }, 1)),
        rig.now,
    );
    rig.wait(2);
    assert_eq!(rig.shown("s"), "1/a/1!");
}

#[test]
fn instances_on_connections_need_no_timer() {
    let mut rig = Rig::new();
    (1..100).for_each(|port| drop(rig.provider("s", port)));
    assert_eq!(rig.registry.deadline(), Tick::NEVER);
}

#[test]
fn an_override_lapses_a_minute_after_its_instance_and_settings_two_minutes_after_the_last() {
    let (mut rig, service) = (Rig::new(), service("s"));
    rig.registry.register_lease(&service, instance(1), rig.now).unwrap();
    rig.registry.apply_settings(&service, Some((Settings::new(Kind::Ephemeral), 6)), rig.now);
    let offline = Override { enabled: Some(false), ..Override::default() };
    rig.registry.apply_override(&service, instance(1).key(), Some((offline, 7)), rig.now);
    assert_eq!(rig.wait(30 + 59), []);
    assert_eq!(
        rig.wait(1),
        [Chore::DeleteOverride { service: service.clone(), instance: instance(1).key(), revision: 7 }]
    );
    assert_eq!(rig.wait(10).len(), 1, "a chore that was not done is asked for again");
    rig.registry.apply_override(&service, instance(1).key(), None, rig.now);
    assert_eq!(rig.wait(49), []);
    assert_eq!(rig.wait(1), [Chore::DeleteService { service, revision: 6 }]);
}
