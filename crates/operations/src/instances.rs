use std::collections::BTreeMap;

use rollcall_access::{Action, Caller};
use rollcall_node::naming::resource;
use rollcall_registry::services::{Instance, InstanceKey, Metadata, Override, ServiceKey, Weight};
use rollcall_registry::{Address, Record, Standing};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::names::spellings;
use crate::{ClientInfo, Code, Failure, Operations, Page, Paging, Search};

/// One client's registration.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct InstanceInfo {
    /// `HOST:PORT`.
    pub address: String,
    pub host: String,
    pub port: u16,
    pub cluster: String,
    pub state: InstanceState,
    pub healthy: bool,
    /// The registered values with the overrides on top.
    pub effective: Values,
    pub registered: Values,
    pub overrides: Option<Overrides>,
    pub owner: ClientInfo,
    /// Set if its client was cut off by the server's own doing: when it goes, unless the client comes back.
    pub provisional_until_epoch_ms: Option<u64>,
}

/// The first of these that applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum InstanceState {
    Drained,
    Offline,
    Unhealthy,
    Serving,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Values {
    pub weight: f64,
    pub enabled: bool,
    pub metadata: BTreeMap<String, String>,
}

/// What an operator has laid over an instance. What is left out stays as it was registered.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Overrides {
    pub weight: Option<f64>,
    pub enabled: Option<bool>,
    pub metadata: BTreeMap<String, String>,
}

impl InstanceState {
    pub(crate) fn of(shown: &Instance) -> Self {
        match shown {
            Instance { drained: true, .. } => Self::Drained,
            Instance { enabled: false, .. } => Self::Offline,
            Instance { healthy: false, .. } => Self::Unhealthy,
            _ => Self::Serving,
        }
    }
}

impl From<&Instance> for Values {
    fn from(instance: &Instance) -> Self {
        Self { weight: instance.weight.0, enabled: instance.enabled, metadata: instance.metadata.to_map() }
    }
}

pub(crate) fn metadata(pairs: BTreeMap<String, String>) -> Result<Metadata, Failure> {
    Ok(Metadata::new(&mut Vec::from_iter(pairs))?)
}

pub(crate) fn weight(weight: f64) -> Result<Weight, Failure> {
    Weight::within_limits(weight)
        .ok_or_else(|| Code::Invalid.because(format_args!("a weight is from 0 to {}", Weight::MAX)))
}

impl Operations {
    /// Sorted by address. `search` looks at the address, the cluster and the registered metadata.
    pub fn instances(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        search: &Search,
        paging: Paging,
    ) -> Result<Page<InstanceInfo>, Failure> {
        let is_wanted = |Record { item, .. }: &&Record<Instance>| {
            search.is_empty()
                || [&item.address.to_string(), &*item.cluster, item.metadata.as_json()]
                    .iter()
                    .any(|it| search.finds(it))
        };
        // Only the copying is done under the service's lock.
        let page = self.naming.inspect(caller, service, |subject| {
            paging.of(subject.records_in_force().filter(is_wanted)).map(|record| {
                let laid_over = subject.state.override_of(&record.item).cloned();
                (record.clone(), subject.state.shown(&record.item).into_owned(), laid_over)
            })
        })?;
        let (now, members) = (self.node().now(), self.node().cluster().members());
        Ok(page.map(|(record, shown, laid_over)| InstanceInfo {
            address: shown.address.to_string(),
            host: shown.address.host.to_string(),
            port: shown.address.port,
            cluster: shown.cluster.to_string(),
            state: InstanceState::of(&shown),
            healthy: shown.healthy,
            effective: (&shown).into(),
            registered: (&*record.item).into(),
            overrides: laid_over.map(|Override { weight, enabled, metadata }| Overrides {
                weight: weight.map(|weight| weight.0),
                enabled,
                metadata: metadata.to_map(),
            }),
            owner: ClientInfo::among(&members, &record.owner),
            provisional_until_epoch_ms: match record.standing {
                Standing::Live { .. } => None,
                Standing::Provisional { until } => Some((now + (until - now.tick)).epoch_ms),
            },
        }))
    }

    /// Replaces the overrides of the instances at `address`. Empty ones clear them. They are durable, and pass to the
    /// next process at that address.
    pub async fn set_overrides(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        address: &str,
        wanted: Overrides,
    ) -> Result<(), Failure> {
        let weight = wanted.weight.map(weight).transpose()?;
        let fields = Override { weight, enabled: wanted.enabled, metadata: metadata(wanted.metadata)? };
        let (_, instances) = self.registered_at(caller, service, address).await?;
        for instance in instances {
            self.naming.replace_override(caller, service, instance, fields.clone()).await?;
        }
        Ok(())
    }

    /// For a caller who may register in the service: the address as it is registered, and the instances there.
    pub(crate) async fn registered_at(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        address: &str,
    ) -> Result<(Address, Vec<InstanceKey>), Failure> {
        caller.require(Action::Register, resource(service))?;
        let spellings = spellings(address)?;
        self.node().cluster().catch_up().await;
        let found = self.naming.registry().read(service.full(), |subject| {
            let address = spellings.into_iter().find(|address| !subject.records_at(address).is_empty())?;
            let mut keys: Vec<_> = subject.records_at(&address).iter().map(|record| record.item.key()).collect();
            keys.dedup();
            Some((address, keys))
        });
        found.flatten().ok_or_else(|| Code::NotFound.because(format_args!("{service} has no instance at {address}")))
    }
}
