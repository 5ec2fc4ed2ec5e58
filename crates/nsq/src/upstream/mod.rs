//! The HTTP client that calls nsqd, outside lookup servers, Graphite and the notification endpoint.
//!
//! Every call is bounded in time and size, few run at once, and none follows a redirect.

mod address;
mod connector;
mod endpoint;
mod hosts;
mod tls;

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http::header::ACCEPT;
use http::{Method, Request, Response, StatusCode, request};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Body;
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rollcall_access::OutboundPolicy;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

pub use self::address::{Address, InvalidAddress};
use self::connector::Connector;
pub use self::endpoint::{Endpoint, InvalidEndpoint};
use self::hosts::{Host, Hosts};
pub(crate) use self::tls::Tls;
pub use self::tls::{TlsError, TlsSettings};

const MAX_CALLS: usize = 512;
/// Room for the statistics of over 100,000 clients of one node.
const MAX_REPLY_BYTES: usize = 64 << 20;
const IDLE_CONNECTIONS_PER_HOST: usize = 2;
const IDLE_CONNECTION_LIFETIME: Duration = Duration::from_secs(30);
const QUOTED_REPLY_CHARS: usize = 200;

#[derive(Clone, Debug, thiserror::Error)]
pub enum CallError {
    #[error("not a host name or an IP address")]
    BadHost,
    #[error("{0}")]
    Unreachable(String),
    #[error("no answer within {0:?}")]
    TimedOut(Duration),
    #[error("the answer is larger than {} MiB", MAX_REPLY_BYTES >> 20)]
    TooLarge,
    #[error("answered {status} {excerpt:?}")]
    Refused { status: StatusCode, excerpt: String },
    /// By this server's own registry.
    #[error("{0}")]
    Declined(String),
    #[error("the answer is not what NSQ sends: {0}")]
    Garbled(String),
}

impl CallError {
    fn unreachable(error: &(dyn Error + 'static)) -> Self {
        let root = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
        Self::Unreachable(root.to_string())
    }

    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self, Self::Refused { status: StatusCode::NOT_FOUND, .. })
    }
}

/// How long outgoing calls may take.
#[derive(clap::Args, Clone, Copy, Debug)]
pub struct Timeouts {
    /// How long connecting to an nsqd may take
    #[arg(long = "http-client-connect-timeout", value_name = "TIME", default_value = "2s")]
    #[arg(value_parser = rollcall_node::parse_duration)]
    pub connect: Duration,
    /// How long a whole call to an nsqd may take
    #[arg(long = "http-client-request-timeout", value_name = "TIME", default_value = "5s")]
    #[arg(value_parser = rollcall_node::parse_duration)]
    pub request: Duration,
}

impl Timeouts {
    /// As in Go, zero means no limit.
    fn or_endless(limit: Duration) -> Duration {
        if limit.is_zero() { Duration::MAX } else { limit }
    }
}

pub(crate) struct Upstream {
    client: Client<Connector, Full<Bytes>>,
    timeout: Duration,
    turns: Semaphore,
    hosts: Hosts,
}

impl Upstream {
    pub(crate) fn new(policy: OutboundPolicy, tls: Tls, timeouts: Timeouts) -> Arc<Self> {
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_CONNECTION_LIFETIME)
            .pool_max_idle_per_host(IDLE_CONNECTIONS_PER_HOST)
            .build(Connector { policy, tls: Arc::new(tls), timeout: Timeouts::or_endless(timeouts.connect) });
        let timeout = Timeouts::or_endless(timeouts.request);
        Arc::new(Self { client, timeout, turns: Semaphore::new(MAX_CALLS), hosts: Hosts::default() })
    }

    /// Reads from an NSQ daemon. Those who ask for the same thing at the same time share one request.
    pub(crate) async fn get<T: DeserializeOwned>(self: &Arc<Self>, at: &Address, target: &str) -> Result<T, CallError> {
        let host = self.hosts.get(at.as_str());
        let read = host.share(target, || {
            let (upstream, host, at, target) = (Arc::clone(self), Arc::clone(&host), at.clone(), target.to_owned());
            async move { upstream.in_turn(&host, upstream.ask_daemon(Method::GET, &at, &target)).await }.boxed()
        });
        parse(&read.await?)
    }

    /// Asks an NSQ daemon to do something.
    pub(crate) async fn post(&self, at: &Address, target: &str) -> Result<(), CallError> {
        let host = self.hosts.get(at.as_str());
        let outcome = self.in_turn(&host, self.ask_daemon(Method::POST, at, target)).await;
        host.stop_sharing();
        outcome.map(drop)
    }

    /// Sends any request, and gives back the reply whatever its status.
    pub(crate) async fn send(&self, request: request::Builder, body: Bytes) -> Result<Response<Bytes>, CallError> {
        let server = request.uri_ref().and_then(|uri| uri.authority()).ok_or(CallError::BadHost)?;
        let host = self.hosts.get(server.as_str());
        self.in_turn(&host, self.exchange(request, body)).await
    }

    /// Waiting for a turn counts against the timeout, so that an answer never takes much longer than one timeout.
    async fn in_turn<T>(&self, host: &Host, call: impl Future<Output = Result<T, CallError>>) -> Result<T, CallError> {
        let call = async {
            let _turns = (host.turns.acquire().await, self.turns.acquire().await);
            call.await
        };
        tokio::time::timeout(self.timeout, call).await.map_err(|_| CallError::TimedOut(self.timeout))?
    }

    /// An nsqd that requires TLS answers 403 and names the port to use.
    async fn ask_daemon(&self, method: Method, at: &Address, target: &str) -> Result<Bytes, CallError> {
        #[derive(Deserialize)]
        struct TlsRequired {
            https_port: u16,
        }

        let (host, port) = at.host_and_port().ok_or(CallError::BadHost)?;
        let ask = |scheme: &str, port: u16| {
            let request = Request::builder().method(&method).uri(format!("{scheme}://{host}:{port}{target}"));
            self.exchange(request.header(ACCEPT, "application/vnd.nsq; version=1.0"), Bytes::new())
        };
        let mut reply = ask("http", port).await?;
        if reply.status() == StatusCode::FORBIDDEN
            && let Ok(TlsRequired { https_port }) = parse(reply.body())
        {
            reply = ask("https", https_port).await?;
        }
        successful(reply)
    }

    async fn exchange(&self, request: request::Builder, body: Bytes) -> Result<Response<Bytes>, CallError> {
        let request = request.body(Full::new(body)).map_err(|error| CallError::unreachable(&error))?;
        let reply = self.client.request(request).await.map_err(|error| CallError::unreachable(&error))?;
        let (head, body) = reply.into_parts();
        Ok(Response::from_parts(head, read_whole(body).await?))
    }
}

async fn read_whole(body: impl Body<Error: Error + Send + Sync + 'static>) -> Result<Bytes, CallError> {
    if body.size_hint().lower() > MAX_REPLY_BYTES as u64 {
        return Err(CallError::TooLarge);
    }
    match Limited::new(body, MAX_REPLY_BYTES).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(CallError::TooLarge),
        Err(error) => Err(CallError::unreachable(&*error)),
    }
}

pub(crate) fn successful(reply: Response<Bytes>) -> Result<Bytes, CallError> {
    if reply.status().is_success() {
        return Ok(reply.into_body());
    }
    let excerpt = String::from_utf8_lossy(reply.body()).chars().take(QUOTED_REPLY_CHARS).collect();
    Err(CallError::Refused { status: reply.status(), excerpt })
}

pub(crate) fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, CallError> {
    serde_json::from_slice(body)
        .map_err(|error| CallError::Garbled(error.to_string().chars().take(QUOTED_REPLY_CHARS).collect()))
}

/// `path` with a query made of the arguments that have a value.
pub(crate) fn target<const N: usize>(path: &str, arguments: [(&str, Option<&str>); N]) -> String {
    let mut query = form_urlencoded::Serializer::for_suffix(format!("{path}?"), path.len() + 1);
    query.extend_pairs(arguments.into_iter().filter_map(|(name, value)| Some((name, value?)))).finish()
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures_util::future::join_all;
    use http_body_util::BodyStream;
    use tokio::task::unconstrained;

    use super::*;

    /// How many begin, of calls that never end to each of these servers. Nothing is sent.
    fn under_way(servers: impl Iterator<Item = usize>) -> usize {
        let endless = Timeouts { connect: Duration::ZERO, request: Duration::ZERO };
        let (upstream, begun) = (Upstream::new(OutboundPolicy::default(), Tls::default(), endless), Cell::new(0));
        let hang = async || {
            begun.set(begun.get() + 1);
            std::future::pending::<Result<(), CallError>>().await
        };
        let call = async |server: usize| upstream.in_turn(&upstream.hosts.get(&server.to_string()), hang()).await;
        assert!(unconstrained(join_all(servers.map(call))).now_or_never().is_none());
        begun.get()
    }

    #[tokio::test]
    async fn a_reply_past_the_limit_is_refused_whether_or_not_it_says_its_length() {
        for (length, expected) in [(MAX_REPLY_BYTES, Ok(MAX_REPLY_BYTES)), (MAX_REPLY_BYTES + 1, Err(true))] {
            let body = Full::new(Bytes::from(vec![0; length]));
            for read in [read_whole(body.clone()).await, read_whole(BodyStream::new(body)).await] {
                assert_eq!(
                    read.map(|bytes| bytes.len()).map_err(|error| matches!(error, CallError::TooLarge)),
                    expected
                );
            }
        }
    }

    #[tokio::test]
    async fn calls_past_either_limit_wait() {
        assert_eq!([8, 9].map(|calls| under_way(std::iter::repeat_n(0, calls))), [8, 8]);
        assert_eq!([MAX_CALLS, MAX_CALLS + 1].map(|servers| under_way(0..servers)), [MAX_CALLS; 2]);
        assert_eq!(under_way(std::iter::repeat_n(0, MAX_CALLS).chain([1])), 9, "one that hangs holds up no other");
    }
}
