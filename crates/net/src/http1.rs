use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use http::request::Parts;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body as _, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::time::{sleep, timeout};

use crate::{Connection, Listener, Response, Tasks};

/// The request line and headers. Python's 1.x SDK puts whole configs in the URL, which may be 64 KiB of this.
const MAX_HEAD_BYTES: usize = 128 * 1024;
const FIRST_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the idle time of common connection pools, so that the client is the one to close.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// Answers the requests of one port.
pub trait Handler: Send + Sync + 'static {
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
    listener.serve(tasks, move |connection| converse(connection, Arc::clone(&handler), group.stopping()));
}

async fn converse<H: Handler>(connection: Connection, handler: Arc<H>, stopping: impl Future<Output = ()>) {
    let Connection { stream, peer } = connection;
    let activity = Activity::default();
    let (handler, activity) = (&*handler, &activity);
    let service = service_fn(move |request: http::Request<Incoming>| async move {
        let (head, body) = request.into_parts();
        activity.step();
        let response = handler.handle(Request { head, peer, body }).await;
        activity.step();
        Ok::<_, Infallible>(response)
    });
    // Some clients look headers up by their usual spelling.
    let mut options = http1::Builder::new();
    options.max_buf_size(MAX_HEAD_BYTES).title_case_headers(true);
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
