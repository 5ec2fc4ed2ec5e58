//! Setting and ending drain marks, on whichever nodes hold the instance. None of it needs a quorum.

use std::sync::Arc;

use rollcall_registry::services::{DrainOrder, ServiceKey};
use rollcall_registry::{Address, Name};
use serde::{Deserialize, Serialize};

use super::Naming;
use crate::cluster::{PATIENCE, Question};

/// A heartbeat can move a lease to another node just as the order goes round.
const ATTEMPTS: usize = 3;

#[derive(Serialize, Deserialize)]
struct Mark {
    service: Name,
    address: Address,
    order: DrainOrder,
    given_by: u64,
}

impl Question for Mark {
    const NAME: &'static str = "drain-mark";
    type Answer = ();
}

impl Naming {
    pub(super) fn obey_drain_orders(&self) {
        let (registry, node) = (Arc::clone(&self.registry), Arc::downgrade(&self.node));
        self.node.cluster().answer(move |Mark { service, address, order, given_by }| {
            if let Some(node) = node.upgrade() {
                let gave = given_by == node.store().node_id();
                registry.obey(&ServiceKey::of(&service), &address, order, gave, node.now());
            }
            std::future::ready(())
        });
    }

    /// Returns whether this node now shows it so. The caller has to be allowed to register in the service.
    pub async fn set_drained(&self, service: &ServiceKey, address: &Address, drained: bool) -> bool {
        let needed = || self.registry.read(service.full(), |subject| subject.drain_order(address, drained)).flatten();
        for _ in 0..ATTEMPTS {
            let Some(order) = needed() else { return true };
            let given_by = self.node.store().node_id();
            let mark = Mark { service: Name::clone(service.full()), address: address.clone(), order, given_by };
            let answers = self.node.cluster().ask(&mark, PATIENCE).await;
            self.node.cluster().catch_up().await;
            if !answers.unreachable.is_empty() {
                break;
            }
        }
        needed().is_none()
    }
}
