//! What operators set. These serde forms are stored, so fields and variants may not change without a new format.

use std::collections::BTreeMap;
use std::fmt;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::{Instance, Metadata, Weight};
use crate::ClientKind;

/// Fixed by whatever creates a service. All of its instances are of that kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Ephemeral,
    Persistent,
}

impl From<ClientKind> for Kind {
    fn from(owner: ClientKind) -> Self {
        if owner == ClientKind::Durable { Self::Persistent } else { Self::Ephemeral }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Ephemeral { "ephemeral" } else { "persistent" })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub kind: Kind,
    /// When the healthy share of a view is at or below this, every instance in it is reported healthy.
    pub protect_threshold: f32,
    pub metadata: Metadata,
    pub selector: Selector,
    pub clusters: BTreeMap<CompactString, ClusterSettings>,
}

impl Settings {
    pub fn new(kind: Kind) -> Self {
        let (metadata, clusters) = Default::default();
        Self { kind, protect_threshold: 0.0, metadata, selector: Selector::None, clusters }
    }
}

/// Nacos matches a label selector against a CMDB plug-in, and keeps every instance when nothing matches. Rollcall has
/// no CMDB, so it keeps the selector for those who read it back, and keeps every instance.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Selector {
    None,
    Label { expression: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterSettings {
    pub probe: Probe,
    pub check_port: u16,
    /// Probe each instance's own port instead of `check_port`.
    pub use_instance_port: bool,
    pub metadata: Metadata,
}

impl Default for ClusterSettings {
    fn default() -> Self {
        Self { probe: Probe::Tcp, check_port: 80, use_instance_port: true, metadata: Metadata::default() }
    }
}

/// How the health of a cluster's persistent instances is found.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Probe {
    None,
    Tcp,
    /// `headers` is `name:value|name:value`. As in Nacos, `expected_status` is kept but only 200 passes.
    Http {
        path: String,
        headers: String,
        expected_status: u16,
    },
    Mysql {
        user: String,
        password: String,
        query: String,
    },
}

/// Only the type, since the rest may hold secrets.
impl fmt::Debug for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "NONE",
            Self::Tcp => "TCP",
            Self::Http { .. } => "HTTP",
            Self::Mysql { .. } => "MYSQL",
        })
    }
}

/// The fields of an instance that an operator has changed, and no others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Override {
    pub weight: Option<Weight>,
    pub enabled: Option<bool>,
    /// Laid over the instance's own, key by key.
    pub metadata: Metadata,
}

impl Override {
    pub fn is_empty(&self) -> bool {
        self.weight.is_none() && self.enabled.is_none() && self.metadata.is_empty()
    }

    pub fn laid_over(&self, instance: &Instance) -> Instance {
        let mut shown = instance.clone();
        shown.weight = self.weight.unwrap_or(shown.weight);
        shown.enabled = self.enabled.unwrap_or(shown.enabled);
        if !self.metadata.is_empty() {
            shown.metadata = shown.metadata.under(&self.metadata);
        }
        shown
    }
}

impl fmt::Display for Override {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.enabled.map(|enabled| if enabled { "online" } else { "offline" }.to_owned()),
            self.weight.map(|Weight(weight)| format!("weight {weight}")),
            (!self.metadata.is_empty()).then(|| format!("{} metadata keys", self.metadata.to_map().len())),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        if parts.is_empty() { f.write_str("nothing") } else { f.write_str(&parts.join(", ")) }
    }
}
