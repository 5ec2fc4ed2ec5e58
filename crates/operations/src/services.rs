use std::collections::BTreeMap;
use std::sync::Arc;

use rollcall_access::{Action, Caller};
use rollcall_node::cluster::{PATIENCE, Question};
use rollcall_node::naming::resource;
use rollcall_registry::services::{DEFAULT_GROUP, Kind, ServiceKey, Services, Settings};
use rollcall_registry::{Name, Subject};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::instances::metadata;
use crate::{Code, Failure, InstanceState, Operations, Page, Paging, Search, ServiceName};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ServiceQuery {
    /// Without it, every namespace.
    pub namespace: Option<String>,
    /// Without it, every group.
    pub group: Option<String>,
    /// Keeps the services with an unhealthy or provisional instance, or with instances of which none is serving.
    pub troubled: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ServiceSummary {
    #[serde(flatten)]
    pub name: ServiceName,
    pub persistent: bool,
    #[serde(flatten)]
    pub tally: Tally,
    pub subscribers: usize,
}

/// `serving`, `unhealthy`, `offline` and `drained` add up to `instances`. Any of them may be provisional.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tally {
    pub instances: usize,
    pub serving: usize,
    pub unhealthy: usize,
    pub offline: usize,
    pub drained: usize,
    pub provisional: usize,
}

/// Of all that the caller may read.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Totals {
    pub services: usize,
    #[serde(flatten)]
    pub tally: Tally,
    pub topics: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ServiceSettings {
    /// From 0 to 1. When the healthy share is at or below this, consumers are told that every instance is healthy.
    pub protect_threshold: f32,
    pub metadata: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NamespaceInfo {
    pub id: String,
    pub name: String,
    pub description: String,
}

#[derive(Serialize, Deserialize)]
struct SubscriberCounts(Vec<Name>);

impl Question for SubscriberCounts {
    const NAME: &'static str = "subscriber-counts";
    type Answer = Vec<usize>;
}

impl Tally {
    fn of(subject: &Subject<Services>) -> Self {
        let mut tally = Self::default();
        tally.add(subject);
        tally
    }

    fn add(&mut self, subject: &Subject<Services>) {
        for host in subject.hosts() {
            self.instances += 1;
            *match InstanceState::of(&host.instance) {
                InstanceState::Serving => &mut self.serving,
                InstanceState::Unhealthy => &mut self.unhealthy,
                InstanceState::Offline => &mut self.offline,
                InstanceState::Drained => &mut self.drained,
            } += 1;
        }
        self.provisional += subject.records_in_force().filter(|record| record.is_provisional()).count();
    }

    pub fn is_troubled(&self) -> bool {
        self.unhealthy + self.provisional > 0 || (self.serving == 0 && self.instances > 0)
    }
}

impl Operations {
    pub(crate) fn answer_about_services(self: &Arc<Self>) {
        self.answer(|this, SubscriberCounts(names)| {
            let count = |name: &Name| this.naming.registry().read(name, |subject| subject.subscriber_count());
            names.iter().map(|name| count(name).unwrap_or(0)).collect()
        });
    }

    /// Sorted by namespace, group and name. `search` looks at `GROUP@@NAME`, or at the name alone in the default group.
    pub async fn services(
        &self,
        caller: &Caller,
        query: &ServiceQuery,
        search: &Search,
        paging: Paging,
    ) -> Page<ServiceSummary> {
        let registry = self.naming.registry();
        let namespace = query.namespace.as_deref().map(ServiceKey::namespace_or_default);
        let wanted = self.naming.services_of_all_namespaces(caller).into_iter().filter(|service| {
            namespace.is_none_or(|namespace| namespace == service.namespace())
                && query.group.as_deref().is_none_or(|group| group == service.group())
                && search.finds(short_name(service))
                && (!query.troubled || registry.read(service.full(), Tally::of).is_some_and(|it| it.is_troubled()))
        });
        let page = paging.of(wanted);
        let names = SubscriberCounts(page.items.iter().map(|service| Name::clone(service.full())).collect());
        let counts = self.node().cluster().ask(&names, PATIENCE).await;
        let mut place = 0;
        let summarise = |service: ServiceKey| {
            let look =
                |subject: &Subject<Services>| (subject.state.kind() == Some(Kind::Persistent), Tally::of(subject));
            let (persistent, tally) = registry.read(service.full(), look).unwrap_or_default();
            let subscribers = counts.answered.iter().filter_map(|(_, counts)| counts.get(place)).sum();
            place += 1;
            ServiceSummary { name: (&service).into(), persistent, tally, subscribers }
        };
        page.map(summarise).lacking(counts.unreachable)
    }

    pub fn totals(&self, caller: &Caller) -> Totals {
        let mut totals = Totals { topics: self.topics.overview(caller).topics.len(), ..Totals::default() };
        self.naming.registry().for_each(|subject| {
            if subject.state.kind().is_some() && caller.may(Action::Read, resource(&ServiceKey::of(subject.name()))) {
                totals.services += 1;
                totals.tally.add(subject);
            }
        });
        totals
    }

    pub fn tally(&self, caller: &Caller, service: &ServiceKey) -> Result<Tally, Failure> {
        Ok(self.naming.inspect(caller, service, Tally::of)?)
    }

    pub fn service_settings(&self, caller: &Caller, service: &ServiceKey) -> Result<ServiceSettings, Failure> {
        let stored = self.naming.inspect(caller, service, |subject| subject.state.settings().cloned())?;
        Ok(stored.map_or_else(ServiceSettings::default, |stored| ServiceSettings {
            protect_threshold: stored.protect_threshold,
            metadata: stored.metadata.to_map(),
        }))
    }

    pub async fn set_service_settings(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        wanted: ServiceSettings,
    ) -> Result<(), Failure> {
        if !(0.0..=1.0).contains(&wanted.protect_threshold) {
            return Err(Code::Invalid.because("the protect threshold is from 0 to 1"));
        }
        let stored = self.naming.registry().read(service.full(), |subject| subject.state.settings().cloned());
        let settings = Settings {
            protect_threshold: wanted.protect_threshold,
            metadata: metadata(wanted.metadata)?,
            ..stored.flatten().map_or_else(|| Settings::new(Kind::Ephemeral), Arc::unwrap_or_clone)
        };
        Ok(self.naming.update_service(caller, service, settings).await?)
    }

    /// Those that an operator has named. Services and configs can live in others too.
    pub fn namespace_list(&self, caller: &Caller, paging: Paging) -> Result<Page<NamespaceInfo>, Failure> {
        let all = self.namespaces().list(caller)?;
        Ok(paging.of(all).map(|it| NamespaceInfo { id: it.id, name: it.name, description: it.description }))
    }
}

fn short_name(service: &ServiceKey) -> &str {
    if service.group() == DEFAULT_GROUP { service.name() } else { service.grouped() }
}
