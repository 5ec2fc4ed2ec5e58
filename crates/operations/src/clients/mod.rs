//! The clients of every node: who they are, what they hold, and ending one.

mod held;

use std::sync::Arc;

use rollcall_access::{Action, Caller, Resource};
use rollcall_node::cluster::{HangUp, Member, PATIENCE, Question};
use rollcall_registry::journal::SubjectKind;
use rollcall_registry::services::ServiceKey;
use rollcall_registry::{ClientKind, Name, Profile};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::held::{Clients, Held, Selection};
use crate::paging::addresses;
use crate::{Code, Failure, Operations, Page, Paging, Search, Subject};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ClientInfo {
    pub id: String,
    pub kind: Lifeline,
    pub address: String,
    /// The SDK and its version.
    pub agent: String,
    pub app: String,
    /// The node that holds it. Empty on a standalone server.
    pub node: String,
    pub since_epoch_ms: u64,
}

/// What keeps a client alive: an open socket, heartbeats, or the store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Lifeline {
    Connection,
    Lease,
    Durable,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ClientSummary {
    #[serde(flatten)]
    pub client: ClientInfo,
    /// It was cut off by the server's own doing, and only its records are left.
    pub provisional: bool,
    /// How many services or topics.
    pub publishes: usize,
    pub subscribes: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ClientDetail {
    #[serde(flatten)]
    pub client: ClientInfo,
    pub provisional: bool,
    pub publishes: Vec<Subject>,
    pub subscribes: Vec<Subject>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Subscriber {
    #[serde(flatten)]
    pub client: ClientInfo,
    /// It has not acknowledged the newest list.
    pub behind: bool,
    /// Each node counts versions for itself. Zero before the first acknowledgement.
    pub holds_version: u64,
    pub newest_version: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Evicted {
    /// The nodes that did not answer, and may still list its records.
    pub unreachable: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Evict(String);

impl Question for Evict {
    const NAME: &'static str = "evict";
    type Answer = ();
}

/// `None` for what SDKs send when the application has no name.
pub fn named_app(app: &str) -> Option<&str> {
    Some(app).filter(|app| !matches!(*app, "" | "unknown" | "-"))
}

impl ClientInfo {
    pub(crate) fn on(node: &str, profile: &Profile) -> Self {
        Self {
            id: profile.id.to_string(),
            kind: match profile.kind {
                ClientKind::Connection => Lifeline::Connection,
                ClientKind::Lease => Lifeline::Lease,
                ClientKind::Durable => Lifeline::Durable,
            },
            address: profile.address.to_string(),
            agent: profile.agent.to_string(),
            app: profile.app.to_string(),
            node: node.into(),
            since_epoch_ms: profile.since_epoch_ms,
        }
    }

    pub(crate) fn among(members: &[Member], profile: &Profile) -> Self {
        Self::on(members.iter().find(|member| member.id == profile.origin.0).map_or("", |it| &it.address), profile)
    }
}

impl Operations {
    pub(crate) fn answer_about_clients(self: &Arc<Self>) {
        self.answer(held::answer);
        self.answer(|this, Evict(id)| {
            this.naming.registry().evict(&id, this.node().now());
            this.topics.registry().evict(&id, this.node().now());
        });
    }

    async fn select_clients(&self, selection: Selection, paging: Paging) -> Page<(ClientInfo, Held)> {
        let cluster = self.node().cluster();
        let question = Clients { selection, first: paging.end(), asker: self.node().store().node_id() };
        let (shares, members) = (cluster.ask(&question, PATIENCE).await, cluster.members());
        let page = paging.merge(shares, |_, held| held, |held| (Arc::clone(&held.profile.id), held.provisional));
        page.map(|held| (ClientInfo::among(&members, &held.profile), held))
    }

    /// Sorted by id. `search` looks at the id, which holds the client's address, and at the agent and the app.
    pub async fn clients(
        &self,
        caller: &Caller,
        search: &Search,
        paging: Paging,
    ) -> Result<Page<ClientSummary>, Failure> {
        caller.require(Action::Read, Resource::Server)?;
        Ok(self.select_clients(Selection::Like(search.clone()), paging).await.map(|(client, held)| ClientSummary {
            client,
            provisional: held.provisional,
            publishes: held.publishes.len(),
            subscribes: held.subscribes.len(),
        }))
    }

    pub async fn client(&self, caller: &Caller, id: &str) -> Result<ClientDetail, Failure> {
        caller.require(Action::Read, Resource::Server)?;
        self.find_client(id).await
    }

    async fn find_client(&self, id: &str) -> Result<ClientDetail, Failure> {
        let Page { items, unreachable, .. } = self.select_clients(Selection::Id(id.into()), Paging::default()).await;
        let Some((client, first)) = items.first() else {
            return Err(match unreachable.is_empty() {
                true => Code::NotFound.because(format_args!("there is no client {id:.300}")),
                false => Code::Unavailable.because(format_args!("the client may be on {}", unreachable.join(" or "))),
            });
        };
        // A lease can hold something on each node.
        let subjects = |names: fn(&Held) -> &Vec<Name>| {
            let mut names: Vec<_> = items.iter().flat_map(|(_, held)| names(held)).collect();
            names.sort_unstable();
            names.dedup();
            names.into_iter().map(|name| Subject::of(first.kind, name)).collect()
        };
        let (publishes, subscribes) = (subjects(|held| &held.publishes), subjects(|held| &held.subscribes));
        Ok(ClientDetail { client: client.clone(), provisional: first.provisional, publishes, subscribes })
    }

    /// Those who are behind come first. `search` looks where it does for clients.
    pub async fn subscribers(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        search: &Search,
        paging: Paging,
    ) -> Result<Page<Subscriber>, Failure> {
        let (audiences, wanted) = (self.naming.audiences(caller, service).await?, Selection::Like(search.clone()));
        let mut all = Vec::new();
        for (member, audience) in &audiences.answered {
            let found = audience.subscribers.iter().filter(|(profile, _)| wanted.admits(profile));
            all.extend(found.map(|(profile, held)| (member, profile, *held, audience.version)));
        }
        all.sort_by_key(|&(_, profile, held, newest)| (held >= newest, &profile.id));
        let page = paging.of(all).map(|(member, profile, holds_version, newest_version)| Subscriber {
            client: ClientInfo::on(&member.address, profile),
            behind: holds_version < newest_version,
            holds_version,
            newest_version,
        });
        Ok(page.lacking(audiences.unreachable))
    }

    /// Ends a client, live or provisional, with all that it holds. One that is still running will come back.
    pub async fn evict(&self, caller: &Caller, id: &str) -> Result<Evicted, Failure> {
        caller.require(Action::Write, Resource::Server)?;
        let cluster = self.node().cluster();
        cluster.catch_up().await;
        let found = self.find_client(id).await?;
        if found.client.kind == Lifeline::Durable {
            return Err(Code::Conflict.because("a persistent instance is ended by deregistering it"));
        }
        self.node().audit(caller, SubjectKind::Client, &id.into(), "evicted the client");
        let unreachable = cluster.ask(&Evict(id.into()), PATIENCE).await.unreachable;
        cluster.ask(&HangUp(id.into()), PATIENCE).await;
        cluster.catch_up().await;
        Ok(Evicted { unreachable: addresses(unreachable) })
    }
}
