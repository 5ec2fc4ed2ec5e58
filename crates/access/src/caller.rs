use std::net::SocketAddr;
use std::sync::Arc;

use crate::{Action, Resource};

/// Who asks for an operation. A subscription keeps its caller and asks again before each push, because rights can end.
#[derive(Clone, Debug)]
pub struct Caller {
    address: SocketAddr,
    identity: Identity,
}

#[derive(Clone, Debug)]
pub(crate) enum Identity {
    Stranger,
    /// Anyone who reaches a server that listens on loopback and asks for no credentials.
    Local,
}

/// A refusal, in words that tell the caller what is missing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Denied {
    #[error("credentials are required")]
    NoCredentials,
}

impl Caller {
    pub(crate) fn new(address: SocketAddr, identity: Identity) -> Self {
        Self { address, identity }
    }

    /// A caller who may do anything.
    pub fn local(address: SocketAddr) -> Self {
        Self::new(address, Identity::Local)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn user(&self) -> Option<&Arc<str>> {
        None
    }

    /// For filtering lists.
    pub fn may(&self, _action: Action, _resource: Resource<'_>) -> bool {
        matches!(self.identity, Identity::Local)
    }

    pub fn require(&self, action: Action, resource: Resource<'_>) -> Result<(), Denied> {
        if self.may(action, resource) { Ok(()) } else { Err(Denied::NoCredentials) }
    }
}
