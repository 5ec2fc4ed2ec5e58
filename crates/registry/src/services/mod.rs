//! The family of Nacos services: instances, clusters, leases, overrides and views.

mod drains;
mod instance;
mod key;
mod leases;
mod metadata;
mod operations;
mod settings;
mod state;
mod view;
mod vitals;

pub use drains::{DrainOrder, Poll, Unlisted};
pub use instance::{Instance, InstanceKey, Weight};
pub use key::{DEFAULT_CLUSTER, DEFAULT_GROUP, DEFAULT_NAMESPACE, NameError, NameRule, ServiceKey};
pub use leases::{Beat, LeaseTimings};
pub use metadata::{MAX_METADATA_BYTES, Metadata, MetadataTooLarge};
pub use operations::{RegisterError, address_client_id};
pub use settings::{ClusterSettings, Kind, Override, Probe, Selector, Settings};
pub use state::{Chore, Retention, Service, Services};
pub use view::{Deflated, Dialect, Filter, Host, TooSoon, View};
pub use vitals::Vitals;
