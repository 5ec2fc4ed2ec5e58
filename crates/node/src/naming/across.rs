//! What naming asks of the other nodes.

use std::sync::Arc;

use rollcall_access::{Action, Caller, Denied};
use rollcall_registry::services::ServiceKey;
use rollcall_registry::{Name, Profile};
use rollcall_store::StoreError;
use serde::{Deserialize, Serialize};

use super::{Naming, resource};
use crate::cluster::{Answers, PATIENCE, Question};

/// Who on one node holds which version of a service. Each node counts versions for itself.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Audience {
    pub version: u64,
    /// Each with the newest version that it is known to hold, or zero. Sorted by id.
    pub subscribers: Vec<(Arc<Profile>, u64)>,
}

#[derive(Serialize, Deserialize)]
struct AudienceOf(Name);

impl Question for AudienceOf {
    const NAME: &'static str = "service-audience";
    type Answer = Audience;
}

#[derive(Serialize, Deserialize)]
struct Forget(Name);

impl Question for Forget {
    const NAME: &'static str = "forget-service";
    type Answer = ();
}

impl Naming {
    pub(super) fn answer_other_nodes(&self) {
        let registry = Arc::clone(&self.registry);
        self.node.cluster().answer(move |AudienceOf(name)| {
            let mut audience = registry.read(&name, |subject| {
                let held = subject.subscriptions().map(|it| (Arc::clone(&it.interest().subscriber), it.acknowledged()));
                Audience { version: subject.version(), subscribers: held.collect() }
            });
            audience.iter_mut().for_each(|audience| audience.subscribers.sort_by(|(a, _), (b, _)| a.id.cmp(&b.id)));
            std::future::ready(audience.unwrap_or_default())
        });
        let (registry, node) = (Arc::clone(&self.registry), Arc::downgrade(&self.node));
        self.node.cluster().answer(move |Forget(name)| {
            if let Some(node) = node.upgrade() {
                registry.edit(&name, node.now(), |edit| edit.forget_service());
            }
            std::future::ready(())
        });
    }

    pub async fn audiences(&self, caller: &Caller, service: &ServiceKey) -> Result<Answers<Audience>, Denied> {
        caller.require(Action::Read, resource(service))?;
        Ok(self.node.cluster().ask(&AudienceOf(Name::clone(service.full())), PATIENCE).await)
    }

    /// A node that is not reached drops the service by itself, as it does any that stays empty.
    pub(super) async fn forget_everywhere(&self, service: &ServiceKey) {
        self.node.cluster().ask(&Forget(Name::clone(service.full())), PATIENCE).await;
    }

    /// Before a durable write that depends on what exists, which another node may have only just acknowledged.
    pub(super) async fn catch_up_to_write(&self) -> Result<(), StoreError> {
        self.node.cluster().catch_up().await;
        self.node.store().catch_up_to_write().await
    }
}
