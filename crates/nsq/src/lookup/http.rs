//! nsqlookupd's routes.

use std::sync::Arc;

use http::{Method, StatusCode};
use rollcall_access::Entry::{Guarded, Public};
use rollcall_access::{Caller, Entry, Gate};
use rollcall_net::{Handler, Params, Request, Response};
use rollcall_node::topics::{TopicDirectory, TopicError};
use rollcall_registry::topics::{Name, TopicView};
use serde_json::json;

use super::documents;
use crate::NSQ_VERSION;
use crate::reply::{self, Refusal};
use crate::routing::{Admitted, RouteError, Router};

const EVERY_TOPIC: &str = "*";

#[derive(Clone, Copy)]
enum Route {
    Ping,
    Info,
    Lookup,
    Topics,
    Channels,
    Nodes,
    Debug,
    Change(Change),
}

#[derive(Clone, Copy)]
enum Change {
    CreateTopic,
    CreateChannel,
    DeleteTopic,
    DeleteChannel,
    Tombstone,
}

const ROUTES: &[(Method, &str, Entry, Route)] = &[
    (Method::GET, "/ping", Public, Route::Ping),
    (Method::GET, "/info", Public, Route::Info),
    (Method::GET, "/lookup", Guarded, Route::Lookup),
    (Method::GET, "/topics", Guarded, Route::Topics),
    (Method::GET, "/channels", Guarded, Route::Channels),
    (Method::GET, "/nodes", Guarded, Route::Nodes),
    (Method::GET, "/debug", Guarded, Route::Debug),
    (Method::POST, "/topic/create", Guarded, Route::Change(Change::CreateTopic)),
    (Method::POST, "/topic/delete", Guarded, Route::Change(Change::DeleteTopic)),
    (Method::POST, "/topic/tombstone", Guarded, Route::Change(Change::Tombstone)),
    (Method::POST, "/channel/create", Guarded, Route::Change(Change::CreateChannel)),
    (Method::POST, "/channel/delete", Guarded, Route::Change(Change::DeleteChannel)),
];

/// Serves nsqlookupd's HTTP API.
pub struct LookupApi {
    directory: Arc<TopicDirectory>,
    router: Router<Route>,
}

impl Handler for LookupApi {
    async fn handle(&self, request: Request) -> Response {
        match self.router.admit(&request).await {
            Ok(Admitted { route, caller, .. }) => {
                self.answer(route, &caller, request.query()).await.unwrap_or_else(Refusal::into_response)
            }
            Err(answer) => *answer,
        }
    }
}

impl LookupApi {
    /// Every method and path.
    pub fn routes() -> impl Iterator<Item = (&'static Method, &'static str)> {
        ROUTES.iter().map(|(method, path, ..)| (method, *path))
    }

    pub fn new(directory: Arc<TopicDirectory>, gate: Arc<Gate>) -> Result<Self, RouteError> {
        Ok(Self { directory, router: Router::new("/", ROUTES, gate)? })
    }

    async fn answer(&self, route: Route, caller: &Caller, query: &str) -> Result<Response, Refusal> {
        let document = match route {
            Route::Ping => return Ok(reply::pong()),
            Route::Info => return Ok(reply::json(&json!({ "version": NSQ_VERSION }))),
            Route::Lookup => match self.view(caller, query)? {
                Some(view) if view.listed => documents::lookup(&view),
                _ => return Err(Refusal::not_found("TOPIC_NOT_FOUND")),
            },
            Route::Channels => documents::channels(&self.view(caller, query)?.unwrap_or_default()),
            Route::Topics => documents::topics(&self.directory.overview(caller)),
            Route::Nodes => documents::nodes(&self.directory.overview(caller)),
            Route::Debug => {
                let (directory, caller) = (Arc::clone(&self.directory), caller.clone());
                let dump = tokio::task::spawn_blocking(move || documents::debug(&directory.registrations(&caller)));
                dump.await.map_err(Refusal::internal)?
            }
            // Boxed, so that the future of a lookup stays small.
            Route::Change(change) => return Box::pin(self.change(change, caller, query)).await.map(|()| reply::done()),
        };
        Ok(reply::encoded(document))
    }

    fn view(&self, caller: &Caller, query: &str) -> Result<Option<Arc<TopicView>>, Refusal> {
        match topic(&Params::parse(query.as_bytes())?)? {
            EVERY_TOPIC => Ok(Some(self.directory.view_of_every_topic(caller).into())),
            topic => Ok(self.directory.view(caller, topic)?),
        }
    }

    async fn change(&self, change: Change, caller: &Caller, query: &str) -> Result<(), Refusal> {
        let params = Params::parse(query.as_bytes())?;
        let name = topic(&params)?;
        let node = || params.get("node").ok_or(Refusal::bad_request("MISSING_ARG_NODE"));
        let topic = match (name.parse::<Name>(), change) {
            (Ok(topic), _) => topic,
            // No topic has an invalid name, so there is nothing to do. nsqlookupd would take `*` for all of them.
            (Err(_), Change::DeleteTopic) if name != EVERY_TOPIC => return Ok(()),
            (Err(_), Change::Tombstone) if name != EVERY_TOPIC => return node().map(drop),
            (Err(invalid), _) => return Err(Refusal::bad_request("INVALID_ARG_TOPIC").because(invalid)),
        };
        Ok(match change {
            Change::CreateTopic => self.directory.create(caller, &topic, None).await,
            Change::CreateChannel => self.directory.create(caller, &topic, Some(&channel(&params)?)).await,
            Change::DeleteTopic => self.directory.delete(caller, &topic, None).await,
            Change::DeleteChannel => self.directory.delete(caller, &topic, Some(&channel(&params)?)).await,
            Change::Tombstone => self.directory.tombstone(caller, &topic, node()?).await,
        }?)
    }
}

fn topic<'a>(params: &'a Params<'_>) -> Result<&'a str, Refusal> {
    params.get("topic").ok_or_else(|| Refusal::bad_request("MISSING_ARG_TOPIC"))
}

fn channel(params: &Params<'_>) -> Result<Name, Refusal> {
    let name = params.get("channel").ok_or(Refusal::bad_request("MISSING_ARG_CHANNEL"))?;
    name.parse().map_err(|invalid| Refusal::bad_request("INVALID_ARG_CHANNEL").because(invalid))
}

impl From<TopicError> for Refusal {
    fn from(error: TopicError) -> Self {
        match error {
            TopicError::Denied(denied) => denied.into(),
            TopicError::UnknownChannel => Self::not_found("CHANNEL_NOT_FOUND"),
            TopicError::Link(_) => Self::bad_request("INVALID_ARG_CHANNEL").because(error),
            TopicError::Store(_) => Self::new(StatusCode::SERVICE_UNAVAILABLE, "UNAVAILABLE").because(error),
        }
    }
}
