use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures_util::stream::{BoxStream, Stream, StreamExt};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderValue, StatusCode};
use hyper::body::{Frame, SizeHint};
use serde::Serialize;
use smallvec::SmallVec;

pub type Response = http::Response<Body>;

/// A reply in pieces, so that a large shared piece goes out between small private ones without being copied.
#[derive(Default)]
pub struct Body {
    /// The last piece first.
    pieces: SmallVec<[Bytes; 3]>,
    stream: Option<BoxStream<'static, Bytes>>,
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body").field("pieces", &self.pieces).finish_non_exhaustive()
    }
}

impl Body {
    pub fn from_pieces<const N: usize>(pieces: [Bytes; N]) -> Self {
        Self { pieces: pieces.into_iter().rev().filter(|piece| !piece.is_empty()).collect(), stream: None }
    }

    /// The next piece is asked for when the socket has room. The stream is dropped if the caller hangs up, and one that
    /// may last has to end when the server stops.
    pub fn streaming(pieces: impl Stream<Item = Bytes> + Send + 'static) -> Self {
        Self { pieces: SmallVec::new(), stream: Some(pieces.boxed()) }
    }

    pub(crate) fn is_streaming(&self) -> bool {
        self.stream.is_some()
    }
}

impl<T: Into<Bytes>> From<T> for Body {
    fn from(whole: T) -> Self {
        Self::from_pieces([whole.into()])
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let piece = match &mut self.stream {
            Some(stream) => ready!(stream.poll_next_unpin(context)),
            None => self.pieces.pop(),
        };
        Poll::Ready(piece.map(|piece| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.pieces.is_empty() && !self.is_streaming()
    }

    fn size_hint(&self) -> SizeHint {
        if self.is_streaming() {
            return SizeHint::default();
        }
        SizeHint::with_exact(self.pieces.iter().map(|piece| piece.len() as u64).sum())
    }
}

/// Declare `content_type` as a `const`, so that it is checked when compiling and not for each reply.
pub fn respond(status: StatusCode, content_type: HeaderValue, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, content_type);
    response
}

pub fn text(status: StatusCode, body: impl Into<Body>) -> Response {
    respond(status, const { HeaderValue::from_static("text/plain; charset=utf-8") }, body)
}

pub fn json(status: StatusCode, value: &impl Serialize) -> Response {
    match serde_json::to_vec(value) {
        Ok(body) => respond(status, const { HeaderValue::from_static("application/json; charset=utf-8") }, body),
        Err(error) => text(StatusCode::INTERNAL_SERVER_ERROR, format!("cannot encode the reply: {error}")),
    }
}

/// Server-sent events. Each item is one or more whole events.
pub fn event_stream(events: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let content_type = const { HeaderValue::from_static("text/event-stream") };
    let mut response = respond(StatusCode::OK, content_type, Body::streaming(events));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    // Or nginx holds the events back.
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}
