//! Health, and what the server says about itself and its members.

use http::StatusCode;
use rollcall_access::{Action, Resource};
use rollcall_net::Authority;
use rollcall_node::cluster::{LoadQuestion, PATIENCE};
use serde::Serialize;
use serde_json::{Value, json};

use crate::http::{Api, Call, Outcome, plain, rest_result, result};
use crate::refusal::{Code, Refusal};

/// Tools choose their calls by the version, so each API names the release of Nacos that it follows.
fn nacos_version(api: Api) -> &'static str {
    if api == Api::V3 { "3.0.3" } else { "2.5.1" }
}

pub(super) async fn liveness(call: &Call<'_>) -> Outcome {
    if call.api == Api::V1 { plain("OK") } else { call.ok() }
}

pub(super) async fn readiness(call: &Call<'_>) -> Outcome {
    call.nacos
        .node()
        .readiness()
        .map_err(|why| Code::OTHER.with_status(StatusCode::INTERNAL_SERVER_ERROR).because(why))?;
    liveness(call).await
}

/// Readiness as Spring Boot's actuator gives it.
pub(super) async fn actuator_health(call: &Call<'_>) -> Outcome {
    let (code, status) =
        call.nacos.node().readiness().map_or((StatusCode::SERVICE_UNAVAILABLE, "DOWN"), |()| (StatusCode::OK, "UP"));
    Ok(rollcall_net::json(code, &json!({"status": status})))
}

pub(super) async fn config_health(call: &Call<'_>) -> Outcome {
    plain(if call.nacos.node().readiness().is_ok() { "UP" } else { "DOWN" })
}

pub(super) async fn summary(call: &Call<'_>) -> Outcome {
    let auth_enabled = call.nacos.gate.asks_for_credentials().to_string();
    let mode = if call.nacos.node().store().is_clustered() { "cluster" } else { "standalone" };
    call.data(&json!({
        "version": nacos_version(call.api),
        "rollcall_version": env!("CARGO_PKG_VERSION"),
        "rollcall_node": format!("{:016x}", call.nacos.node().store().node_id()),
        "startup_mode": mode,
        "standalone_mode": mode,
        "function_mode": "All",
        "server_port": call.nacos.location.port.to_string(),
        "auth_enabled": auth_enabled,
        "login_page_enabled": auth_enabled,
        "auth_system_type": "nacos",
        "auth_admin_request": "false",
    }))
}

fn member(call: &Call<'_>, host: &str, port: u16, state: &str) -> Value {
    let (address, extend_info) = (Authority(host, port).to_string(), json!({"version": nacos_version(call.api)}));
    json!({"ip": host, "port": port, "address": address, "state": state, "extendInfo": extend_info})
}

/// A member that does not answer is taken to have the same Nacos port as this one.
async fn all_members(call: &Call<'_>) -> Result<Vec<Value>, Refusal> {
    call.caller.require(Action::Read, Resource::Server)?;
    let loads = call.nacos.node().cluster().ask(&LoadQuestion, PATIENCE).await;
    let up = loads.answered.iter().map(|(_, load)| member(call, &load.host, load.port, "UP"));
    let hosts = loads.unreachable.iter().filter_map(|absent| absent.address.rsplit_once(':'));
    let down = hosts.map(|(host, _)| member(call, host.trim_matches(['[', ']']), call.nacos.location.port, "DOWN"));
    Ok(up.chain(down).collect())
}

fn about_members(call: &Call<'_>, data: &impl Serialize) -> Outcome {
    call.caller.require(Action::Read, Resource::Server)?;
    if call.api == Api::V1 { rest_result(data) } else { result(data) }
}

pub(super) async fn this_member(call: &Call<'_>) -> Outcome {
    about_members(call, &member(call, &call.nacos.location.host, call.nacos.location.port, "UP"))
}

pub(super) async fn members(call: &Call<'_>) -> Outcome {
    let start = call.get("keyword").or_else(|| call.get("address")).unwrap_or_default();
    let mut members = all_members(call).await?;
    members.retain(|member| {
        member["address"].as_str().is_some_and(|address| address.starts_with(start))
            && call.get("state").is_none_or(|state| member["state"] == state.to_ascii_uppercase())
    });
    about_members(call, &members)
}

pub(super) async fn member_addresses(call: &Call<'_>) -> Outcome {
    about_members(call, &Value::from_iter(all_members(call).await?.iter().map(|member| member["address"].clone())))
}

pub(super) async fn member_health(call: &Call<'_>) -> Outcome {
    about_members(call, &"UP")
}
