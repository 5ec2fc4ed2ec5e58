use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, StatusCode};
use hyper::body::{Frame, SizeHint};
use serde::Serialize;
use smallvec::SmallVec;

pub type Response = http::Response<Body>;

/// A reply in pieces, so that a large shared piece goes out between small private ones without being copied.
#[derive(Clone, Debug, Default)]
pub struct Body {
    /// The last piece first.
    pieces: SmallVec<[Bytes; 3]>,
}

impl Body {
    pub fn from_pieces<const N: usize>(pieces: [Bytes; N]) -> Self {
        Self { pieces: pieces.into_iter().rev().filter(|piece| !piece.is_empty()).collect() }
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

    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.pieces.pop().map(|piece| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.pieces.is_empty()
    }

    fn size_hint(&self) -> SizeHint {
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
