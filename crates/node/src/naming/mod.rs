//! The operations on services. Each is told who calls, and checks what that caller may do.

mod administration;
mod error;
mod listings;
mod overrides;
mod registration;
mod subscriptions;
pub(crate) mod tables;

use std::sync::Arc;

pub use error::NamingError;
pub use listings::{Census, Page};
use rollcall_access::Resource;
use rollcall_registry::Registry;
use rollcall_registry::services::{Retention, ServiceKey, Services};
use rollcall_store::StoreError;
pub use subscriptions::{Subscribed, Wanted};

use crate::Node;
use crate::probes::Probes;

pub struct Naming {
    node: Arc<Node>,
    registry: Arc<Registry<Services>>,
}

impl Naming {
    /// Restores the checkpoint and the durable state, and starts probing.
    pub fn start(node: &Arc<Node>) -> Result<Arc<Self>, StoreError> {
        let settings = node.settings();
        let retention = Retention {
            empty_service: settings.empty_service_lifetime,
            orphaned_override: settings.override_retention,
        };
        let housekeeper = Arc::clone(node);
        let registry = node.host(
            "services",
            |doubt| Services::new(retention, doubt),
            move |chore| tables::do_chore(&housekeeper, chore),
        );
        tables::follow(node, &registry, Probes::new(Arc::clone(node), Arc::clone(&registry)))?;
        Ok(Arc::new(Self { node: Arc::clone(node), registry }))
    }

    pub fn node(&self) -> &Arc<Node> {
        &self.node
    }
}

/// What permissions call the service.
pub fn resource(service: &ServiceKey) -> Resource<'_> {
    Resource::Service { namespace: service.namespace(), group: service.group(), name: service.name() }
}
