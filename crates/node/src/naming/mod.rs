//! The operations on services. Each is told who calls, and checks what that caller may do.

mod across;
mod administration;
mod drains;
mod error;
mod listings;
mod overrides;
mod probes;
mod registration;
mod scraping;
mod subscriptions;
mod switches;
mod tables;
mod vitals;

use std::sync::{Arc, OnceLock};

pub use across::Audience;
use arc_swap::ArcSwap;
pub use error::NamingError;
pub use listings::{Census, Page};
pub use probes::BadProbe;
use rollcall_access::Resource;
use rollcall_registry::Registry;
use rollcall_registry::services::{Retention, ServiceKey, Services};
use rollcall_store::StoreError;
pub use scraping::ScrapeTarget;
pub use subscriptions::{Reader, Subscribed, Wanted};
pub use switches::Switches;
pub use vitals::ClientCounts;

use self::probes::Probes;
use crate::Node;

pub struct Naming {
    node: Arc<Node>,
    registry: Arc<Registry<Services>>,
    switches: Arc<ArcSwap<Switches>>,
    first_connection_epoch_ms: OnceLock<u64>,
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
        let switches = Arc::<ArcSwap<Switches>>::default();
        let following = Arc::clone(&switches);
        node.store().follow(move |_, row| following.store(Arc::new(row.map(|row| row.record).unwrap_or_default())))?;
        let naming =
            Arc::new(Self { node: Arc::clone(node), registry, switches, first_connection_epoch_ms: OnceLock::new() });
        tables::follow(node, &naming.registry, Probes::new(Arc::clone(&naming)))?;
        naming.answer_other_nodes();
        naming.obey_drain_orders();
        Ok(naming)
    }

    pub fn node(&self) -> &Arc<Node> {
        &self.node
    }

    /// For operations that check their caller's rights themselves.
    pub fn registry(&self) -> &Arc<Registry<Services>> {
        &self.registry
    }
}

/// What permissions call the service.
pub fn resource(service: &ServiceKey) -> Resource<'_> {
    Resource::Service { namespace: service.namespace(), group: service.group(), name: service.name() }
}
