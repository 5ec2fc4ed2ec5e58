//! The parameters that many naming routes share.

use rollcall_registry::services::{DEFAULT_GROUP, InstanceKey, Kind, Metadata, ServiceKey, Weight};

use crate::http::{Api, Call};
use crate::json::{Pairs, read_object};
use crate::refusal::{Code, Refusal};

/// A name that has its group in front overrides `group`.
pub(crate) fn service_named(namespace: &str, group: &str, name: &str) -> Result<ServiceKey, Refusal> {
    let mut parts = name.split("@@");
    let (group, name) =
        if name.contains('@') { parts.next().zip(parts.next()).unwrap_or((group, name)) } else { (group, name) };
    Ok(ServiceKey::new(namespace, group, name)?)
}

impl Call<'_> {
    pub(super) fn namespace(&self) -> &str {
        self.get("namespaceId").unwrap_or_default()
    }

    pub(super) fn group(&self) -> &str {
        self.get("groupName").unwrap_or(DEFAULT_GROUP)
    }

    pub(super) fn service(&self) -> Result<ServiceKey, Refusal> {
        service_named(self.namespace(), self.group(), self.required("serviceName")?)
    }

    /// Empty for the default one.
    pub(super) fn cluster(&self) -> &str {
        self.get("clusterName").or_else(|| self.get("cluster")).unwrap_or_default()
    }

    pub(super) fn instance_key(&self) -> Result<InstanceKey, Refusal> {
        Ok(InstanceKey::new(self.required("ip")?, self.required_number("port")?, self.cluster())?)
    }

    pub(super) fn kind(&self, default: Kind) -> Result<Kind, Refusal> {
        Ok(self
            .flag("ephemeral")?
            .map_or(default, |ephemeral| if ephemeral { Kind::Ephemeral } else { Kind::Persistent }))
    }

    pub(super) fn weight(&self) -> Result<Option<Weight>, Refusal> {
        let refusal = || Code::WEIGHT.because(format_args!("the weight must be a number from 0 to {}", Weight::MAX));
        let sent = self.number("weight").map_err(|_| refusal())?;
        sent.map(|weight| Weight::within_limits(weight).ok_or_else(refusal)).transpose()
    }

    /// Java 1.4 registers with `enable`.
    pub(super) fn enabled(&self) -> Result<Option<bool>, Refusal> {
        self.flag(if self.api == Api::V1 && self.get("enabled").is_none() { "enable" } else { "enabled" })
    }

    /// `code` is what a fault in it is reported as.
    pub(super) fn metadata(&self, code: Code) -> Result<Metadata, Refusal> {
        self.get("metadata").map_or_else(|| Ok(Metadata::default()), |text| read_metadata(text, code))
    }
}

/// A JSON object, or `k=v,k=v`.
pub(crate) fn read_metadata(text: &str, code: Code) -> Result<Metadata, Refusal> {
    let text = text.trim();
    if text == "null" {
        return Ok(Metadata::default());
    }
    let metadata = if text.starts_with('{') {
        let pairs = read_object::<Pairs<'_>>(text.as_bytes());
        Metadata::new(
            &mut pairs
                .map_err(|error| code.because(format_args!("the metadata is not a JSON object of text: {error}")))?
                .0,
        )
    } else {
        let pairs: Option<Vec<_>> =
            text.split(',').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=')).collect();
        Metadata::new(
            &mut pairs.ok_or_else(|| code.because("the metadata must be a JSON object, or key=value,key=value"))?,
        )
    };
    metadata.map_err(|error| code.because(error))
}
