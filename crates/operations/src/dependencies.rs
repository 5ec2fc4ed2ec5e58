//! Who depends on whom, read from subscriptions: a client that provides one service and subscribes to another makes
//! the first depend on the second.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;
use rollcall_access::{Action, Caller};
use rollcall_node::cluster::{PATIENCE, Question};
use rollcall_node::naming::{Naming, resource};
use rollcall_registry::services::ServiceKey;
use rollcall_registry::{Client, Name};
use serde::{Deserialize, Serialize};

use crate::paging::addresses;
use crate::{Failure, Operations, ServiceName, named_app};

#[derive(Clone, Debug)]
pub enum Party {
    Service(ServiceName),
    /// Subscribers that provide nothing, by their application or else their host.
    Consumer(String),
}

#[derive(Clone, Debug)]
pub struct Neighbour {
    pub party: Party,
    /// How many subscribers make the link.
    pub clients: usize,
}

/// The strongest links come first. Services that the caller may not read are left out.
#[derive(Clone, Debug)]
pub struct Dependencies {
    pub dependents: Vec<Neighbour>,
    pub dependencies: Vec<Neighbour>,
    pub unreachable: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct LinksOf(Name);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Link {
    FromService(Name),
    FromConsumer(String),
    ToService(Name),
}

impl Question for LinksOf {
    const NAME: &'static str = "dependencies";
    type Answer = BTreeMap<Link, usize>;
}

fn links_here(naming: &Naming, service: &Name) -> BTreeMap<Link, usize> {
    let registry = naming.registry();
    let involved = registry.read(service, |subject| {
        let subscribers: Vec<_> = subject.subscriptions().map(|it| Arc::clone(&it.interest().subscriber)).collect();
        (subscribers, subject.records().iter().map(|record| Arc::clone(&record.owner.id)).collect::<HashSet<_>>())
    });
    let (subscribers, providers) = involved.unwrap_or_default();
    let others =
        |id: &str, names: fn(&Client) -> Vec<Name>| registry.client(id).map(|it| names(&it)).unwrap_or_default();
    let mut links = BTreeMap::new();
    let mut count = |link| *links.entry(link).or_default() += 1;
    for subscriber in subscribers {
        let provided = others(&subscriber.id, Client::published);
        if provided.is_empty() {
            count(Link::FromConsumer(named_app(&subscriber.app).unwrap_or(&subscriber.address.host).into()));
        }
        provided.into_iter().filter(|name| name != service).map(Link::FromService).for_each(&mut count);
    }
    let used = providers.iter().flat_map(|id| others(id, Client::subscribed));
    used.filter(|name| name != service).map(Link::ToService).for_each(count);
    links
}

impl Operations {
    pub(crate) fn answer_about_dependencies(self: &Arc<Self>) {
        self.answer(|this, LinksOf(service)| links_here(&this.naming, &service));
    }

    pub async fn dependencies(&self, caller: &Caller, service: &ServiceKey) -> Result<Dependencies, Failure> {
        caller.require(Action::Read, resource(service))?;
        let answers = self.node().cluster().ask(&LinksOf(service.full().clone()), PATIENCE).await;
        let mut links = BTreeMap::<_, usize>::new();
        for (link, clients) in answers.answered.into_iter().flat_map(|(_, links)| links) {
            *links.entry(link).or_default() += clients;
        }
        let mut links = Vec::from_iter(links);
        links.sort_by_key(|&(_, clients)| Reverse(clients));
        let readable = |name: Name| {
            let key = ServiceKey::of(&name);
            caller.may(Action::Read, resource(&key)).then(|| Party::Service((&key).into()))
        };
        let (mut dependents, mut dependencies) = (Vec::new(), Vec::new());
        for (link, clients) in links {
            let (side, party) = match link {
                Link::FromService(name) => (&mut dependents, readable(name)),
                Link::FromConsumer(name) => (&mut dependents, Some(Party::Consumer(name))),
                Link::ToService(name) => (&mut dependencies, readable(name)),
            };
            side.extend(party.map(|party| Neighbour { party, clients }));
        }
        Ok(Dependencies { dependents, dependencies, unreachable: addresses(answers.unreachable) })
    }
}
