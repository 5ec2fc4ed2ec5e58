use rollcall_config::ConfigKey;
use rollcall_registry::Address;
use rollcall_registry::services::{DEFAULT_GROUP, DEFAULT_NAMESPACE, NameRule, ServiceKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, Failure};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ServiceName {
    #[serde(default = "default_namespace")]
    pub namespace: String,
    #[serde(default = "default_group")]
    pub group: String,
    /// The service's name, or `GROUP@@NAME`.
    pub service: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigName {
    #[serde(default = "default_namespace")]
    pub namespace: String,
    #[serde(default = "default_group")]
    pub group: String,
    pub data_id: String,
}

fn default_namespace() -> String {
    DEFAULT_NAMESPACE.into()
}

fn default_group() -> String {
    DEFAULT_GROUP.into()
}

impl ServiceName {
    pub fn key(&self) -> Result<ServiceKey, Failure> {
        let (group, name) = self.service.split_once("@@").unwrap_or((&self.group, &self.service));
        Ok(ServiceKey::new(&self.namespace, group, name)?)
    }
}

impl From<&ServiceKey> for ServiceName {
    fn from(key: &ServiceKey) -> Self {
        Self { namespace: key.namespace().into(), group: key.group().into(), service: key.name().into() }
    }
}

impl ConfigName {
    pub fn key(&self) -> Result<ConfigKey, Failure> {
        Ok(ConfigKey::new(&self.namespace, &self.group, &self.data_id)?)
    }
}

impl From<&ConfigKey> for ConfigName {
    fn from(key: &ConfigKey) -> Self {
        Self { namespace: key.namespace().into(), group: key.group().into(), data_id: key.data_id().into() }
    }
}

/// Reads `HOST:PORT`, with the host as it stands and then without brackets: SDKs register IPv6 hosts either way.
pub(crate) fn spellings(text: &str) -> Result<[Address; 2], Failure> {
    let parts = text.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    let (host, port) = parts.ok_or_else(|| Code::Invalid.because(format_args!("{text:.200} is not HOST:PORT")))?;
    let bare = host.trim_matches(['[', ']']);
    NameRule::Host.check(bare)?;
    Ok([Address::new(host, port), Address::new(bare, port)])
}
