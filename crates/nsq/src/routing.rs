//! From a request to a route and a caller, in the manner of NSQ's router.

use std::sync::Arc;

use http::header::{ALLOW, AUTHORIZATION, LOCATION};
use http::{HeaderName, HeaderValue, Method, StatusCode};
use percent_encoding::percent_decode_str;
use rollcall_access::{Caller, Credentials, Entry, Gate};
use rollcall_net::{Body, NoRoute, Request, Response, Routes};

use crate::reply::Refusal;

#[derive(Debug, thiserror::Error)]
#[error("cannot serve routes under this path: {0}")]
pub struct RouteError(String);

pub(crate) struct Router<R> {
    routes: Routes<(Entry, R)>,
    gate: Arc<Gate>,
}

pub(crate) struct Admitted<R> {
    pub(crate) route: R,
    pub(crate) caller: Caller,
    /// The path's variable segments, decoded.
    pub(crate) segments: Vec<String>,
}

impl<R: Copy> Router<R> {
    pub(crate) fn new(base: &str, table: &[(Method, &str, Entry, R)], gate: Arc<Gate>) -> Result<Self, RouteError> {
        let routes = table
            .iter()
            .map(|(method, path, entry, route)| (method.clone(), tidy(&format!("{base}{path}")), (*entry, *route)));
        Ok(Self { routes: Routes::new(routes).map_err(|error| RouteError(error.to_string()))?, gate })
    }

    /// The error is the whole answer.
    pub(crate) async fn admit(&self, request: &Request) -> Result<Admitted<R>, Box<Response>> {
        let method = &request.head.method;
        let found = self.routes.find(method, request.head.uri.path()).map_err(|miss| self.missed(request, miss))?;
        let &(entry, route) = found.route;
        let decoded = |(_, segment)| percent_decode_str(segment).decode_utf8_lossy().into_owned();
        let segments = found.segments.iter().map(decoded).collect();
        let offered = || Credentials::from_authorization(request.header(AUTHORIZATION));
        let caller = self.gate.admit(entry, request.peer, offered);
        let caller = caller.await.map_err(|denied| Refusal::from(denied).into_response())?;
        Ok(Admitted { route, caller, segments })
    }

    fn missed(&self, request: &Request, miss: NoRoute) -> Response {
        let NoRoute::WrongMethod { allowed } = miss else {
            return self.redirect(request).unwrap_or_else(|| Refusal::not_found("NOT_FOUND").into_response());
        };
        let response = match request.head.method {
            Method::OPTIONS => Response::new(Body::default()),
            _ => Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "METHOD_NOT_ALLOWED").into_response(),
        };
        let allowed: Vec<_> = allowed.iter().map(Method::as_str).chain(["OPTIONS"]).collect();
        with_header(response, ALLOW, allowed.join(", "))
    }

    /// Points to the route that was meant, if the path only has slashes too many or capital letters.
    fn redirect(&self, request: &Request) -> Option<Response> {
        let method = &request.head.method;
        let mut path = tidy(request.head.uri.path());
        if self.routes.find(method, &path).is_err() {
            path.make_ascii_lowercase();
            self.routes.find(method, &path).ok().filter(|found| found.segments.is_empty())?;
        }
        path.extend(request.head.uri.query().into_iter().flat_map(|query| ["?", query]));
        let mut response = with_header(Response::new(Body::default()), LOCATION, path);
        *response.status_mut() =
            if method == Method::GET { StatusCode::MOVED_PERMANENTLY } else { StatusCode::TEMPORARY_REDIRECT };
        Some(response)
    }
}

fn with_header(mut response: Response, name: HeaderName, value: String) -> Response {
    response.headers_mut().extend(HeaderValue::try_from(value).ok().map(|value| (name, value)));
    response
}

/// With one slash in front, one between segments and none behind.
pub(crate) fn tidy(path: &str) -> String {
    let segments: Vec<_> = path.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect();
    format!("/{}", segments.join("/"))
}
