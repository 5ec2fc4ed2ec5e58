//! Counts for charts and alerts.

use std::collections::BTreeMap;

use compact_str::CompactString;
use rollcall_access::{Action, Caller};
use rollcall_registry::ClientKind;
use rollcall_registry::services::{ServiceKey, Vitals};

use super::{Naming, resource};

/// The clients that this node holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClientCounts {
    pub connections: usize,
    pub leases: usize,
    pub durable: usize,
}

impl Naming {
    /// By namespace, over the services that the caller may read. It visits every instance, one shard at a time.
    pub fn vitals(&self, caller: &Caller) -> BTreeMap<CompactString, Vitals> {
        let (mut all, now) = (BTreeMap::<_, Vitals>::new(), self.node.now().tick);
        self.registry.for_each(|subject| {
            let service = ServiceKey::of(subject.name());
            if caller.may(Action::Read, resource(&service)) {
                all.entry(service.namespace().into()).or_default().add(&Vitals::of(subject, now));
            }
        });
        all
    }

    pub fn client_counts(&self) -> ClientCounts {
        let mut counts = ClientCounts::default();
        for client in self.registry.clients() {
            *match client.profile().kind {
                ClientKind::Connection => &mut counts.connections,
                ClientKind::Lease => &mut counts.leases,
                ClientKind::Durable => &mut counts.durable,
            } += 1;
        }
        counts
    }
}
