//! Rollcall's own JSON API, under `/api/v1` on the admin port. The `rollcall` commands are its clients, and share the
//! types of its replies.

pub mod cluster;
mod problem;

use std::io;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::header::AUTHORIZATION;
use http::{Method, StatusCode};
pub use problem::{Problem, ProblemBody};
use rollcall_access::{Caller, Credentials, Entry, Gate};
use rollcall_net::{Handler, NoRoute, Params, Request, Response, Routes};
use rollcall_node::naming::Naming;
use serde::Serialize;

pub const PREFIX: &str = "/api/v1";

type Outcome = Result<Response, Problem>;
type Operation = for<'a> fn(&'a Call<'a>) -> BoxFuture<'a, Outcome>;

struct Call<'a> {
    naming: &'a Naming,
    caller: Caller,
    params: Params<'a>,
}

impl Call<'_> {
    fn required(&self, name: &str) -> Result<&str, Problem> {
        let missing = || Problem::new(StatusCode::BAD_REQUEST, format_args!("the parameter '{name}' is required"));
        self.params.get(name).filter(|value| !value.is_empty()).ok_or_else(missing)
    }
}

fn reply(body: &impl Serialize) -> Outcome {
    Ok(rollcall_net::json(StatusCode::OK, body))
}

/// Answers what lies under [`PREFIX`], and leaves the port's other paths to `rest`.
pub struct Api<H> {
    naming: Arc<Naming>,
    gate: Arc<Gate>,
    routes: Routes<Operation>,
    rest: H,
}

impl<H> Api<H> {
    pub fn new(naming: Arc<Naming>, gate: Arc<Gate>, rest: H) -> io::Result<Self> {
        let table = cluster::ROUTES
            .iter()
            .map(|(method, path, run): &(Method, _, _)| (method.clone(), format!("{PREFIX}{path}"), *run));
        Ok(Self { naming, gate, routes: Routes::new(table).map_err(io::Error::other)?, rest })
    }

    async fn run(&self, request: &Request) -> Outcome {
        let found = self.routes.find(&request.head.method, request.head.uri.path()).map_err(|miss| match miss {
            NoRoute::UnknownPath => Problem::new(StatusCode::NOT_FOUND, "there is no such route"),
            NoRoute::WrongMethod { allowed } => {
                Problem::new(StatusCode::METHOD_NOT_ALLOWED, format_args!("this route takes {allowed:?}"))
            }
        })?;
        let offered = || Credentials::from_authorization(request.header(AUTHORIZATION));
        let caller = self.gate.admit(Entry::Guarded, request.peer, offered).await?;
        let params = Params::parse(request.query().as_bytes()).map_err(Problem::invalid)?;
        (found.route)(&Call { naming: &self.naming, caller, params }).await
    }
}

impl<H: Handler> Handler for Api<H> {
    const HAS_PAGES: bool = H::HAS_PAGES;

    async fn handle(&self, request: Request) -> Response {
        if !request.head.uri.path().strip_prefix(PREFIX).is_some_and(|rest| rest.starts_with('/')) {
            return self.rest.handle(request).await;
        }
        self.run(&request).await.unwrap_or_else(Problem::into_response)
    }
}
