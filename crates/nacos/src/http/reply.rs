use bytes::Bytes;
use http::{HeaderValue, StatusCode};
use rollcall_net::{Body, Response, json, respond, text};
use rollcall_node::naming::Page;
use rollcall_registry::Now;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Api, Call};
use crate::json::{Object, Pieces};
use crate::refusal::Refusal;

pub(crate) type Outcome = Result<Response, Refusal>;

impl Call<'_> {
    /// The word `ok`: bare in v1, where clients compare it byte for byte, and wrapped in v2 and v3.
    pub(crate) fn ok(&self) -> Outcome {
        if self.api == Api::V1 { plain("ok") } else { result("ok") }
    }

    /// Bare in v1, and wrapped in v2 and v3.
    pub(crate) fn data(&self, data: &(impl Serialize + ?Sized)) -> Outcome {
        if self.api == Api::V1 { Ok(json(StatusCode::OK, &data)) } else { result(data) }
    }
}

pub(crate) fn plain(words: &'static str) -> Outcome {
    Ok(text(StatusCode::OK, words))
}

/// The start of v2's and v3's wrapper, which takes a member `data`.
pub(crate) fn result_object() -> Object {
    Object::starting_with(r#""code":0,"message":"success""#)
}

pub(crate) fn result(data: &(impl Serialize + ?Sized)) -> Outcome {
    json_pieces(result_object().member("data", data).end())
}

/// The wrapper of v1's console, auth and cluster routes.
pub(crate) fn rest_result(data: &impl Serialize) -> Outcome {
    json_pieces(Object::starting_with(r#""code":200,"message":null"#).member("data", data).end())
}

pub(crate) fn page_of(page: Page, (items, total): (Vec<impl Serialize>, usize)) -> Value {
    json!({"totalCount": total, "pageNumber": page.number, "pagesAvailable": total.div_ceil(page.size.max(1)), "pageItems": items})
}

pub(crate) fn json_pieces(Pieces { head, shared, tail }: Pieces) -> Outcome {
    let body = Body::from_pieces([head.into(), shared, Bytes::from_static(tail)]);
    Ok(respond(StatusCode::OK, const { HeaderValue::from_static("application/json;charset=UTF-8") }, body))
}

pub(super) fn refuse(api: Api, Refusal { code, detail }: Refusal, path: &str, now: Now) -> Response {
    match api {
        Api::V1 if code.status == StatusCode::FORBIDDEN => spring_error(code.status, &detail, path, now),
        Api::V1 => text(code.status, detail),
        Api::V2 | Api::V3 => json(code.status, &json!({"code": code.number, "message": code.summary, "data": detail})),
    }
}

/// Spring Boot's error document, in which Nacos answers what never reaches a controller.
pub(super) fn spring_error(status: StatusCode, message: &str, path: &str, now: Now) -> Response {
    let error = status.canonical_reason();
    json(
        status,
        &json!({"timestamp": now.epoch_ms, "status": status.as_u16(), "error": error, "message": message, "path": path}),
    )
}
