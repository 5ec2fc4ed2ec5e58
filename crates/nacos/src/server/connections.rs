//! The open gRPC connections, and asking them to move. v2 gives these replies unwrapped.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::StatusCode;
use rollcall_access::{Action, Resource};
use rollcall_net::Authority;
use rollcall_node::cluster::{Load, LoadQuestion, PATIENCE};
use rollcall_registry::journal::SubjectKind;
use serde_json::{Value, json};

use crate::grpc::session::Session;
use crate::http::{Api, Call, Outcome, plain, result};
use crate::refusal::{Code, Refusal};

fn sessions(call: &Call<'_>, action: Action) -> Result<Vec<Arc<Session>>, Refusal> {
    call.caller.require(action, Resource::Server)?;
    Ok(call.nacos.settled_sessions())
}

fn reply(call: &Call<'_>, data: &Value) -> Outcome {
    if call.api == Api::V3 { result(data) } else { Ok(rollcall_net::json(StatusCode::OK, data)) }
}

pub(super) async fn list(call: &Call<'_>) -> Outcome {
    let now = call.nacos.node().now();
    let describe = |session: &Arc<Session>| {
        let setup = session.setup()?;
        let description = json!({
            "connectionId": session.id,
            "connectType": "GRPC",
            "clientIp": setup.profile.address.host,
            "remoteIp": session.peer.ip(),
            "remotePort": session.peer.port(),
            "version": setup.profile.agent,
            "appName": setup.profile.app,
            "createTime": session.opened.epoch_ms,
            "lastActiveTime": now.epoch_ms_of(session.last_heard()),
            "labels": setup.labels.iter().cloned().collect::<BTreeMap<_, _>>(),
        });
        Some((session.id.to_string(), json!({"metaInfo": description})))
    };
    reply(call, &sessions(call, Action::Read)?.iter().filter_map(describe).collect())
}

pub(super) async fn load(call: &Call<'_>) -> Outcome {
    call.caller.require(Action::Read, Resource::Server)?;
    let loads = call.nacos.node().cluster().ask(&LoadQuestion, PATIENCE).await;
    let describe = |(_, Load { host, port, connections, .. }): &(_, Load)| {
        let (address, count) = (Authority(host, *port).to_string(), connections.to_string());
        match call.api {
            Api::V3 => json!({"address": address, "sdkConCount": connections, "conCount": connections}),
            _ => json!({"address": address, "metric": {"sdkConCount": count, "conCount": count}}),
        }
    };
    let (counts, answered) = (loads.answered.iter().map(|(_, load)| load.connections), loads.answered.len());
    let total: usize = counts.clone().sum();
    let summary = json!({
        "detail": Value::from_iter(loads.answered.iter().map(describe)),
        "memberCount": answered + loads.unreachable.len(),
        "metricsCount": answered,
        "completed": loads.unreachable.is_empty(),
        "max": counts.clone().max(),
        "min": counts.min(),
        "avg": total / answered.max(1),
        "total": total,
    });
    reply(call, &summary)
}

pub(super) async fn rebalance(call: &Call<'_>) -> Outcome {
    refuse_a_web_page(call)?;
    call.nacos.node().rebalance(&call.caller).await?;
    if call.api == Api::V3 { result("success") } else { plain("Ok") }
}

/// v2 moves connections at a GET.
fn refuse_a_web_page(call: &Call<'_>) -> Result<(), Refusal> {
    if call.request.may_be_forged() {
        return Err(Code::ACCESS_DENIED.because("any web page can make a browser ask for this; use another client"));
    }
    Ok(())
}

/// Asks all but `count` connections to move.
pub(super) async fn shed(call: &Call<'_>) -> Outcome {
    let sessions = sessions(call, Action::Write)?;
    ask_to_move(call, sessions.iter().skip(call.required_number("count")?))
}

pub(super) async fn move_one(call: &Call<'_>) -> Outcome {
    let (sessions, id) = (sessions(call, Action::Write)?, call.required("connectionId")?);
    ask_to_move(call, sessions.iter().filter(|session| &*session.id == id))
}

fn ask_to_move<'a>(call: &Call<'_>, sessions: impl Iterator<Item = &'a Arc<Session>>) -> Outcome {
    refuse_a_web_page(call)?;
    let target = call.get("redirectAddress").map(|address| {
        let parts = address.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
        parts.ok_or_else(|| Code::PARAMETER_INVALID.because("Param 'redirectAddress' must be host:port."))
    });
    let (target, node) = (target.transpose()?, call.nacos.node());
    let mut moved = 0;
    for session in sessions {
        session.ask_to_move(target, node.now().tick);
        moved += 1;
    }
    node.audit(&call.caller, SubjectKind::Server, &"connections".into(), format!("asked {moved} connections to move"));
    if call.api == Api::V3 { result("success") } else { plain("success") }
}
