//! nsqadmin's routes.

mod actions;
mod config;
mod views;

use std::net::SocketAddr;
use std::sync::Arc;

use http::{Method, StatusCode};
use rollcall_access::Entry::{Guarded, Public};
use rollcall_access::{Entry, Gate};
use rollcall_net::{Handler, Request, Response};
use rollcall_registry::topics::Name;

pub use self::config::NsqLogLevel;
use super::graphite::Graphite;
use super::{Admin, AdminError};
use crate::reply::{self, Refusal};
use crate::routing::{Admitted, RouteError, Router};

#[derive(Clone, Copy)]
enum Route {
    Ping,
    View(views::View),
    Act(actions::Act),
    ReadConfig,
    WriteConfig,
}

const ROUTES: &[(Method, &str, Entry, Route)] = {
    use actions::Act;
    use views::View;
    &[
        (Method::GET, "/ping", Public, Route::Ping),
        (Method::GET, "/api/topics", Guarded, Route::View(View::Topics)),
        (Method::GET, "/api/topics/{topic}", Guarded, Route::View(View::Topic)),
        (Method::GET, "/api/topics/{topic}/{channel}", Guarded, Route::View(View::Channel)),
        (Method::GET, "/api/nodes", Guarded, Route::View(View::Nodes)),
        (Method::GET, "/api/nodes/{node}", Guarded, Route::View(View::Node)),
        (Method::GET, "/api/counter", Guarded, Route::View(View::Counter)),
        (Method::GET, "/api/graphite", Guarded, Route::View(View::Rate)),
        (Method::GET, "/render", Guarded, Route::View(View::Graph)),
        (Method::POST, "/api/topics", Guarded, Route::Act(Act::Create)),
        (Method::POST, "/api/topics/{topic}", Guarded, Route::Act(Act::AsBodySays)),
        (Method::POST, "/api/topics/{topic}/{channel}", Guarded, Route::Act(Act::AsBodySays)),
        (Method::DELETE, "/api/topics/{topic}", Guarded, Route::Act(Act::Delete)),
        (Method::DELETE, "/api/topics/{topic}/{channel}", Guarded, Route::Act(Act::Delete)),
        (Method::DELETE, "/api/nodes/{node}", Guarded, Route::Act(Act::Tombstone)),
        (Method::GET, "/config/{option}", Guarded, Route::ReadConfig),
        (Method::PUT, "/config/{option}", Guarded, Route::WriteConfig),
    ]
};

/// Serves nsqadmin's API.
pub struct AdminApi {
    admin: Arc<Admin>,
    router: Router<Route>,
    graphite: Option<Graphite>,
    address: SocketAddr,
}

impl AdminApi {
    /// Every method and path.
    pub fn routes() -> impl Iterator<Item = (&'static Method, &'static str)> {
        ROUTES.iter().map(|(method, path, ..)| (method, *path))
    }

    /// `address` is where it is served.
    pub fn new(admin: Arc<Admin>, gate: Arc<Gate>, address: SocketAddr) -> Result<Self, RouteError> {
        let settings = &admin.settings;
        let graphite = settings.graphite_url.clone().map(|endpoint| Graphite {
            endpoint,
            interval: settings.statsd_interval,
            upstream: Arc::clone(&admin.upstream),
        });
        Ok(Self { router: Router::new(&settings.base_path, ROUTES, gate)?, graphite, address, admin })
    }
}

impl Handler for AdminApi {
    const HAS_PAGES: bool = true;

    async fn handle(&self, mut request: Request) -> Response {
        let Admitted { route, caller, segments } = match self.router.admit(&request).await {
            Ok(admitted) => admitted,
            Err(answer) => return *answer,
        };
        let first = segments.first().map_or("", String::as_str);
        let second = segments.get(1).map(String::as_str);
        let answer = match route {
            Route::Ping => Ok(reply::pong()),
            Route::View(view) => self.view(view, &request, &caller, first, second).await,
            Route::Act(act) => self.act(act, &mut request, &caller, first, second).await,
            Route::ReadConfig => self.read_config(&caller, first),
            Route::WriteConfig => self.write_config(&mut request, &caller, first).await,
        };
        answer.unwrap_or_else(Refusal::into_response)
    }
}

/// nsqlookupd would take `*` for every topic. Any other invalid name is simply one that no topic has.
fn topic_in_path(name: &str) -> Result<Name, Refusal> {
    name.parse().map_err(|invalid| match name {
        "*" => Refusal::bad_request("INVALID_TOPIC").because(invalid),
        _ => AdminError::UnknownTopic(name.into()).into(),
    })
}

impl From<AdminError> for Refusal {
    fn from(error: AdminError) -> Self {
        match error {
            AdminError::Denied(denied) => denied.into(),
            AdminError::UnknownNode => Self::not_found("NODE_NOT_FOUND"),
            _ => Self::new(StatusCode::BAD_GATEWAY, format!("UPSTREAM_ERROR: {error}")),
        }
    }
}
