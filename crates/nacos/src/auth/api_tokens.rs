//! API tokens, which Nacos does not have, in the manner of its v3 routes.

use rollcall_access::{ApiTokenInfo, NewApiToken, Secret};
use rollcall_node::parse_period;
use serde_json::json;

use crate::http::{Call, Outcome};
use crate::refusal::Code;

pub(super) async fn list(call: &Call<'_>) -> Outcome {
    let tokens = call.accounts().api_tokens(&call.caller)?.into_iter();
    call.paged(tokens.map(|ApiTokenInfo { name, roles, created_epoch_ms, expires_epoch_ms }| {
        json!({"name": name, "roles": roles, "createTime": created_epoch_ms, "expireTime": expires_epoch_ms})
    }))
}

/// `role` may be given several times.
pub(super) async fn create(call: &Call<'_>) -> Outcome {
    let name = call.required("name")?;
    call.required("role")?;
    let lifetime = call.get("lifetime").map(parse_period).transpose();
    let new = NewApiToken {
        name: name.into(),
        roles: call.params.iter().filter(|(param, _)| *param == "role").map(|(_, role)| role.into()).collect(),
        lifetime: lifetime
            .map_err(|fault| Code::PARAMETER_INVALID.because(format_args!("Param 'lifetime': {fault}")))?,
        secret: call.get("secret").map(Secret::from),
    };
    let secret = call.accounts().create_api_token(&call.caller, new).await?;
    call.data(&json!({"name": name, "token": secret.expose()}))
}

pub(super) async fn revoke(call: &Call<'_>) -> Outcome {
    call.accounts().revoke_api_token(&call.caller, call.required("name")?).await?;
    call.ok()
}
