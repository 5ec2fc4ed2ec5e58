use http::header::{AUTHORIZATION, CACHE_CONTROL};
use http::{HeaderValue, StatusCode};
use rollcall_net::json;
use serde_json::json;

use crate::http::{Api, Call, Outcome};
use crate::refusal::Code;

/// The answer is unwrapped in every version.
pub(super) async fn log_in(call: &Call<'_>) -> Outcome {
    let field = |name| call.params.get(name).or_else(|| call.request.header(name)).unwrap_or_default();
    let login = call.nacos.gate.log_in(call.request.peer, field("username"), field("password")).await?;
    let token = login.token.expose();
    let mut response = json(
        StatusCode::OK,
        &json!({
            "accessToken": token,
            "tokenTtl": login.lifetime.as_secs(),
            "globalAdmin": login.is_admin,
            "username": field("username"),
        }),
    );
    let headers = response.headers_mut();
    headers.extend(HeaderValue::try_from(format!("Bearer {token}")).map(|bearer| (AUTHORIZATION, bearer)).ok());
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(response)
}

/// In Nacos the first caller of this route becomes the administrator. Set-up scripts take 409 for "done already".
pub(super) async fn refuse_first_admin(call: &Call<'_>) -> Outcome {
    let why = "the server makes the user admin itself, at the first start that asks for credentials";
    match call.api {
        Api::V1 => Ok(json(StatusCode::OK, &json!({"code": 409, "message": why, "data": null}))),
        _ => Err(Code::new(409, "have admin user cannot use it", StatusCode::CONFLICT).because(why)),
    }
}
