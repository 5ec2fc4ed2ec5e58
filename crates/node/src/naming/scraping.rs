//! Instances as targets for Prometheus's HTTP service discovery.

use std::borrow::Cow;
use std::collections::BTreeMap;

use compact_str::{CompactString, ToCompactString};
use rollcall_access::Caller;
use rollcall_net::Authority;
use rollcall_registry::services::{Host, ServiceKey};
use serde::Serialize;

use super::Naming;

/// An entry of the list that Prometheus fetches.
#[derive(Debug, Serialize)]
pub struct ScrapeTarget {
    targets: [CompactString; 1],
    labels: BTreeMap<Cow<'static, str>, CompactString>,
}

impl ScrapeTarget {
    pub fn new(host: &str, port: u16) -> Self {
        Self { targets: [Authority(host, port).to_compact_string()], labels: BTreeMap::new() }
    }

    pub fn label(mut self, name: &'static str, value: &str) -> Self {
        self.labels.insert(name.into(), value.into());
        self
    }

    /// Adds the instance's metadata, with `prefix` before each key. Prometheus drops the whole list over one bad name,
    /// so what a name may not hold becomes `_`.
    pub fn with_metadata(mut self, prefix: &'static str, host: &Host<'_>) -> Self {
        for (key, value) in host.instance.metadata.to_map() {
            let mut name = String::with_capacity(prefix.len() + key.len());
            name.push_str(prefix);
            name.extend(key.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }));
            if !name.starts_with(|first: char| !first.is_ascii_digit()) {
                name.insert(0, '_');
            }
            self.labels.insert(name.into(), value.into());
        }
        self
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
