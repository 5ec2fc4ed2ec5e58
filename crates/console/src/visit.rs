//! One request: who makes it and with which parameters, and the way from there to a response.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY};
use http::{HeaderValue, StatusCode};
use percent_encoding::percent_decode_str;
use rollcall_access::{Action, Caller, Gate, Resource};
use rollcall_config::ConfigCentre;
use rollcall_net::{Params, Request, Response, json, respond};
use rollcall_node::namespaces::Namespaces;
use rollcall_node::naming;
use rollcall_nsq::admin::Admin;
use rollcall_operations::{Operations, Paging, Search};
use tokio::time::Instant;

use crate::reply::{Outcome, Problem, Reply, redirect};
use crate::routes::{Route, Takes};
use crate::ui::{self, Page};
use crate::{Site, session};

const PAGE_SIZE: usize = 50;
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'self'; frame-ancestors 'none'";

pub(crate) struct Visit {
    pub(crate) site: Arc<Site>,
    pub(crate) request: Request,
    pub(crate) caller: Caller,
    /// Below the base path, with no slash in front.
    pub(crate) path: String,
    pub(crate) file: Bytes,
    /// What was typed in the search box.
    pub(crate) search: Search,
    /// From the path, the query and the form, in that order.
    params: Params<'static>,
}

pub(crate) async fn answer(
    site: &Arc<Site>,
    route: Route,
    path: &str,
    segments: Vec<(String, String)>,
    request: Request,
) -> Response {
    let began = Instant::now();
    let mut params = Params::default();
    for (name, value) in segments {
        params.push(name, percent_decode_str(&value).decode_utf8_lossy().into_owned());
    }
    let (caller, path) = (Caller::stranger(request.peer), path.trim_start_matches('/').to_owned());
    let mut visit =
        Visit { site: Arc::clone(site), request, caller, path, file: Bytes::new(), search: Search::default(), params };
    let mut response = match (visit.run(route).await, route.takes) {
        (Ok(Reply::Raw(response)), _) => response,
        (Ok(Reply::Page(page)), _) => visit.show(StatusCode::OK, &page),
        (Err(problem), Takes::Nothing) => visit.show(problem.status, &problem.page()),
        (Err(problem), _) => json(problem.status, &serde_json::json!({ "error": problem.message })),
    };
    let headers = response.headers_mut();
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    if let Ok(timing) = HeaderValue::try_from(format!("page;dur={:.2}", began.elapsed().as_secs_f64() * 1e3)) {
        headers.insert("server-timing", timing);
    }
    response
}

impl Visit {
    async fn run(&mut self, route: Route) -> Outcome {
        if route.takes != Takes::Nothing {
            session::require_own_script(&self.request)?;
        }
        let admitted = self.gate().admit(route.entry, self.request.peer, || session::credentials(&self.request)).await;
        self.caller = match admitted {
            Err(_) if route.takes == Takes::Nothing => {
                return Ok(Reply::Raw(redirect(&format!("{}{}", self.root(), self.login_url()))));
            }
            admitted => admitted?,
        };
        let query = self.request.query().to_owned();
        self.take_params(query.as_bytes())?;
        match route.takes {
            Takes::Nothing => {}
            Takes::Form(limit) => {
                let form = self.request.read_body(limit).await?;
                self.take_params(&form)?;
            }
            Takes::File(limit) => self.file = self.request.read_body(limit).await?,
        }
        self.search = Search { search: self.word("q").into() };
        (route.run)(self).await
    }

    fn take_params(&mut self, encoded: &[u8]) -> Result<(), Problem> {
        Params::parse(encoded)?.iter().for_each(|(name, value)| self.params.push(name.to_owned(), value.to_owned()));
        Ok(())
    }

    fn show(&self, status: StatusCode, page: &Page) -> Response {
        respond(status, HeaderValue::from_static("text/html; charset=utf-8"), page.framed(self).into_string())
    }

    pub(crate) fn operations(&self) -> &Operations {
        &self.site.operations
    }

    /// By id: those that have been given a name, and `others`, which are in use without one.
    pub(crate) fn namespace_labels(
        &self,
        others: impl IntoIterator<Item = String>,
    ) -> Result<BTreeMap<String, String>, Problem> {
        let named = self.namespaces().list(&self.caller)?.into_iter().map(|namespace| (namespace.id, namespace.name));
        Ok(others.into_iter().map(|id| (id.clone(), id)).chain(named).collect())
    }

    pub(crate) fn nsq(&self) -> &Arc<Admin> {
        &self.site.nsq
    }

    pub(crate) fn configs(&self) -> &Arc<ConfigCentre> {
        self.operations().configs()
    }

    pub(crate) fn namespaces(&self) -> Namespaces {
        self.operations().namespaces()
    }

    pub(crate) fn gate(&self) -> &Gate {
        self.operations().gate()
    }

    pub(crate) fn epoch_ms(&self) -> u64 {
        self.site.node().now().epoch_ms
    }

    /// Only for leaving out buttons that would be refused. The operations decide.
    pub(crate) fn may_write(&self, resource: Resource<'_>) -> bool {
        self.caller.may(Action::Write, resource)
    }

    /// Empty if it was not given.
    pub(crate) fn get(&self, name: &str) -> &str {
        self.params.get(name).unwrap_or_default()
    }

    /// Without the blanks around it, which come with pasting.
    pub(crate) fn word(&self, name: &str) -> &str {
        self.get(name).trim()
    }

    pub(crate) fn number<T: FromStr>(&self, name: &str) -> Result<T, Problem> {
        let given = self.word(name);
        given.parse().map_err(|_| {
            Problem::invalid(t!(
                "“{given:.40}” is not a valid number for {name}.",
                "“{given:.40}”不是有效的 {name} 数值。"
            ))
        })
    }

    pub(crate) fn page(&self) -> naming::Page {
        naming::Page { number: self.number("page").unwrap_or(1).max(1), size: PAGE_SIZE }
    }

    pub(crate) fn paging(&self) -> Paging {
        Paging { offset: (self.page().number - 1).saturating_mul(PAGE_SIZE), limit: PAGE_SIZE }
    }

    /// The way from this page up to the console's root. Every link starts there, so the server need not know under
    /// which path a proxy shows it.
    pub(crate) fn root(&self) -> String {
        format!("./{}", "../".repeat(self.path.matches('/').count()))
    }

    pub(crate) fn url(&self) -> String {
        self.request.head.uri.query().map_or_else(|| self.path.clone(), |query| format!("{}?{query}", self.path))
    }

    /// This page's URL, with one parameter set.
    pub(crate) fn url_with(&self, name: &str, value: &str) -> String {
        let query = Params::parse(self.request.query().as_bytes()).unwrap_or_default();
        let pairs: Vec<_> = query.iter().filter(|pair| pair.0 != name).chain([(name, value)]).collect();
        ui::url(&format!("./{}", self.path), &pairs)
    }

    pub(crate) fn login_url(&self) -> String {
        ui::url("login", &[("next", &self.url())])
    }
}
