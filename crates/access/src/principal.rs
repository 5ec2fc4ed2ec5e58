use std::fmt;
use std::sync::Arc;

use arc_swap::ArcSwapOption;

use crate::permission::Rule;
use crate::{Action, Resource};

/// A user under one password, or an API token. Whoever holds it sees each change of its rights at once.
pub(crate) struct Principal {
    pub(crate) name: Arc<str>,
    /// `None` for good once the password has changed, or the user or token is gone.
    rights: ArcSwapOption<Rights>,
}

pub(crate) struct Rights {
    pub(crate) is_admin: bool,
    pub(crate) rules_by_role: Vec<Arc<[Rule]>>,
}

impl Principal {
    pub(crate) fn new(name: &str, rights: Rights) -> Arc<Self> {
        Arc::new(Self { name: name.into(), rights: ArcSwapOption::from_pointee(rights) })
    }

    pub(crate) fn set_rights(&self, rights: Rights) {
        self.rights.store(Some(Arc::new(rights)));
    }

    pub(crate) fn revoke(&self) {
        self.rights.store(None);
    }

    pub(crate) fn is_revoked(&self) -> bool {
        self.rights.load().is_none()
    }

    pub(crate) fn may(&self, action: Action, resource: Resource<'_>) -> bool {
        self.rights.load().as_ref().is_some_and(|rights| {
            let mut rules = rights.rules_by_role.iter().flat_map(|rules| rules.iter());
            rights.is_admin || rules.any(|rule| rule.allows(action, resource))
        })
    }
}

impl fmt::Debug for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Principal").field(&self.name).finish()
    }
}

/// What a token stands for, and until when.
#[derive(Clone)]
pub(crate) struct Pass {
    pub(crate) principal: Arc<Principal>,
    pub(crate) expires_epoch_ms: u64,
    /// That of a login. An API token has none.
    pub(crate) serial: Option<u64>,
}
