//! The members, and changes to them.

use rollcall_node::cluster::{self, Role, full_address};
use rollcall_operations::{Code, Failure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Call, Json, Query, Route};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/cluster", "List the members", |call, ()| status(call)),
        Route::post("/cluster/members", "Admit a running node", async |call: Call, Query(Newcomer { address })| {
            let node = call.operations.node();
            let address =
                full_address(&address, node.cluster().port()).map_err(|error| Code::Invalid.because(error))?;
            node.add_member(&call.caller, &address).await?;
            status(call).await
        }),
        Route::delete("/cluster/members", "Remove a member", async |call: Call, Query(Leaver { member })| {
            call.operations.node().remove_member(&call.caller, &member).await?;
            status(call).await
        }),
        Route::post(
            "/cluster/rebalance",
            "Move connections until the nodes hold equal shares",
            async |call: Call, ()| {
                let outcome = call.operations.node().rebalance(&call.caller).await?;
                let unreachable = outcome.unreachable.into_iter().map(|member| member.address).collect();
                Ok(Json(Rebalanced { moved: outcome.moved, unreachable }))
            },
        ),
        Route::post(
            "/cluster/recover",
            "Go on with this node alone, the majority being lost",
            async |call: Call, ()| {
                call.operations.node().recover_cluster(&call.caller).await?;
                status(call).await
            },
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Newcomer {
    /// Its host, with its cluster port if that differs from this node's.
    address: String,
}

#[derive(Deserialize, JsonSchema)]
struct Leaver {
    /// Its address or its id.
    member: String,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    /// Whether durable writes can be made through the node that answers.
    pub writable: bool,
    pub members: Vec<MemberStatus>,
}

/// What a member has to say itself is `null` if it did not answer.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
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

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rebalanced {
    pub moved: usize,
    pub unreachable: Vec<String>,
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

async fn status(call: Call) -> Result<Json<Status>, Failure> {
    let status = call.operations.node().cluster().status(&call.caller).await?;
    Ok(Json(Status { writable: status.writable, members: status.members.into_iter().map(describe).collect() }))
}
