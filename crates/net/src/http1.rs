use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use http::header::CONNECTION;
use http::request::Parts;
use http::{HeaderValue, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body as _, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::time::{sleep, timeout};

use crate::browser::Sender;
use crate::{BrowserGuard, Connection, Listener, Response, Tasks, text};

/// The request line and headers. Python's 1.x SDK puts whole configs in the URL, which may be 64 KiB of this.
const MAX_HEAD_BYTES: usize = 128 * 1024;
const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the idle time of common connection pools, so that the client is the one to close.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// Answers the requests of one port.
pub trait Handler: Send + Sync + 'static {
    /// Whether the port has pages for people. Other sites may link to those, so none of its GET routes may change
    /// anything.
    const HAS_PAGES: bool = false;

    /// The future is dropped if the caller hangs up. One that waits for long must watch [`Tasks::stopping`].
    fn handle(&self, request: Request) -> impl Future<Output = Response> + Send;
}

#[derive(Debug)]
pub struct Request {
    pub head: Parts,
    pub peer: SocketAddr,
    body: Incoming,
}

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the request body is larger than the limit of {0} bytes")]
    TooLarge(usize),
    #[error("the request body did not arrive within {} s", BODY_TIMEOUT.as_secs())]
    TooSlow,
    #[error("the request body could not be read: {0}")]
    Broken(String),
}

impl Request {
    pub fn query(&self) -> &str {
        self.head.uri.query().unwrap_or_default()
    }

    /// The header's first value, if it is there and is UTF-8.
    pub fn header(&self, name: impl http::header::AsHeaderName) -> Option<&str> {
        str::from_utf8(self.head.headers.get(name)?.as_bytes()).ok()
    }

    /// Whether a page of another site may have caused this request. Browsers do not always say, so a GET route that
    /// changes something has to ask.
    pub fn may_be_forged(&self) -> bool {
        Sender::of(&self.head.headers) == Sender::Browser
    }

    /// The length that the body announces, or `None` if it comes in chunks.
    pub fn body_length(&self) -> Option<u64> {
        self.body.size_hint().exact()
    }

    /// Reads what is left of the body. One that announces more than `limit` bytes is refused unread.
    pub async fn read_body(&mut self, limit: usize) -> Result<Bytes, BodyError> {
        if self.body.is_end_stream() {
            return Ok(Bytes::new());
        }
        if self.body.size_hint().lower() > limit as u64 {
            return Err(BodyError::TooLarge(limit));
        }
        match timeout(BODY_TIMEOUT, Limited::new(&mut self.body, limit).collect()).await {
            Ok(Ok(body)) => Ok(body.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => Err(BodyError::TooLarge(limit)),
            Ok(Err(error)) => Err(BodyError::Broken(error.to_string())),
            Err(_) => Err(BodyError::TooSlow),
        }
    }
}

/// Serves HTTP/1 until `tasks` stop. Requests that are under way then are still answered.
pub fn serve_http<H: Handler>(listener: Listener, tasks: &Tasks, handler: Arc<H>) {
    let group = tasks.clone();
    let port = Arc::new(Port { handler, browsers: listener.browser_guard() });
    listener.serve(tasks, move |connection| converse(connection, Arc::clone(&port), group.stopping()));
}

struct Port<H> {
    handler: Arc<H>,
    browsers: BrowserGuard,
}

async fn converse<H: Handler>(connection: Connection, port: Arc<Port<H>>, stopping: impl Future<Output = ()>) {
    let Connection { stream, peer } = connection;
    let activity = Activity::default();
    let (port, activity) = (&*port, &activity);
    let service = service_fn(move |request: http::Request<Incoming>| async move {
        let (head, body) = request.into_parts();
        activity.step();
        let sender = Sender::of(&head.headers);
        let mut response = match port.browsers.check(&head, peer.ip(), sender, H::HAS_PAGES) {
            Ok(()) => port.handler.handle(Request { head, peer, body }).await,
            Err(refusal) => text(StatusCode::FORBIDDEN, refusal.to_string()),
        };
        sender.protect(response.headers_mut(), H::HAS_PAGES);
        if response.body().is_streaming() {
            // It stays under way, and so is never taken for idle, until it closes the connection.
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        } else {
            activity.step();
        }
        Ok::<_, Infallible>(response)
    });
    // Some clients look headers up by their usual spelling.
    let mut options = http1::Builder::new();
    options.max_buf_size(MAX_HEAD_BYTES).max_header_size(MAX_HEAD_BYTES).title_case_headers(true);
    let mut conversation = pin!(options.serve_connection(TokioIo::new(stream), service));
    let outcome = tokio::select! {
        biased;
        outcome = &mut conversation => outcome,
        () = activity.lapsed() => Ok(()),
        () = stopping => {
            conversation.as_mut().graceful_shutdown();
            if activity.has_begun() { conversation.await } else { Ok(()) }
        }
    };
    if let Err(error) = outcome {
        tracing::debug!(%peer, %error, "an HTTP connection failed");
    }
}

/// Counts the starts and ends of requests, so that one timer per connection does for all of them.
#[derive(Default)]
struct Activity(AtomicU64);

impl Activity {
    fn step(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    fn has_begun(&self) -> bool {
        self.0.load(Relaxed) > 0
    }

    /// Completes when no request is under way and none has come for too long.
    async fn lapsed(&self) {
        let (mut seen, mut patience) = (0, FIRST_REQUEST_TIMEOUT);
        loop {
            sleep(patience).await;
            let steps = self.0.load(Relaxed);
            if steps == seen && steps.is_multiple_of(2) {
                return;
            }
            (seen, patience) = (steps, IDLE_TIMEOUT);
        }
    }
}
