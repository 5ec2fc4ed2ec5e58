use rollcall_access::Denied;
use rollcall_registry::ClientError;
use rollcall_registry::services::{InstanceKey, MetadataTooLarge, RegisterError, ServiceKey};
use rollcall_store::StoreError;

use super::BadProbe;

#[derive(Debug, thiserror::Error)]
pub enum NamingError {
    #[error(transparent)]
    Denied(#[from] Denied),
    #[error(transparent)]
    Register(#[from] RegisterError),
    #[error(transparent)]
    Metadata(#[from] MetadataTooLarge),
    #[error("service {0} does not exist")]
    NoSuchService(ServiceKey),
    #[error("service {0} already exists")]
    ServiceExists(ServiceKey),
    #[error("service {0} still has instances, and cannot be deleted")]
    ServiceNotEmpty(ServiceKey),
    #[error("no matched ip found! The service has no instance {0}")]
    NoSuchInstance(InstanceKey),
    #[error("the health of {0} comes from probes; set the cluster's health checker to NONE first")]
    Probed(InstanceKey),
    #[error("the health checker cannot be used: {0}")]
    BadProbe(#[from] BadProbe),
    #[error("a service may have settings for at most {0} clusters")]
    TooManyClusters(usize),
    #[error("the server has just restarted, and the providers of {0} may not have come back yet")]
    StillInDoubt(ServiceKey),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<ClientError> for NamingError {
    fn from(error: ClientError) -> Self {
        Self::Register(error.into())
    }
}
