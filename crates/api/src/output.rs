//! What a route can answer with.

use http::header::WWW_AUTHENTICATE;
use http::{HeaderValue, StatusCode};
use rollcall_net::{Body, Response, json};
use rollcall_operations::{Code, Failure};
use schemars::JsonSchema;
use serde::Serialize;

use crate::openapi::Description;

pub trait Output {
    fn into_response(self) -> Response;

    fn describe(description: &mut Description<'_>);
}

/// A body in JSON, of a request or of a reply.
pub struct Json<T>(pub T);

impl<T: Serialize + JsonSchema> Output for Json<T> {
    fn into_response(self) -> Response {
        json(StatusCode::OK, &self.0)
    }

    fn describe(description: &mut Description<'_>) {
        description.gives::<T>("application/json");
    }
}

impl Output for () {
    fn into_response(self) -> Response {
        let mut response = Response::new(Body::default());
        *response.status_mut() = StatusCode::NO_CONTENT;
        response
    }

    fn describe(description: &mut Description<'_>) {
        description.gives_untyped("204");
    }
}

/// For what is not JSON. The route's summary has to say what it is.
impl Output for Response {
    fn into_response(self) -> Response {
        self
    }

    fn describe(description: &mut Description<'_>) {
        description.gives_untyped("200");
    }
}

/// The one shape of every error.
pub fn refusal(failure: Failure) -> Response {
    let status = match failure.code {
        Code::Invalid => StatusCode::BAD_REQUEST,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::Forbidden => StatusCode::FORBIDDEN,
        Code::NotFound => StatusCode::NOT_FOUND,
        Code::WrongMethod => StatusCode::METHOD_NOT_ALLOWED,
        Code::Conflict => StatusCode::CONFLICT,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::Throttled => StatusCode::TOO_MANY_REQUESTS,
        Code::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
    };
    let mut response = json(status, &failure);
    if failure.code == Code::Unauthenticated {
        // Not Basic, which a browser would remember and send along with another site's requests.
        response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}
