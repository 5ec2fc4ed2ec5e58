//! Registering a program that has no SDK.

use std::collections::BTreeMap;

use rollcall_access::Caller;
use rollcall_registry::services::{Beat, Instance, InstanceKey, Kind, LeaseTimings, ServiceKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::instances::{metadata, weight};
use crate::names::spellings;
use crate::{Code, Failure, Operations};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewInstance {
    /// Empty for `DEFAULT`.
    pub cluster: String,
    pub weight: f64,
    pub metadata: BTreeMap<String, String>,
    /// Stays until it is deregistered, with its health found by probes. Any other needs heartbeats.
    pub persistent: bool,
}

impl Default for NewInstance {
    fn default() -> Self {
        Self { cluster: String::new(), weight: 1.0, metadata: BTreeMap::new(), persistent: false }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Renewal {
    /// When to send the next heartbeat. A persistent instance needs none.
    pub heartbeat_in_ms: Option<u64>,
}

impl Operations {
    pub async fn register(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        address: &str,
        new: NewInstance,
    ) -> Result<Renewal, Failure> {
        let [_, address] = spellings(address)?;
        let key = InstanceKey::new(&address.host, address.port, &new.cluster)?;
        let instance = Instance { weight: weight(new.weight)?, ..Instance::new(key, metadata(new.metadata)?) };
        let timings = LeaseTimings::of(&instance.metadata);
        if !timings.can_be_kept() {
            return Err(
                Code::Invalid.because("the metadata's preserved.* timeouts are shorter than its heartbeat interval")
            );
        }
        let kind = if new.persistent { Kind::Persistent } else { Kind::Ephemeral };
        self.naming.register_address(caller, service, instance, kind).await?;
        Ok(Renewal { heartbeat_in_ms: (!new.persistent).then_some(timings.interval.as_millis() as u64) })
    }

    pub async fn heartbeat(&self, caller: &Caller, service: &ServiceKey, address: &str) -> Result<Renewal, Failure> {
        let [_, address] = spellings(address)?;
        match self.naming.beat(caller, service, &address).await? {
            Beat::Renewed { interval } => Ok(Renewal { heartbeat_in_ms: Some(interval.as_millis() as u64) }),
            Beat::Unknown => Err(Code::NotFound.because(format_args!("{address} has no lease; register it again"))),
        }
    }

    /// Fails for an instance that belongs to a connection, which is ended by evicting it.
    pub async fn deregister(&self, caller: &Caller, service: &ServiceKey, address: &str) -> Result<(), Failure> {
        let (address, _) = self.registered_at(caller, service, address).await?;
        let registry = self.naming.registry();
        let kind = registry.read(service.full(), |subject| subject.state.kind()).flatten().unwrap_or(Kind::Ephemeral);
        self.naming.deregister_address(caller, service, &address, kind).await?;
        let left = registry.read(service.full(), |subject| subject.records_at(&address).first().cloned());
        left.flatten().map_or(Ok(()), |record| {
            Err(Code::Conflict.because(format_args!("{address} belongs to the client {}; evict that", record.owner.id)))
        })
    }
}
