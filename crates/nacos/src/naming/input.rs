//! Instances and filters as clients send them.

use rollcall_registry::Address;
use rollcall_registry::services::{Instance, InstanceKey, LeaseTimings, Metadata, NameRule, Weight};
use serde::Deserialize;

use crate::json::{Pairs, Scalar};
use crate::refusal::{Code, Refusal};

const MAX_FILTER_BYTES: usize = 4096;

/// Nacos's `Instance`, or the body of a beat.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SentInstance<'a> {
    #[serde(borrow)]
    pub(super) ip: Scalar<'a>,
    pub(super) port: Scalar<'a>,
    pub(super) cluster_name: Scalar<'a>,
    /// A beat's name for it.
    pub(super) cluster: Scalar<'a>,
    pub(super) weight: Scalar<'a>,
    healthy: Scalar<'a>,
    enabled: Scalar<'a>,
    instance_id: Scalar<'a>,
    pub(super) metadata: Pairs<'a>,
}

impl SentInstance<'_> {
    pub(super) fn port(&self) -> Result<u16, Refusal> {
        self.port.integer().ok_or_else(|| Refusal::invalid("the port must be a number from 0 to 65535"))
    }

    pub(super) fn weight(&self, absent: f64) -> Result<Weight, Refusal> {
        self.weight.number(absent).map(Weight).ok_or_else(|| Refusal::invalid("the weight must be a number"))
    }

    /// Not checked against the rules for names, since it is only compared.
    pub(super) fn address(&self) -> Result<Address, Refusal> {
        Ok(Address::new(self.ip.text().chars().take(256).collect::<String>(), self.port()?))
    }

    pub(super) fn key(&self) -> Result<InstanceKey, Refusal> {
        Ok(InstanceKey::new(&self.ip.text(), self.port()?, &self.cluster_name.text())?)
    }

    pub(super) fn into_instance(mut self) -> Result<Instance, Refusal> {
        let id = Some(self.instance_id.text()).filter(|id| !id.is_empty()).map(Box::from);
        id.as_deref().map_or(Ok(()), |id| NameRule::InstanceId.check(id))?;
        let (weight, healthy, enabled) = (self.weight(1.0)?, self.healthy.flag(true), self.enabled.flag(true));
        Ok(Instance {
            weight,
            healthy,
            enabled,
            id,
            ..Instance::new(self.key()?, Metadata::new(&mut self.metadata.0)?)
        })
    }
}

/// The further rules that Nacos applies to an instance that is not part of a batch.
pub(super) fn check_single(instance: &Instance) -> Result<(), Refusal> {
    if instance.cluster.contains('_') {
        return Err(Code::INSTANCE.because("the cluster name may hold only ASCII letters, digits and '-'"));
    }
    if !LeaseTimings::of(&instance.metadata).can_be_kept() {
        return Err(
            Code::INSTANCE.because("the heartbeat interval is longer than the heartbeat timeout or the delete timeout")
        );
    }
    Ok(())
}

pub(super) fn check_filter_length(clusters: &str) -> Result<(), Refusal> {
    match clusters.len() {
        ..=MAX_FILTER_BYTES => Ok(()),
        _ => Err(Refusal::invalid(format_args!("the list of clusters is longer than {MAX_FILTER_BYTES} bytes"))),
    }
}
