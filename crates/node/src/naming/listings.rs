//! What consoles and scripts read. Each listing holds only what its caller may read.

use std::sync::Arc;

use rollcall_access::{Action, Caller, Resource};
use rollcall_registry::delivery::Subscription;
use rollcall_registry::services::{ServiceKey, Services};
use rollcall_registry::{Client, Name, Standing, Subject};

use super::{Naming, NamingError, resource};

/// Which part of a list is wanted. Pages count from 1, and page 0 is page 1.
#[derive(Clone, Copy, Debug)]
pub struct Page {
    pub number: usize,
    pub size: usize,
}

impl Page {
    pub const ALL: Self = Self { number: 1, size: usize::MAX };

    /// The items on the page, and how many there are in all.
    pub fn of<T>(self, items: impl IntoIterator<Item = T>) -> (Vec<T>, usize) {
        let start = self.number.saturating_sub(1).saturating_mul(self.size);
        let (mut kept, mut total) = (Vec::new(), 0);
        for item in items {
            if total >= start && kept.len() < self.size {
                kept.push(item);
            }
            total += 1;
        }
        (kept, total)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Census {
    pub services: usize,
    pub instances: usize,
    pub subscriptions: usize,
}

impl Naming {
    /// Looks at a service that exists.
    pub fn inspect<R>(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        look: impl FnOnce(&Subject<Services>) -> R,
    ) -> Result<R, NamingError> {
        caller.require(Action::Read, resource(service))?;
        self.existing(service, look)
    }

    pub(super) fn existing<R>(
        &self,
        service: &ServiceKey,
        look: impl FnOnce(&Subject<Services>) -> R,
    ) -> Result<R, NamingError> {
        let found = self.registry.read(service.full(), |subject| subject.state.kind().map(|_| look(subject)));
        found.flatten().ok_or_else(|| NamingError::NoSuchService(service.clone()))
    }

    /// One page of the services of a namespace, or of one group in it, sorted, and how many there are.
    pub fn services(
        &self,
        caller: &Caller,
        namespace: &str,
        group: Option<&str>,
        page: Page,
    ) -> Result<(Vec<ServiceKey>, usize), NamingError> {
        caller.require(Action::Read, Resource::Namespace(ServiceKey::namespace_or_default(namespace)))?;
        Ok(self.services_under(caller, &ServiceKey::prefix(namespace, group), page))
    }

    /// See [`rollcall_registry::Registry::spelt`].
    pub fn service_spelt(&self, spelling: &ServiceKey) -> Option<ServiceKey> {
        self.registry.spelt(spelling.full()).as_ref().map(ServiceKey::of)
    }

    pub fn services_of_all_namespaces(&self, caller: &Caller) -> Vec<ServiceKey> {
        self.services_under(caller, "", Page::ALL).0
    }

    fn services_under(&self, caller: &Caller, prefix: &str, page: Page) -> (Vec<ServiceKey>, usize) {
        self.registry.listed(prefix, |names| {
            page.of(names.map(ServiceKey::of).filter(|service| caller.may(Action::Read, resource(service))))
        })
    }

    /// The subscriptions to each service of `like`'s namespace whose group and name contain `like`'s, in a stable order.
    pub fn subscriptions_like(&self, caller: &Caller, like: &ServiceKey) -> Vec<Arc<Subscription>> {
        let mut found = Vec::new();
        self.registry.for_each(|subject| {
            if subject.subscriptions().next().is_some() {
                let service = ServiceKey::of(subject.name());
                let alike = service.namespace() == like.namespace()
                    && service.group().contains(like.group())
                    && service.name().contains(like.name());
                if alike && caller.may(Action::Read, resource(&service)) {
                    found.extend(subject.subscriptions().cloned());
                }
            }
        });
        found.sort_unstable_by(|a, b| (&a.interest().subject, a.id()).cmp(&(&b.interest().subject, b.id())));
        found
    }

    /// Sorted by id.
    pub fn clients(&self, caller: &Caller) -> Result<Vec<Arc<Client>>, NamingError> {
        caller.require(Action::Read, Resource::Server)?;
        let mut clients = self.registry.clients();
        clients.sort_unstable_by(|a, b| a.profile().id.cmp(&b.profile().id));
        Ok(clients)
    }

    pub fn client(&self, caller: &Caller, id: &str) -> Result<Option<Arc<Client>>, NamingError> {
        caller.require(Action::Read, Resource::Server)?;
        Ok(self.registry.client(id))
    }

    /// Collects from a subject, whether or not its service exists: it may have only subscribers.
    pub fn gather<R>(
        &self,
        caller: &Caller,
        name: &Name,
        look: impl FnOnce(&Subject<Services>) -> Vec<R>,
    ) -> Result<Vec<R>, NamingError> {
        caller.require(Action::Read, resource(&ServiceKey::of(name)))?;
        Ok(self.registry.read(name, look).unwrap_or_default())
    }

    /// When the client last registered or beat, or else when it began.
    pub fn last_heard_epoch_ms(&self, client: &Client) -> u64 {
        let heard_in = |subject: &Subject<Services>| {
            let own = subject.records().iter().filter(|record| record.is_owned_by(client.profile()));
            own.filter_map(|record| if let Standing::Live { heard } = record.standing { Some(heard) } else { None })
                .max()
        };
        let heard = client.published().iter().filter_map(|name| self.registry.read(name, heard_in).flatten()).max();
        heard.map_or(client.profile().since_epoch_ms, |heard| self.node.now().epoch_ms_of(heard))
    }

    pub fn census(&self, caller: &Caller) -> Result<Census, NamingError> {
        caller.require(Action::Read, Resource::Server)?;
        let mut census = Census::default();
        self.registry.for_each(|subject| {
            census.services += usize::from(subject.state.kind().is_some());
            census.instances += subject.records_in_force().count();
            census.subscriptions += subject.subscriber_count();
        });
        Ok(census)
    }
}
