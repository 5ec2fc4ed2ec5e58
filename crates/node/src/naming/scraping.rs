//! Instances as targets for Prometheus's HTTP service discovery.

use std::collections::BTreeMap;

use rollcall_access::Caller;
use rollcall_net::Authority;
use rollcall_registry::services::{Host, ServiceKey};
use serde::Serialize;

use super::Naming;

/// An entry of the list that Prometheus fetches.
#[derive(Debug, Serialize)]
pub struct ScrapeTarget {
    targets: [String; 1],
    labels: BTreeMap<String, String>,
}

impl ScrapeTarget {
    pub fn new(host: &str, port: u16) -> Self {
        Self { targets: [Authority(host, port).to_string()], labels: BTreeMap::new() }
    }

    /// Prometheus drops the whole list over one bad name, so what a name may not hold becomes `_`.
    pub fn label(mut self, name: &str, value: impl Into<String>) -> Self {
        let opening = if name.starts_with(|first: char| !first.is_ascii_digit()) { None } else { Some('_') };
        let letters = name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' });
        self.labels.insert(opening.into_iter().chain(letters).collect(), value.into());
        self
    }

    /// Adds the instance's metadata, with `prefix` before each key.
    pub fn with_metadata(self, prefix: &str, host: &Host<'_>) -> Self {
        let pairs = host.instance.metadata.to_map().into_iter();
        pairs.fold(self, |target, (key, value)| target.label(&format!("{prefix}{key}"), value))
    }
}

impl Naming {
    /// The list as JSON: every instance, whatever its health, of the `wanted` services that the caller may read.
    /// It can be long, so call this where blocking is allowed.
    pub fn scrape_targets(
        &self,
        caller: &Caller,
        wanted: impl Fn(&ServiceKey) -> bool,
        describe: impl Fn(ScrapeTarget, &ServiceKey, &Host<'_>) -> ScrapeTarget,
    ) -> serde_json::Result<Vec<u8>> {
        let services = self.services_of_all_namespaces(caller);
        let targets = services.iter().filter(|service| wanted(service)).flat_map(|service| {
            let target = |host: &Host<'_>| {
                let address = &host.instance.address;
                describe(ScrapeTarget::new(&address.host, address.port), service, host)
            };
            self.existing(service, |subject| Vec::from_iter(subject.hosts().iter().map(target))).unwrap_or_default()
        });
        let mut json = Vec::new();
        serde::Serializer::collect_seq(&mut serde_json::Serializer::new(&mut json), targets)?;
        Ok(json)
    }
}
