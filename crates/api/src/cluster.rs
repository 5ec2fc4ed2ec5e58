//! The members, changes to them, and what has to be gathered from all of them.

use http::Method;
use rollcall_access::{Action, Resource};
use rollcall_node::cluster::{self, Member, Role, full_address};
use rollcall_node::naming::resource;
use rollcall_registry::journal::SubjectKind;
use rollcall_registry::services::{DEFAULT_GROUP, ServiceKey};
use serde::{Deserialize, Serialize};

use crate::{Call, Operation, Outcome, Problem, reply};

pub(crate) const ROUTES: &[(Method, &str, Operation)] = &[
    (Method::GET, "/cluster", |call| Box::pin(status(call))),
    (Method::POST, "/cluster/members", |call| Box::pin(add(call))),
    (Method::DELETE, "/cluster/members", |call| Box::pin(remove(call))),
    (Method::POST, "/cluster/rebalance", |call| Box::pin(rebalance(call))),
    (Method::POST, "/cluster/recover", |call| Box::pin(recover(call))),
    (Method::GET, "/cluster/journal", |call| Box::pin(journal(call))),
    (Method::GET, "/cluster/subscribers", |call| Box::pin(subscribers(call))),
];

#[derive(Debug, Serialize, Deserialize)]
pub struct Status {
    /// Whether durable writes can be made through the node that answers.
    pub writable: bool,
    pub members: Vec<MemberStatus>,
}

/// What a member has to say itself is `null` if it did not answer.
#[derive(Debug, Serialize, Deserialize)]
pub struct MemberStatus {
    pub id: String,
    pub address: String,
    /// `leader`, `follower`, `learner` or `waiting`.
    pub role: String,
    pub reachable: bool,
    pub version: Option<String>,
    /// The index of the last log entry that it has applied.
    pub applied: Option<u64>,
    pub connections: Option<usize>,
    pub fault: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Rebalanced {
    pub moved: usize,
    pub unreachable: Vec<String>,
}

#[derive(Serialize)]
struct Gathered<T> {
    items: Vec<T>,
    /// The members whose items are missing.
    unreachable: Vec<String>,
}

#[derive(Serialize)]
struct JournalEntry {
    epoch_ms: u64,
    node: String,
    by: String,
    event: String,
}

#[derive(Serialize)]
struct Subscriber {
    node: String,
    client: String,
    agent: String,
    /// Both are counted by that node.
    holds_version: u64,
    newest_version: u64,
}

fn addresses(members: Vec<Member>) -> Vec<String> {
    members.into_iter().map(|member| member.address).collect()
}

fn describe(cluster::MemberStatus { member, role, report, load }: cluster::MemberStatus) -> MemberStatus {
    let role = match role {
        Role::Leader => "leader",
        Role::Follower => "follower",
        Role::Learner => "learner",
        Role::Waiting => "waiting",
    };
    MemberStatus {
        id: format!("{:016x}", member.id),
        address: member.address,
        role: role.into(),
        reachable: report.is_some(),
        version: report.as_ref().map(|report| report.version.clone()),
        applied: report.as_ref().map(|report| report.progress.applied),
        connections: load.map(|load| load.connections),
        fault: report.and_then(|report| report.fault),
    }
}

async fn status(call: &Call<'_>) -> Outcome {
    let status = call.naming.node().cluster().status(&call.caller).await?;
    reply(&Status { writable: status.writable, members: status.members.into_iter().map(describe).collect() })
}

async fn add(call: &Call<'_>) -> Outcome {
    let node = call.naming.node();
    let address = full_address(call.required("address")?, node.cluster().port()).map_err(Problem::invalid)?;
    node.add_member(&call.caller, &address).await?;
    status(call).await
}

async fn remove(call: &Call<'_>) -> Outcome {
    call.naming.node().remove_member(&call.caller, call.required("member")?).await?;
    status(call).await
}

async fn rebalance(call: &Call<'_>) -> Outcome {
    let outcome = call.naming.node().rebalance(&call.caller).await?;
    reply(&Rebalanced { moved: outcome.moved, unreachable: addresses(outcome.unreachable) })
}

async fn recover(call: &Call<'_>) -> Outcome {
    call.naming.node().recover_cluster(&call.caller).await?;
    status(call).await
}

fn service(call: &Call<'_>) -> Result<ServiceKey, Problem> {
    let (namespace, group) = (call.params.get("namespace"), call.params.get("group"));
    let name = call.required("service")?;
    ServiceKey::new(namespace.unwrap_or_default(), group.unwrap_or(DEFAULT_GROUP), name).map_err(Problem::invalid)
}

async fn journal(call: &Call<'_>) -> Outcome {
    let node = call.naming.node();
    let journals = if let Some(topic) = call.params.get("topic") {
        call.caller.require(Action::Read, Resource::Topic(topic))?;
        node.journals(SubjectKind::Topic, topic).await
    } else {
        let service = service(call)?;
        call.caller.require(Action::Read, resource(&service))?;
        node.journals(SubjectKind::Service, service.full()).await
    };
    let mut items = Vec::new();
    for (member, entries) in journals.answered {
        items.extend(entries.into_iter().map(|entry| JournalEntry {
            epoch_ms: entry.epoch_ms,
            node: member.address.clone(),
            by: entry.by.to_string(),
            event: entry.event.to_string(),
        }));
    }
    items.sort_by_key(|entry| entry.epoch_ms);
    reply(&Gathered { items, unreachable: addresses(journals.unreachable) })
}

async fn subscribers(call: &Call<'_>) -> Outcome {
    let audiences = call.naming.audiences(&call.caller, &service(call)?).await?;
    let mut items = Vec::new();
    for (member, audience) in audiences.answered {
        items.extend(audience.subscribers.into_iter().map(|(client, holds_version)| Subscriber {
            node: member.address.clone(),
            client: client.id.to_string(),
            agent: client.agent.to_string(),
            holds_version,
            newest_version: audience.version,
        }));
    }
    reply(&Gathered { items, unreachable: addresses(audiences.unreachable) })
}
