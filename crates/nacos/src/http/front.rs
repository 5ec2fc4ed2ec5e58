use std::io;
use std::sync::Arc;

use http::StatusCode;
use http::header::CONTENT_TYPE;
use rollcall_access::{Caller, Denied, Entry};
use rollcall_net::{Handler, NoRoute, Params, Request, Response, Routes};
use rollcall_node::{Answered, RequestCounter};
use tokio::sync::{Semaphore, SemaphorePermit};

use super::reply::{refuse, spring_error};
use super::route::routes;
use super::{Api, Call, Outcome, Route};
use crate::{Nacos, credentials};

const PROTOCOL: &str = "nacos-http";
const SMALL_BODY_BYTES: usize = 64 * 1024;
const STRANGERS_BODY_BYTES: usize = 128 * 1024 * 1024;

pub(crate) struct HttpFront {
    nacos: Arc<Nacos>,
    routes: Routes<(Api, &'static Route, RequestCounter)>,
    unknown: RequestCounter,
    room_for_strangers: Semaphore,
}

impl HttpFront {
    pub(crate) fn new(nacos: Arc<Nacos>) -> io::Result<Self> {
        let (mut table, requests) = (Vec::new(), nacos.node().requests());
        for route in routes() {
            for path in route.paths {
                table.extend(route.methods.iter().map(|method| {
                    let counter = requests.counter(PROTOCOL, format!("{method} {path}"));
                    (method.clone(), (*path).to_owned(), (Api::of(path), route, counter))
                }));
            }
        }
        let routes = Routes::new(table).map_err(io::Error::other)?;
        let unknown = requests.counter(PROTOCOL, "unknown");
        Ok(Self { nacos, routes, unknown, room_for_strangers: Semaphore::new(STRANGERS_BODY_BYTES) })
    }

    fn find(&self, request: &Request) -> Result<&(Api, &'static Route, RequestCounter), Box<Response>> {
        let (method, whole) = (&request.head.method, request.head.uri.path());
        let path = whole.strip_prefix(&self.nacos.settings.context_path).unwrap_or_default();
        let (status, message) = match self.routes.find(method, path.strip_suffix('/').unwrap_or(path)) {
            Ok(found) => return Ok(found.route),
            Err(_) if path.starts_with("/v1/ns/") => {
                (StatusCode::NOT_IMPLEMENTED, format!("no such api:{method}:{whole}"))
            }
            Err(NoRoute::UnknownPath) => (StatusCode::NOT_FOUND, "no such route".to_owned()),
            Err(NoRoute::WrongMethod { allowed }) => {
                (StatusCode::METHOD_NOT_ALLOWED, format!("this route takes {allowed:?}"))
            }
        };
        self.unknown.count(Answered::NotFound);
        Err(Box::new(spring_error(status, &message, whole, self.nacos.node().now())))
    }

    /// Credentials may come in the body, so a stranger's has to be read too. Large ones share one budget.
    async fn room_unless_admitted(&self, request: &Request, length: usize) -> Option<SemaphorePermit<'_>> {
        let params = Params::parse(request.query().as_bytes()).unwrap_or_default();
        self.nacos.admit(Entry::Guarded, request, &params).await.err()?;
        self.room_for_strangers.acquire_many(length.min(STRANGERS_BODY_BYTES) as u32).await.ok()
    }

    async fn run(&self, api: Api, route: &Route, request: &mut Request) -> Outcome {
        let length =
            request.body_length().map_or(route.max_body_bytes, |length| route.max_body_bytes.min(length as usize));
        let _room = match length {
            ..=SMALL_BODY_BYTES => None,
            _ => Box::pin(self.room_unless_admitted(request, length)).await,
        };
        let body = request.read_body(route.max_body_bytes).await?;
        let request = &*request;
        let mut params = Params::parse(request.query().as_bytes())?;
        if !body.is_empty() && request.header(CONTENT_TYPE).is_none_or(is_form) {
            params.extend(&body)?;
        }
        let body = match request.header(CONTENT_TYPE).filter(|label| !is_form(label)).map(multer::parse_boundary) {
            Some(Ok(boundary)) => Box::pin(super::multipart::read(body.clone(), boundary, &mut params)).await?,
            _ => body.clone(),
        };
        let caller = self.nacos.admit(route.entry, request, &params).await?;
        let call = Call { nacos: &self.nacos, api, caller, request, params, body };
        (route.handle)(&call).await
    }
}

impl Nacos {
    pub(crate) async fn admit(&self, entry: Entry, request: &Request, params: &Params<'_>) -> Result<Caller, Denied> {
        let offered = || credentials::offered(|name| request.header(name).or_else(|| params.get(name)));
        self.gate.admit(entry, request.peer, offered).await
    }
}

fn is_form(content_type: &str) -> bool {
    let essence = content_type.split(';').next().unwrap_or_default().trim();
    essence.eq_ignore_ascii_case("application/x-www-form-urlencoded")
}

impl Handler for HttpFront {
    async fn handle(&self, mut request: Request) -> Response {
        let &(api, route, ref counter) = match self.find(&request) {
            Ok(found) => found,
            Err(response) => return *response,
        };
        let response = match self.run(api, route, &mut request).await {
            Ok(response) => response,
            Err(refusal) => refuse(api, refusal, request.head.uri.path(), self.nacos.node().now()),
        };
        counter.count(Answered::with_status(response.status()));
        response
    }
}
