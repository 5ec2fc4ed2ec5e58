use std::fmt;

use rollcall_access::Resource;
use rollcall_registry::Name;
use rollcall_registry::services::ServiceKey;
use rollcall_store::Key;

use crate::Invalid;
use crate::error::check_name;

/// A config's namespace, group and data id. It is laid out like a service's key, with a stricter rule for the last part.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConfigKey(ServiceKey);

impl ConfigKey {
    /// An empty namespace is the default one.
    pub fn new(namespace: &str, group: &str, data_id: &str) -> Result<Self, Invalid> {
        check_name("dataId", data_id, 256)?;
        if [group, data_id].iter().any(|part| matches!(*part, "." | "..")) {
            return Err(Invalid::Dots);
        }
        Ok(Self(ServiceKey::new(namespace, group, data_id)?))
    }

    /// The key of a config that was named by [`ConfigKey::full`].
    pub fn of(full: &Name) -> Self {
        Self(ServiceKey::of(full))
    }

    /// The name that the journal and subscriptions know the config by.
    pub fn full(&self) -> &Name {
        self.0.full()
    }

    pub fn namespace(&self) -> &str {
        self.0.namespace()
    }

    pub fn group(&self) -> &str {
        self.0.group()
    }

    pub fn data_id(&self) -> &str {
        self.0.name()
    }

    pub fn resource(&self) -> Resource<'_> {
        Resource::Config { namespace: self.namespace(), group: self.group(), name: self.data_id() }
    }

    pub(crate) fn stored(&self) -> Key {
        Key::of([self.namespace(), self.group(), self.data_id()])
    }

    pub(crate) fn from_stored(key: &Key) -> Result<Self, Invalid> {
        let parts = key.parts();
        let part = |index: usize| parts.get(index).map_or("", String::as_str);
        Self::new(part(0), part(1), part(2))
    }
}

impl fmt::Display for ConfigKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{} in namespace {}", self.group(), self.data_id(), self.namespace())
    }
}
