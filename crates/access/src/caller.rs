use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use crate::principal::Principal;
use crate::{ADMIN_ROLE, Action, Grant, Resource};

/// Who asks for an operation. A subscription keeps its caller and asks again before each push, because rights can end.
///
/// It may do what its address allows, and what its credentials allow.
#[derive(Clone, Debug)]
pub struct Caller {
    address: SocketAddr,
    standing: Standing,
    principal: Option<Arc<Principal>>,
}

/// What an address allows by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Stranger,
    /// With a bit for each [`Grant`].
    Trusted(u8),
    /// Anyone who reaches a server that listens on loopback and asks for no credentials.
    Local,
}

/// A refusal, in words that tell the caller what is missing. Some open as Nacos's do, which people search for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Denied {
    #[error("credentials are required: {0} is in no network named by --trust, and no token or password was sent")]
    NoCredentials(IpAddr),
    #[error("token invalid! It was not issued by this server, or has been revoked; log in again")]
    InvalidToken,
    #[error("token expired! Log in again")]
    ExpiredToken,
    #[error("unknown user or wrong password")]
    WrongPassword,
    #[error("too many wrong passwords have come from this address; try again in a few seconds")]
    Throttled,
    #[error("nobody can log in before the first administrator has been made, which takes a majority of the cluster")]
    NoAccountsYet,
    #[error("authorization failed! {0}")]
    Forbidden(String),
}

impl Standing {
    pub(crate) fn trusted(grants: &[Grant]) -> Self {
        Self::Trusted(grants.iter().fold(0, |bits, &grant| bits | 1 << grant as u8))
    }

    fn allows(self, action: Action, resource: Resource<'_>) -> bool {
        let Self::Trusted(grants) = self else { return self == Self::Local };
        match (action, resource) {
            (_, Resource::Server) => false,
            (Action::Read, _) | (Action::Register, Resource::Service { .. } | Resource::Topic(_)) => true,
            _ => grant_to_write(resource).is_some_and(|grant| grants & 1 << grant as u8 != 0),
        }
    }
}

fn grant_to_write(resource: Resource<'_>) -> Option<Grant> {
    match resource {
        Resource::Service { .. } => Some(Grant::ServiceWrites),
        Resource::Config { .. } => Some(Grant::ConfigWrites),
        Resource::Topic(_) => Some(Grant::NsqActions),
        Resource::Namespace(_) | Resource::Server => None,
    }
}

impl Caller {
    pub(crate) fn new(address: SocketAddr, standing: Standing, principal: Option<Arc<Principal>>) -> Self {
        Self { address, standing, principal }
    }

    /// A caller who may do anything.
    pub fn local(address: SocketAddr) -> Self {
        Self::new(address, Standing::Local, None)
    }

    /// The server itself, for what it reads on its own account.
    pub fn server() -> Self {
        Self::local((Ipv4Addr::LOCALHOST, 0).into())
    }

    /// A caller who may do nothing.
    pub fn stranger(address: SocketAddr) -> Self {
        Self::new(address, Standing::Stranger, None)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The user's name, or `token:` and the name of an API token.
    pub fn user(&self) -> Option<&Arc<str>> {
        self.principal.as_ref().map(|principal| &principal.name)
    }

    pub(crate) fn is(&self, user: &str) -> bool {
        self.principal.as_ref().is_some_and(|principal| &*principal.name == user && !principal.is_revoked())
    }

    /// For filtering lists.
    pub fn may(&self, action: Action, resource: Resource<'_>) -> bool {
        self.standing.allows(action, resource)
            || self.principal.as_ref().is_some_and(|principal| principal.may(action, resource))
    }

    pub fn require(&self, action: Action, resource: Resource<'_>) -> Result<(), Denied> {
        if self.may(action, resource) { Ok(()) } else { Err(self.refusal(action, resource)) }
    }

    #[cold]
    fn refusal(&self, action: Action, resource: Resource<'_>) -> Denied {
        let (who, missing) = match (&self.principal, self.standing, grant_to_write(resource)) {
            (Some(principal), ..) if principal.is_revoked() => return Denied::InvalidToken,
            (Some(principal), ..) if resource == Resource::Server => {
                (&*principal.name, format!("the role {ADMIN_ROLE}"))
            }
            (Some(principal), ..) => {
                let privilege = if action == Action::Read { "r" } else { "w" };
                (&*principal.name, format!("a role with the permission {privilege} on it"))
            }
            (None, Standing::Trusted(_), Some(grant)) => {
                ("a trusted network", format!("valid credentials, or --trust-also {} on the server", grant.name()))
            }
            (None, Standing::Trusted(_), None) => ("a trusted network", "an administrator's valid credentials".into()),
            (None, ..) => return Denied::NoCredentials(self.address.ip()),
        };
        Denied::Forbidden(format!("{who} may not {action} {:.1200}: that takes {missing}", resource.to_string()))
    }
}
