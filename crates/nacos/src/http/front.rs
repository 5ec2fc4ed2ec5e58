use std::io;
use std::sync::Arc;

use http::StatusCode;
use http::header::CONTENT_TYPE;
use rollcall_net::{Handler, NoRoute, Params, Request, Response, Routes};

use super::reply::{refuse, spring_error};
use super::route::routes;
use super::{Api, Call, Outcome, Route};
use crate::{Nacos, credentials};

pub(crate) struct HttpFront {
    nacos: Arc<Nacos>,
    routes: Routes<(Api, &'static Route)>,
}

impl HttpFront {
    pub(crate) fn new(nacos: Arc<Nacos>) -> io::Result<Self> {
        let mut table = Vec::new();
        for route in routes() {
            for path in route.paths {
                table.extend(
                    route.methods.iter().map(|method| (method.clone(), (*path).to_owned(), (Api::of(path), route))),
                );
            }
        }
        Ok(Self { nacos, routes: Routes::new(table).map_err(io::Error::other)? })
    }

    fn find(&self, request: &Request) -> Result<(Api, &'static Route), Box<Response>> {
        let (method, whole) = (&request.head.method, request.head.uri.path());
        let path = whole.strip_prefix(&self.nacos.settings.context_path).unwrap_or_default();
        let (status, message) = match self.routes.find(method, path.strip_suffix('/').unwrap_or(path)) {
            Ok(found) => return Ok(*found.route),
            Err(_) if path.starts_with("/v1/ns/") => {
                (StatusCode::NOT_IMPLEMENTED, format!("no such api:{method}:{whole}"))
            }
            Err(NoRoute::UnknownPath) => (StatusCode::NOT_FOUND, "no such route".to_owned()),
            Err(NoRoute::WrongMethod { allowed }) => {
                (StatusCode::METHOD_NOT_ALLOWED, format!("this route takes {allowed:?}"))
            }
        };
        Err(Box::new(spring_error(status, &message, whole, self.nacos.node().now())))
    }

    async fn run(&self, api: Api, route: &Route, request: &mut Request) -> Outcome {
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
        let offered = || credentials::offered(|name| request.header(name).or_else(|| params.get(name)));
        let caller = self.nacos.gate.admit(route.entry, request.peer, offered).await?;
        let call = Call { nacos: &self.nacos, api, caller, request, params, body };
        (route.handle)(&call).await
    }
}

fn is_form(content_type: &str) -> bool {
    let essence = content_type.split(';').next().unwrap_or_default().trim();
    essence.eq_ignore_ascii_case("application/x-www-form-urlencoded")
}

impl Handler for HttpFront {
    async fn handle(&self, mut request: Request) -> Response {
        let (api, route) = match self.find(&request) {
            Ok(found) => found,
            Err(response) => return *response,
        };
        match self.run(api, route, &mut request).await {
            Ok(response) => response,
            Err(refusal) => refuse(api, refusal, request.head.uri.path(), self.nacos.node().now()),
        }
    }
}
