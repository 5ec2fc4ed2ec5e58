//! The web console. Pages are rendered on the server from the same operations as the APIs, so it holds no rule of its
//! own. `assets/scripts` keeps a page current and sends its forms.

#[macro_use]
mod language;

mod admin;
mod assets;
mod clients;
mod configs;
mod nsq;
mod overview;
mod reply;
mod routes;
mod services;
mod session;
mod timeline;
mod trends;
mod ui;
mod visit;

use std::io;
use std::sync::Arc;

use http::Method;
use rollcall_net::{Handler, Request, Response, Routes, Tasks};
use rollcall_node::Node;
use rollcall_nsq::admin::Admin;
use rollcall_operations::Operations;

use crate::assets::Assets;
use crate::language::Language;
use crate::routes::Route;
use crate::trends::Trends;

pub struct ConsoleSettings {
    pub scope: Scope,
    pub base_path: String,
    pub doors: Doors,
}

/// The `HOST:PORT` to which newcomers are told to point their programs. `None` for a port that is off.
pub struct Doors {
    pub nacos: Option<String>,
    pub lookup: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Everything,
    /// For a server that stands in for nsqadmin alone.
    Nsq,
}

/// Serves the console's routes, and leaves the port's other requests to `rest`.
pub struct Console<H> {
    site: Arc<Site>,
    /// Without a slash at its end.
    base_path: String,
    routes: Routes<Route>,
    rest: H,
}

struct Site {
    operations: Arc<Operations>,
    nsq: Arc<Admin>,
    scope: Scope,
    doors: Doors,
    assets: Assets,
    trends: Trends,
}

impl Site {
    fn node(&self) -> &Arc<Node> {
        self.operations.node()
    }
}

impl Scope {
    /// Every method and path that the console serves.
    pub fn routes(self) -> impl Iterator<Item = (Method, &'static str)> {
        routes::of(self).map(|route| (route.method(), route.path))
    }
}

impl<H> Console<H> {
    /// Starts a task that samples the overview's charts until `tasks` stop.
    pub fn start(
        operations: Arc<Operations>,
        nsq: Arc<Admin>,
        settings: ConsoleSettings,
        tasks: &Tasks,
        rest: H,
    ) -> io::Result<Self> {
        let ConsoleSettings { scope, base_path, doors } = settings;
        let table = routes::of(scope).map(|route| (route.method(), route.path.to_owned(), route));
        let routes = Routes::new(table).map_err(io::Error::other)?;
        let site = Arc::new(Site { operations, nsq, scope, doors, assets: Assets::new(), trends: Trends::default() });
        if scope == Scope::Everything {
            tasks.spawn_until_stopped(overview::sample(Arc::clone(&site)));
        }
        Ok(Self { site, base_path: base_path.trim_end_matches('/').into(), routes, rest })
    }
}

impl<H: Handler> Handler for Console<H> {
    const HAS_PAGES: bool = true;

    async fn handle(&self, request: Request) -> Response {
        let Some(path) = request.head.uri.path().strip_prefix(&self.base_path).map(str::to_owned) else {
            return self.rest.handle(request).await;
        };
        let is_read = request.head.method == Method::GET;
        if is_read && path.is_empty() {
            return reply::redirect(&format!(".{}/", &self.base_path[self.base_path.rfind('/').unwrap_or(0)..]));
        }
        match self.routes.find(&request.head.method, &path) {
            Ok(found) => {
                let segments = found.segments.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
                let language = Language::asked_for(&request);
                language.speak(visit::answer(&self.site, *found.route, &path, segments, request)).await
            }
            // Bookmarks of nsqadmin's pages may end in a slash.
            Err(_) => match path.strip_suffix('/').filter(|path| self.routes.find(&Method::GET, path).is_ok()) {
                Some(page) if is_read => {
                    let query = request.head.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
                    reply::redirect(&format!("..{}{query}", &page[page.rfind('/').unwrap_or(0)..]))
                }
                _ => self.rest.handle(request).await,
            },
        }
    }
}
