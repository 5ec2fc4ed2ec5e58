//! Registries for rows to be taken into, and what has to hold of them afterwards.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rollcall_nacos::fuzzing::dialect;
use rollcall_registry::services::{Filter, Instance, InstanceKey, Metadata, Retention, ServiceKey, Services};
use rollcall_registry::topics::{self, Identity, Lifetimes, Link, Topics};
use rollcall_registry::{
    Address, ClientKind, Doubt, Ending, Family, Item, Name, NodeId, Now, Profile, Registry, Row, Rules, Standing, Tick,
};
use serde::Deserialize;

pub(crate) const START: Now = Now { tick: Tick::from_micros(1_000_000), epoch_ms: 1_800_000_000_000 };
const MINUTE: Duration = Duration::from_secs(60);

pub(crate) fn profile(run: u64) -> Profile {
    let (id, address, (agent, app)) = (run.to_string().into(), Address::new("::1", 9), Default::default());
    Profile { id, kind: ClientKind::Connection, origin: NodeId(run), address, agent, app, since_epoch_ms: 0 }
}

pub(crate) trait Fuzzed: Family {
    fn family() -> Self;

    /// Does what clients and operators do. On a registry that holds other rows, any of it may be refused.
    fn act(registry: &Registry<Self>);

    /// Reads a subject as consumers do.
    fn consume(registry: &Registry<Self>, name: &Name, now: Now);

    fn registry(run: u64) -> Registry<Self> {
        let rules =
            Rules { node: NodeId(run), run, grace_period: MINUTE, push_delay: Duration::ZERO, checkpointed: true };
        Registry::new(Self::family(), rules, Arc::default(), || ())
    }
}

/// The least that an SDK asks of a host.
#[derive(Deserialize)]
#[expect(dead_code, reason = "reading it is the check")]
struct Host {
    ip: String,
    weight: f64,
    metadata: BTreeMap<String, String>,
}

impl Fuzzed for Services {
    fn family() -> Self {
        Self::new(Retention { empty_service: MINUTE, orphaned_override: MINUTE }, Doubt::default())
    }

    fn act(registry: &Registry<Self>) {
        let [ephemeral, persistent] = ["s", "p"].map(|name| ServiceKey::new("n", "g", name).unwrap());
        let metadata = Metadata::new(&mut [("preserved.ip.delete.timeout", "90000")]).unwrap();
        let instance = |port| Instance::new(InstanceKey::new("::1", port, "c").unwrap(), metadata.clone());
        let client = registry.connect(profile(registry.rules().run), START);
        registry.register(&client, &ephemeral, [instance(1)], START).ok();
        registry.beat(&ephemeral, &instance(2).address, START);
        registry.register_lease(&ephemeral, instance(2), START).ok();
        registry.apply_persistent(&persistent, &instance(1).address, Some(instance(1)), START);
        for (service, address) in [(ephemeral, instance(1).address), (persistent, instance(1).address)] {
            let order = registry.read(service.full(), |subject| subject.drain_order(&address, true)).flatten();
            order.into_iter().for_each(|order| registry.obey(&service, &address, order, true, START));
        }
    }

    fn consume(registry: &Registry<Self>, name: &Name, now: Now) {
        let key = ServiceKey::of(name);
        assert_eq!([key.namespace(), key.group(), key.name()].join("@@"), **name);
        let view = registry.view(&key, Filter::default(), dialect(), now).unwrap();
        serde_json::from_slice::<Vec<Host>>(&view.hosts).unwrap();
    }
}

impl Fuzzed for Topics {
    fn family() -> Self {
        Self::new(Lifetimes { inactive_producer: MINUTE, tombstone: MINUTE, idle_name: MINUTE })
    }

    fn act(registry: &Registry<Self>) {
        let identity = Identity { broadcast_address: "h".into(), tcp_port: 1, http_port: 2, ..Identity::default() };
        let link = Link::open(registry, profile(registry.rules().run), identity, START).unwrap();
        let [topic, kept, deleted] = ["t", "a", "b#ephemeral"].map(|name| name.parse::<topics::Name>().unwrap());
        for channel in [&kept, &deleted] {
            link.register(registry, &topic, Some(channel.clone()), START).unwrap();
        }
        registry.delete(&topic, Some(&deleted), Duration::ZERO, START);
        registry.tombstone(&topic, "h:2", Duration::ZERO, START);
    }

    fn consume(registry: &Registry<Self>, name: &Name, _: Now) {
        let Some(view) = registry.view(name) else { return };
        assert!(view.channels.is_sorted_by(|a, b| a < b));
        assert!(registry.overview().topics.iter().any(|topic| **topic == **name) == view.listed);
    }
}

/// The rows of a run, live and then provisional.
pub(crate) fn samples<F: Fuzzed>(run: u64) -> [Vec<Row<F>>; 2] {
    let registry = F::registry(run);
    F::act(&registry);
    let (live, _) = registry.snapshot();
    registry.end(&registry.client(&run.to_string()).unwrap(), Ending::CutOff, START);
    [live, registry.snapshot().0]
}

/// Whatever the registry has taken in, it serves it, can pass it on, and is rid of it in time.
/// No other run may still be followed.
pub(crate) fn examine<F: Fuzzed>(registry: &Registry<F>) {
    consume_all(registry, START);
    registry.take_all(|row| drop(postcard::from_bytes::<Row<F>>(&postcard::to_stdvec(&row).unwrap()).unwrap()));
    // A lease may ask for up to 50 days.
    for wait in [MINUTE / 4, 2 * MINUTE, 60 * 24 * 60 * MINUTE] {
        let now = START + wait;
        assert!((0..8).any(|_| registry.advance(now).is_empty() && registry.deadline() > now.tick), "timers spin");
        consume_all(registry, now);
        registry.for_each(|subject| {
            assert!(subject.records().is_sorted_by_key(|record| record.item.address()));
            for record in subject.records() {
                match record.standing {
                    Standing::Live { .. } => assert!(registry.wrote(record), "a copy outlives its writer"),
                    // Reviews are put off by up to 50 ms.
                    Standing::Provisional { until } => assert!(until + Duration::from_millis(50) > now.tick),
                }
            }
        });
    }
}

fn consume_all<F: Fuzzed>(registry: &Registry<F>, now: Now) {
    let mut names = Vec::new();
    registry.for_each(|subject| names.push(Name::clone(subject.name())));
    names.iter().for_each(|name| F::consume(registry, name, now));
}
