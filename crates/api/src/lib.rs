//! Rollcall's own JSON API, under `/api/v1` on the admin port. It only translates to and from the operations.
//! The `rollcall` commands are its clients, and share the types of its replies.

mod input;
mod openapi;
mod output;
mod route;
mod routes;

use std::io;
use std::sync::Arc;

use http::header::{ALLOW, AUTHORIZATION};
use http::{HeaderValue, Method};
pub use input::{Input, Query};
pub use output::{Json, Output, refusal};
use rollcall_access::{Caller, Credentials, Entry};
use rollcall_net::{Handler, NoRoute, Request, Response, Routes, Tasks};
use rollcall_operations::{Code, Failure, Operations};
pub use route::Route;
pub use routes::{backup, cluster};

pub const PREFIX: &str = "/api/v1";

/// What every route is given.
pub struct Call {
    pub operations: Arc<Operations>,
    pub caller: Caller,
    /// A reply that may last has to end when these stop.
    pub fronts: Tasks,
}

/// Answers what lies under [`PREFIX`], and leaves the port's other paths to `rest`.
pub struct Api<H> {
    operations: Arc<Operations>,
    fronts: Tasks,
    routes: Routes<Route>,
    rest: H,
}

/// Every route's method and whole path.
pub fn routes() -> impl Iterator<Item = (Method, String)> {
    routes::all().into_iter().map(|route| (route.method.clone(), route.whole_path()))
}

impl<H> Api<H> {
    pub fn new(operations: Arc<Operations>, fronts: &Tasks, rest: H) -> io::Result<Self> {
        let table = routes::all().into_iter().map(|route| (route.method.clone(), route.whole_path(), route));
        Ok(Self { operations, fronts: fronts.clone(), routes: Routes::new(table).map_err(io::Error::other)?, rest })
    }

    /// No route is public, and no body is read before its caller is admitted.
    async fn run(&self, route: &Route, request: Request) -> Result<Response, Failure> {
        let header = request.header(AUTHORIZATION);
        let offered = || Credentials::from_authorization(header);
        let caller = self.operations.gate().admit(Entry::Guarded, request.peer, offered).await?;
        route.run(Call { operations: Arc::clone(&self.operations), caller, fronts: self.fronts.clone() }, request).await
    }
}

impl<H: Handler> Handler for Api<H> {
    const HAS_PAGES: bool = H::HAS_PAGES;

    async fn handle(&self, request: Request) -> Response {
        let path = request.head.uri.path();
        if !path.strip_prefix(PREFIX).is_some_and(|rest| rest.starts_with('/')) {
            return self.rest.handle(request).await;
        }
        match self.routes.find(&request.head.method, path).map(|found| found.route) {
            Ok(route) => self.run(route, request).await.unwrap_or_else(refusal),
            Err(NoRoute::UnknownPath) => refusal(
                Code::NotFound.because(format_args!("there is no such route; {PREFIX}/openapi.json lists them")),
            ),
            Err(NoRoute::WrongMethod { allowed }) => {
                let allowed = Vec::from_iter(allowed.iter().map(Method::as_str)).join(", ");
                let mut response = refusal(Code::WrongMethod.because(format_args!("this route takes {allowed}")));
                response.headers_mut().extend(HeaderValue::try_from(allowed).map(|allowed| (ALLOW, allowed)));
                response
            }
        }
    }
}
