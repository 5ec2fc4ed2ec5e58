//! Services, instances and subscriptions, by namespace.

use rollcall_access::Caller;
use rollcall_node::naming::Naming;
use rollcall_registry::services::Vitals;

use crate::exposition::Exposition;

/// Any client can make up a namespace. Those beyond the largest so many are summed under a name that none can have.
const MAX_NAMESPACES: usize = 200;
const THE_REST: &str = "(other)";

type Figure = fn(&Vitals) -> f64;

const GAUGES: [(&str, &str, Figure); 6] = [
    ("rollcall_services", "Services.", |it| it.services as f64),
    (
        "rollcall_unavailable_services",
        "Services with instances or subscribers, but no instance that is healthy and online.",
        |it| it.unavailable_services as f64,
    ),
    ("rollcall_provisional_instances", "Instances that are served while their client is awaited.", |it| {
        it.provisional as f64
    }),
    ("rollcall_subscriptions", "Subscriptions to services on this node.", |it| it.subscriptions as f64),
    ("rollcall_lagging_subscriptions", "Subscriptions that have not acknowledged the newest change.", |it| {
        it.lagging as f64
    }),
    ("rollcall_push_lag_seconds", "Age of the oldest change that a subscriber has not acknowledged.", |it| {
        it.longest_lag.as_secs_f64()
    }),
];

pub(crate) fn write(out: &mut Exposition, naming: &Naming, caller: &Caller) {
    let mut namespaces = Vec::from_iter(naming.vitals(caller));
    if namespaces.len() > MAX_NAMESPACES {
        namespaces.sort_by_key(|(_, vitals)| std::cmp::Reverse(vitals.instances()));
        let mut rest = Vitals::default();
        namespaces.drain(MAX_NAMESPACES..).for_each(|(_, vitals)| rest.add(&vitals));
        namespaces.push((THE_REST.into(), rest));
    }
    out.gauge("rollcall_instances", "Instances, by state.");
    for (namespace, Vitals { healthy, unhealthy, offline, .. }) in &namespaces {
        for (state, count) in [("healthy", healthy), ("unhealthy", unhealthy), ("offline", offline)] {
            out.sample(&[("nacos_namespace", namespace), ("state", state)], count);
        }
    }
    for (name, help, figure) in GAUGES {
        out.gauge(name, help);
        for (namespace, vitals) in &namespaces {
            out.sample(&[("nacos_namespace", namespace)], figure(vitals));
        }
    }
}
