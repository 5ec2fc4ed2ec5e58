//! The routes that read.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use http::HeaderValue;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_SECURITY_POLICY, CONTENT_TYPE, VARY};
use rollcall_access::{Action, Caller, Resource};
use rollcall_net::{Params, Request, Response};
use serde::Serialize;
use serde_json::json;

use super::{AdminApi, topic_in_path};
use crate::admin::graphite::Graphite;
use crate::admin::{Failures, Partial};
use crate::reply::{self, Refusal};
use crate::upstream::Address;

#[derive(Clone, Copy)]
pub(super) enum View {
    Topics,
    Topic,
    Channel,
    Nodes,
    Node,
    Counter,
    Rate,
    Graph,
}

/// What every success carries: empty, or a warning that names the servers left out, which `missing` lists too.
#[derive(Serialize)]
pub(super) struct Warning {
    message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    missing: Vec<Address>,
}

impl Warning {
    pub(super) fn new(preface: &str, failures: Failures) -> Self {
        let message = if failures.0.is_empty() { String::new() } else { format!("WARNING: {preface}{failures}") };
        Self { message, missing: failures.0.into_iter().map(|failure| failure.address).collect() }
    }
}

#[derive(Serialize)]
struct Answer<T> {
    #[serde(flatten)]
    value: T,
    #[serde(flatten)]
    warning: Warning,
}

impl AdminApi {
    pub(super) async fn view(
        &self,
        view: View,
        request: &Request,
        caller: &Caller,
        name: &str,
        channel: Option<&str>,
    ) -> Result<Response, Refusal> {
        let (admin, coding) = (&self.admin, Coding::accepted_by(request));
        let params = Params::parse(request.query().as_bytes())?;
        match view {
            View::Topics if params.get("inactive") == Some("true") => {
                let topics = admin.inactive_topics(caller).await?.map(|topics| {
                    let entries =
                        topics.into_iter().map(|(topic, names)| (topic, (!names.is_empty()).then_some(names)));
                    under("topics", entries.collect::<BTreeMap<_, _>>())
                });
                answer(topics, coding).await
            }
            View::Topics => answer(admin.topics(caller).await?.map(|list| listed("topics", list)), coding).await,
            View::Topic => answer(admin.topic(caller, &topic_in_path(name)?).await?, coding).await,
            View::Channel => {
                answer(admin.channel(caller, &topic_in_path(name)?, channel.unwrap_or_default()).await?, coding).await
            }
            View::Nodes => answer(admin.nodes(caller).await?.map(|list| listed("nodes", list)), coding).await,
            View::Node => answer(admin.node(caller, name).await?, coding).await,
            View::Counter => answer(admin.message_counts(caller).await?.map(|map| under("stats", map)), coding).await,
            View::Rate => self.rate(caller, &params).await,
            View::Graph => self.graph(caller, request.query()).await,
        }
    }

    async fn rate(&self, caller: &Caller, params: &Params<'_>) -> Result<Response, Refusal> {
        params.get("metric").filter(|metric| *metric == "rate").ok_or(Refusal::bad_request("INVALID_ARG_METRIC"))?;
        let target = params.get("target").ok_or(Refusal::bad_request("INVALID_ARG_TARGET"))?;
        let graphite = self.graphite(caller)?.ok_or_else(|| Refusal::internal("--graphite-url is not set"))?;
        let rate = graphite.rate(target).await.map_err(|error| Refusal::internal(format!("Graphite: {error}")))?;
        Ok(reply::json(&json!({ "rate": rate })))
    }

    async fn graph(&self, caller: &Caller, query: &str) -> Result<Response, Refusal> {
        let graphite = self.graphite(caller)?.filter(|_| self.admin.settings.proxy_graphite);
        let graph = graphite.ok_or(Refusal::not_found("NOT_FOUND"))?.render(query).await;
        let bad_gateway = |error| Refusal::new(http::StatusCode::BAD_GATEWAY, format!("UPSTREAM_ERROR: {error}"));
        let (head, body) = graph.map_err(bad_gateway)?.into_parts();
        let mut response = Response::new(body.into());
        *response.status_mut() = head.status;
        response.headers_mut().extend(head.headers.get(CONTENT_TYPE).map(|kind| (CONTENT_TYPE, kind.clone())));
        // Graphite's error pages quote the query, and must not run as pages of this site.
        response.headers_mut().insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox"));
        Ok(response)
    }

    /// A Graphite query can reach the figures of any topic.
    fn graphite(&self, caller: &Caller) -> Result<Option<&Graphite>, Refusal> {
        caller.require(Action::Read, Resource::Topic("*"))?;
        Ok(self.graphite.as_ref())
    }
}

fn under<T>(key: &'static str, value: T) -> BTreeMap<&'static str, T> {
    BTreeMap::from([(key, value)])
}

fn listed<T>(key: &'static str, list: Vec<T>) -> BTreeMap<&'static str, Option<Vec<T>>> {
    under(key, (!list.is_empty()).then_some(list))
}

/// A channel's clients can come to tens of megabytes, so this keeps off the threads that answer nsqd and consumers.
async fn answer<T>(view: Partial<T>, coding: Option<Coding>) -> Result<Response, Refusal>
where
    T: Serialize + Send + 'static,
{
    let answer = Answer { value: view.value, warning: Warning::new("", view.failures) };
    let body = tokio::task::spawn_blocking(move || encode(&answer, coding)).await;
    let mut response = reply::encoded(body.map_err(Refusal::internal)?.map_err(Refusal::internal)?.into());
    let headers = response.headers_mut();
    headers.insert(VARY, HeaderValue::from_static("Accept-Encoding"));
    headers.extend(coding.map(|coding| (CONTENT_ENCODING, HeaderValue::from_static(coding.name()))));
    Ok(response)
}

fn encode(value: &impl Serialize, coding: Option<Coding>) -> io::Result<Vec<u8>> {
    fn through<W: Write>(encoder: W, value: &impl Serialize) -> io::Result<W> {
        let mut buffered = BufWriter::with_capacity(64 * 1024, encoder);
        serde_json::to_writer(&mut buffered, value)?;
        buffered.into_inner().map_err(io::IntoInnerError::into_error)
    }
    match coding {
        Some(Coding::Gzip) => through(GzEncoder::new(Vec::new(), Compression::fast()), value)?.finish(),
        Some(Coding::Deflate) => through(ZlibEncoder::new(Vec::new(), Compression::fast()), value)?.finish(),
        None => Ok(serde_json::to_vec(value)?),
    }
}

#[derive(Clone, Copy)]
enum Coding {
    Gzip,
    Deflate,
}

impl Coding {
    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Deflate => "deflate",
        }
    }

    fn accepted_by(request: &Request) -> Option<Self> {
        request.header(ACCEPT_ENCODING)?.split(',').find_map(|offer| {
            let (name, weight) = offer.split_once(';').unwrap_or((offer, ""));
            let declined = weight.trim().strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0));
            [Self::Gzip, Self::Deflate].into_iter().find(|coding| !declined && name.trim() == coding.name())
        })
    }
}
