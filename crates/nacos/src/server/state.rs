//! Health, and what the server says about itself and its members.

use http::StatusCode;
use rollcall_access::{Action, Resource};
use serde::Serialize;
use serde_json::{Value, json};

use crate::http::{Api, Call, Outcome, plain, rest_result, result};
use crate::refusal::Code;

/// Tools choose their calls by the version, so each API names the release of Nacos that it follows.
fn nacos_version(api: Api) -> &'static str {
    if api == Api::V3 { "3.0.3" } else { "2.5.1" }
}

pub(super) async fn liveness(call: &Call<'_>) -> Outcome {
    if call.api == Api::V1 { plain("OK") } else { call.ok() }
}

/// The ports answer only once the state is loaded, so a server that answers is ready until it begins to stop.
pub(super) async fn readiness(call: &Call<'_>) -> Outcome {
    if call.nacos.node().is_stopping() {
        return Err(Code::OTHER.with_status(StatusCode::INTERNAL_SERVER_ERROR).because("the server is stopping"));
    }
    liveness(call).await
}

pub(super) async fn summary(call: &Call<'_>) -> Outcome {
    let auth_enabled = call.nacos.gate.asks_for_credentials().to_string();
    call.data(&json!({
        "version": nacos_version(call.api),
        "rollcall_version": env!("CARGO_PKG_VERSION"),
        "startup_mode": "standalone",
        "standalone_mode": "standalone",
        "function_mode": "All",
        "server_port": call.nacos.location.port.to_string(),
        "auth_enabled": auth_enabled,
        "login_page_enabled": auth_enabled,
        "auth_system_type": "nacos",
        "auth_admin_request": "false",
    }))
}

fn member(call: &Call<'_>) -> Value {
    let location = &call.nacos.location;
    let extend_info = json!({"version": nacos_version(call.api)});
    json!({"ip": location.host, "port": location.port, "address": location.to_string(), "state": "UP", "extendInfo": extend_info})
}

fn about_members(call: &Call<'_>, data: &impl Serialize) -> Outcome {
    call.caller.require(Action::Read, Resource::Server)?;
    if call.api == Api::V1 { rest_result(data) } else { result(data) }
}

pub(super) async fn this_member(call: &Call<'_>) -> Outcome {
    about_members(call, &member(call))
}

pub(super) async fn members(call: &Call<'_>) -> Outcome {
    let start = call.get("keyword").or_else(|| call.get("address")).unwrap_or_default();
    let wanted = call.nacos.location.to_string().starts_with(start)
        && call.get("state").is_none_or(|state| state.eq_ignore_ascii_case("UP"));
    about_members(call, &Vec::from_iter(wanted.then(|| member(call))))
}

pub(super) async fn member_addresses(call: &Call<'_>) -> Outcome {
    about_members(call, &[call.nacos.location.to_string()])
}

pub(super) async fn member_health(call: &Call<'_>) -> Outcome {
    about_members(call, &"UP")
}
