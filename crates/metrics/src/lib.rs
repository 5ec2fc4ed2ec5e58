//! What monitoring asks of the admin port: metrics, targets to scrape, liveness and readiness.
//! `docs/monitoring.md` lists the routes and the metrics.

mod discovery;
mod exposition;
mod queues;
mod server;
mod services;

use std::sync::Arc;

use http::header::AUTHORIZATION;
use http::{HeaderValue, Method, StatusCode};
use rollcall_access::{Action, Caller, Credentials, Denied, Entry, Gate, Resource};
use rollcall_net::{Handler, Params, ParamsError, Request, Response, json, respond, text};
use rollcall_node::cluster::NotReady;
use rollcall_node::naming::Naming;
use rollcall_node::topics::TopicDirectory;
use rollcall_nsq::admin::Admin;
use tokio::task::{JoinError, spawn_blocking};

use crate::exposition::Exposition;
use crate::queues::Queues;

#[derive(Clone, Copy)]
enum Route {
    Liveness,
    Readiness,
    Metrics,
    Services,
    Nsqd,
}

const ROUTES: &[(&str, Entry, Route)] = &[
    ("/healthz", Entry::Public, Route::Liveness),
    ("/readyz", Entry::Public, Route::Readiness),
    ("/metrics", Entry::Guarded, Route::Metrics),
    ("/prometheus/services", Entry::Guarded, Route::Services),
    ("/prometheus/nsqd", Entry::Guarded, Route::Nsqd),
];

/// Every method and path.
pub fn routes() -> impl Iterator<Item = (&'static Method, &'static str)> {
    ROUTES.iter().map(|(path, ..)| (const { &Method::GET }, *path))
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    Denied(#[from] Denied),
    #[error(transparent)]
    Params(#[from] ParamsError),
    #[error("the parameters are namespace, group and service, not {0:.64}")]
    UnknownParam(String),
    #[error(transparent)]
    NotReady(#[from] NotReady),
    #[error("cannot make the reply: {0}")]
    Internal(String),
}

impl From<JoinError> for Refusal {
    fn from(error: JoinError) -> Self {
        Self::Internal(error.to_string())
    }
}

/// Answers its own routes, and leaves the others to `H`.
pub struct Monitoring<H> {
    naming: Arc<Naming>,
    topics: Arc<TopicDirectory>,
    gate: Arc<Gate>,
    queues: Queues,
    started_epoch_ms: u64,
    others: H,
}

impl<H: Handler> Monitoring<H> {
    pub fn new(naming: Arc<Naming>, topics: Arc<TopicDirectory>, nsq: Arc<Admin>, gate: Arc<Gate>, others: H) -> Self {
        let started_epoch_ms = naming.node().now().epoch_ms;
        Self { naming, topics, gate, queues: Queues::new(nsq), started_epoch_ms, others }
    }

    async fn answer(&self, request: &Request, entry: Entry, route: Route) -> Result<Response, Refusal> {
        let offered = || Credentials::from_authorization(request.header(AUTHORIZATION));
        let caller = self.gate.admit(entry, request.peer, offered).await?;
        let well = || text(StatusCode::OK, "ok\n");
        match route {
            Route::Liveness => Ok(well()),
            Route::Readiness => Ok(self.naming.node().readiness().map(|()| well())?),
            Route::Metrics => self.metrics(caller).await,
            Route::Services => {
                discovery::services(&self.naming, caller, &Params::parse(request.query().as_bytes())?).await
            }
            Route::Nsqd => Ok(json(StatusCode::OK, &discovery::nsqd_nodes(&self.topics, &caller))),
        }
    }

    async fn metrics(&self, caller: Caller) -> Result<Response, Refusal> {
        let (naming, started_epoch_ms) = (Arc::clone(&self.naming), self.started_epoch_ms);
        let queues = self.queues.read().await;
        let written = spawn_blocking(move || {
            let mut out = Exposition::default();
            services::write(&mut out, &naming, &caller);
            queues.write(&mut out, &caller);
            // Totals name nothing, but they do tell of what goes on in every namespace.
            if caller.may(Action::Read, Resource::Service { namespace: "*", group: "*", name: "*" }) {
                server::write(&mut out, &naming, started_epoch_ms);
            }
            out.finish()
        });
        let format = const { HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8") };
        Ok(respond(StatusCode::OK, format, written.await?))
    }
}

impl<H: Handler> Handler for Monitoring<H> {
    const HAS_PAGES: bool = H::HAS_PAGES;

    async fn handle(&self, request: Request) -> Response {
        let is_read = matches!(request.head.method, Method::GET | Method::HEAD);
        let found = ROUTES.iter().find(|(path, ..)| is_read && *path == request.head.uri.path());
        let Some(&(_, entry, route)) = found else { return self.others.handle(request).await };
        self.answer(&request, entry, route).await.unwrap_or_else(|refusal| {
            let status = match refusal {
                Refusal::Denied(Denied::Throttled) => StatusCode::TOO_MANY_REQUESTS,
                Refusal::Denied(_) => StatusCode::FORBIDDEN,
                Refusal::Params(_) | Refusal::UnknownParam(_) => StatusCode::BAD_REQUEST,
                Refusal::NotReady(_) => StatusCode::SERVICE_UNAVAILABLE,
                Refusal::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
            };
            text(status, format!("{refusal}\n"))
        })
    }
}
