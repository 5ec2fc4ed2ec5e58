//! The replies and errors that the lookup and admin APIs have in common.

use std::borrow::Cow;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, StatusCode};
use rollcall_access::Denied;
use rollcall_net::{Body, ParamsError, Response, respond};
use serde::Serialize;

/// Without this header go-nsq looks for an envelope, and silently finds no producers.
pub(crate) fn versioned(mut response: Response) -> Response {
    let name = const { HeaderName::from_static("x-nsq-content-type") };
    response.headers_mut().insert(name, const { HeaderValue::from_static("nsq; version=1.0") });
    response
}

pub(crate) fn encoded(json: Bytes) -> Response {
    versioned(respond(StatusCode::OK, const { HeaderValue::from_static("application/json; charset=utf-8") }, json))
}

pub(crate) fn json(value: &impl Serialize) -> Response {
    versioned(rollcall_net::json(StatusCode::OK, value))
}

pub(crate) fn done() -> Response {
    versioned(Response::new(Body::default()))
}

pub(crate) fn pong() -> Response {
    rollcall_net::text(StatusCode::OK, "OK")
}

/// `message` is the code that programs match on; `detail` is for people.
#[derive(Debug, Serialize)]
pub(crate) struct Refusal {
    #[serde(skip)]
    status: StatusCode,
    message: Cow<'static, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, message: impl Into<Cow<'static, str>>) -> Self {
        Self { status, message: message.into(), detail: None }
    }

    pub(crate) fn bad_request(code: &'static str) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code)
    }

    pub(crate) fn not_found(code: &'static str) -> Self {
        Self::new(StatusCode::NOT_FOUND, code)
    }

    pub(crate) fn forbidden(why: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, "FORBIDDEN").because(why)
    }

    pub(crate) fn internal(why: impl ToString) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "INTERNAL_ERROR").because(why)
    }

    pub(crate) fn because(self, detail: impl ToString) -> Self {
        Self { detail: Some(detail.to_string()), ..self }
    }

    pub(crate) fn into_response(self) -> Response {
        versioned(rollcall_net::json(self.status, &self))
    }
}

impl From<Denied> for Refusal {
    fn from(denied: Denied) -> Self {
        Self::forbidden(denied)
    }
}

impl From<ParamsError> for Refusal {
    fn from(error: ParamsError) -> Self {
        Self::bad_request("INVALID_REQUEST").because(error)
    }
}
