//! gRPC over HTTP/2: length-prefixed messages, and a status at the end.

use std::task::{Context, Poll, ready};

use bytes::{Buf, Bytes, BytesMut};
use h2::server::SendResponse;
use h2::{RecvStream, SendStream};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue, Response};

use super::backlog::{Backlog, Share};
use super::envelope::Message;

pub(super) const PREFIX_BYTES: usize = 5;
/// As in Nacos.
const MAX_MESSAGE_BYTES: usize = 10 * 1024 * 1024;

const GRPC_STATUS: HeaderName = HeaderName::from_static("grpc-status");
const GRPC_MESSAGE: HeaderName = HeaderName::from_static("grpc-message");
const GRPC_ENCODING: HeaderName = HeaderName::from_static("grpc-encoding");
const GRPC_ACCEPT_ENCODING: HeaderName = HeaderName::from_static("grpc-accept-encoding");

/// A failure below the level of Nacos's own error replies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Status {
    code: &'static str,
    message: &'static str,
}

impl Status {
    pub(super) const CANCELLED: Self = Self { code: "1", message: "the stream was reset" };
    pub(super) const TOO_LARGE: Self = Self { code: "8", message: "the message is larger than the limit of 10 MiB" };
    pub(super) const HEADERS_TOO_LARGE: Self = Self { code: "8", message: "the type and headers are over 64 KiB" };
    pub(super) const SETUP_TOO_LARGE: Self = Self { code: "8", message: "the setup request is over 64 KiB" };
    pub(super) const TOO_MUCH: Self = Self { code: "8", message: "more than 40 MiB of requests are under way" };
    pub(super) const TOO_MUCH_FROM_STRANGERS: Self =
        Self { code: "8", message: "more than 120 MiB of requests are under way from callers who are not known yet" };
    pub(super) const NO_SUCH_METHOD: Self = Self { code: "12", message: "no such method" };
    pub(super) const COMPRESSED: Self = Self { code: "12", message: "compressed messages are not supported" };
    pub(super) const CUT_SHORT: Self = Self { code: "13", message: "the message is missing or shorter than announced" };
    pub(super) const NOT_A_PAYLOAD: Self = Self { code: "13", message: "the message is not a Nacos payload" };
    pub(super) const RECONNECT: Self = Self { code: "14", message: "this connection is not in service; connect again" };

    fn headers(self) -> [(HeaderName, HeaderValue); 2] {
        [(GRPC_STATUS, HeaderValue::from_static(self.code)), (GRPC_MESSAGE, HeaderValue::from_static(self.message))]
    }
}

/// What the messages of a stream may be compressed with. Each message says whether it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Coding {
    Plain,
    Gzip,
}

impl Coding {
    pub(super) fn accepted_in(headers: &HeaderMap) -> Self {
        let lists = headers.get_all(GRPC_ACCEPT_ENCODING).into_iter();
        let mut names = lists.flat_map(|list| list.as_bytes().split(|&byte| byte == b','));
        if names.any(|name| name.trim_ascii() == b"gzip") { Self::Gzip } else { Self::Plain }
    }
}

// Sending fails only if the client has reset the stream, and then nobody is left to tell.

pub(super) fn start_reply(respond: &mut SendResponse<Message>, coding: Coding) -> Option<SendStream<Message>> {
    let mut response = grpc_response();
    if coding == Coding::Gzip {
        response.headers_mut().insert(GRPC_ENCODING, HeaderValue::from_static("gzip"));
    }
    respond.send_response(response, false).ok()
}

pub(super) fn reply(mut respond: SendResponse<Message>, message: Message) {
    if let Some(mut stream) = start_reply(&mut respond, Coding::Plain) {
        let mut trailers = HeaderMap::with_capacity(1);
        trailers.insert(GRPC_STATUS, const { HeaderValue::from_static("0") });
        stream.send_data(message, false).and_then(|()| stream.send_trailers(trailers)).ok();
    }
}

pub(super) fn refuse(mut respond: SendResponse<Message>, status: Status) {
    let mut response = grpc_response();
    response.headers_mut().extend(status.headers());
    respond.send_response(response, true).ok();
}

pub(super) fn abort(mut stream: SendStream<Message>, status: Status) {
    stream.send_trailers(HeaderMap::from_iter(status.headers())).ok();
}

fn grpc_response() -> Response<()> {
    let mut response = Response::new(());
    response.headers_mut().insert(CONTENT_TYPE, const { HeaderValue::from_static("application/grpc") });
    response
}

/// Takes the messages off one stream.
pub(super) struct Inflow<'a> {
    stream: RecvStream,
    deframer: Deframer<'a>,
}

/// Finds the messages in the pieces that a stream arrives in.
pub(super) struct Deframer<'a> {
    /// What has arrived and is not looked at yet. A message that lies whole in it is not copied.
    unread: Bytes,
    /// The start of a message that came in parts, with its prefix.
    partial: BytesMut,
    backlog: &'a Backlog<'a>,
    share: Option<Share<'a>>,
}

impl<'a> Inflow<'a> {
    pub(super) fn new(stream: RecvStream, backlog: &'a Backlog<'a>) -> Self {
        Self { stream, deframer: Deframer::new(backlog) }
    }

    /// `None` when the stream has ended between two messages.
    pub(super) fn poll_message(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Bytes>, Status>> {
        loop {
            if let Some(message) = self.deframer.take_message()? {
                return Poll::Ready(Ok(Some(message)));
            }
            let piece = match ready!(self.stream.poll_data(context)) {
                Some(data) => data.map_err(|_| Status::CANCELLED)?,
                None => return Poll::Ready(self.deframer.end().map(|()| None)),
            };
            self.stream.flow_control().release_capacity(piece.len()).ok();
            self.deframer.feed(piece);
        }
    }
}

impl<'a> Deframer<'a> {
    pub(super) fn new(backlog: &'a Backlog<'a>) -> Self {
        Self { unread: Bytes::new(), partial: BytesMut::new(), backlog, share: None }
    }

    /// Call this only once the piece before is used up.
    pub(super) fn feed(&mut self, piece: Bytes) {
        self.unread = piece;
    }

    /// What is wrong, if anything, with the stream ending here.
    pub(super) fn end(&self) -> Result<(), Status> {
        if self.partial.is_empty() { Ok(()) } else { Err(Status::CUT_SHORT) }
    }

    /// Returns `None` only when it has used up the last piece.
    pub(super) fn take_message(&mut self) -> Result<Option<Bytes>, Status> {
        if self.partial.is_empty()
            && let Some(length) = framed_length(&self.unread)?.filter(|&length| length <= self.unread.len())
        {
            let mut message = self.unread.split_to(length);
            message.advance(PREFIX_BYTES);
            return Ok(Some(message));
        }
        self.gather(PREFIX_BYTES);
        let Some(length) = framed_length(&self.partial)? else { return Ok(None) };
        if self.share.is_none() {
            self.share = Some(self.backlog.announce(length)?);
        }
        self.gather(length);
        if self.partial.len() < length {
            return Ok(None);
        }
        self.share = None;
        Ok(Some(std::mem::take(&mut self.partial).freeze().slice(PREFIX_BYTES..)))
    }

    fn gather(&mut self, up_to: usize) {
        let wanted = up_to.saturating_sub(self.partial.len()).min(self.unread.len());
        self.partial.extend_from_slice(&self.unread.split_to(wanted));
    }
}

/// The length of the message that `bytes` starts with, prefix included.
fn framed_length(bytes: &[u8]) -> Result<Option<usize>, Status> {
    let Some(&[compressed, length @ ..]) = bytes.first_chunk::<PREFIX_BYTES>() else { return Ok(None) };
    match (compressed, u32::from_be_bytes(length) as usize) {
        (0, length @ ..=MAX_MESSAGE_BYTES) => Ok(Some(PREFIX_BYTES + length)),
        (0, _) => Err(Status::TOO_LARGE),
        _ => Err(Status::COMPRESSED),
    }
}
