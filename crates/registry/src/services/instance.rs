use std::cmp::Ordering;
use std::fmt;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::{DEFAULT_CLUSTER, Metadata, NameError, NameRule};
use crate::{Address, Item};

/// What an instance's JSON takes beside its metadata, roughly.
const FIXED_PUSH_BYTES: usize = 330;

/// An instance as its client registered it. Its serde form is stored, so fields may not change without a new format.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Instance {
    pub address: Address,
    pub cluster: CompactString,
    pub weight: Weight,
    pub healthy: bool,
    pub enabled: bool,
    /// The client's own id for it. Without one, views derive it from the address.
    pub id: Option<Box<str>>,
    pub metadata: Metadata,
    /// Set by the server alone, and never on a persistent instance. See [`Service::is_drained`](super::Service::is_drained).
    pub drained: bool,
}

/// What an operator names an instance by, within its service.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct InstanceKey {
    pub address: Address,
    pub cluster: CompactString,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Weight(pub f64);

impl InstanceKey {
    /// An empty cluster is the default one.
    pub fn new(host: &str, port: u16, cluster: &str) -> Result<Self, NameError> {
        let cluster = if cluster.is_empty() { DEFAULT_CLUSTER } else { cluster };
        NameRule::Host.check(host)?;
        NameRule::Cluster.check(cluster)?;
        Ok(Self { address: Address::new(host, port), cluster: cluster.into() })
    }
}

impl fmt::Display for InstanceKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in cluster {}", self.address, self.cluster)
    }
}

impl Instance {
    /// Healthy and enabled, of weight 1.
    pub fn new(InstanceKey { address, cluster }: InstanceKey, metadata: Metadata) -> Self {
        Self { address, cluster, weight: Weight(1.0), healthy: true, enabled: true, id: None, metadata, drained: false }
    }

    pub fn key(&self) -> InstanceKey {
        InstanceKey { address: self.address.clone(), cluster: self.cluster.clone() }
    }
}

impl Item for Instance {
    fn address(&self) -> &Address {
        &self.address
    }

    fn push_bytes(&self) -> usize {
        FIXED_PUSH_BYTES + self.metadata.as_json().len()
    }

    fn is_sound(&self) -> bool {
        self.weight.0.is_finite() && self.metadata.is_an_object_of_texts()
    }
}

impl Weight {
    /// For operators and HTTP callers. A registration over gRPC may have any weight, as in Nacos.
    pub const MAX: f64 = 10_000.0;

    pub fn within_limits(weight: f64) -> Option<Self> {
        (0.0..=Self::MAX).contains(&weight).then_some(Self(weight))
    }
}

impl Ord for Weight {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Weight {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Weight {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Weight {}
