use http::header::AUTHORIZATION;
use http::{HeaderValue, StatusCode};
use rollcall_net::json;
use serde_json::json;

use crate::http::{Call, Outcome};

/// The answer is unwrapped in every version. A server that asks for no credentials takes any.
pub(super) async fn log_in(call: &Call<'_>) -> Outcome {
    let user = call.get("username").unwrap_or_default();
    let answer = json!({"accessToken": "AUTH_DISABLED", "tokenTtl": 18000, "globalAdmin": true, "username": user});
    let mut response = json(StatusCode::OK, &answer);
    response.headers_mut().insert(AUTHORIZATION, HeaderValue::from_static("Bearer AUTH_DISABLED"));
    Ok(response)
}
