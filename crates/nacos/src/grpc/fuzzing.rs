use std::sync::atomic::AtomicUsize;

use bytes::{Buf, Bytes};

use super::backlog::Backlog;
use super::envelope::{self, Payload};
use super::framing::Deframer;
use crate::json::Pieces;

/// The messages of a stranger's stream, and the fault that ended it.
pub fn deframe(
    pieces: impl IntoIterator<Item = Bytes>,
    of_all_strangers: &AtomicUsize,
) -> (Vec<Bytes>, Option<String>) {
    let (backlog, mut messages) = (Backlog::new(true, of_all_strangers), Vec::new());
    let mut deframer = Deframer::new(&backlog);
    let outcome = pieces.into_iter().try_for_each(|piece| {
        deframer.feed(piece);
        while let Some(message) = deframer.take_message()? {
            messages.push(message);
        }
        Ok(())
    });
    (messages, outcome.and_then(|()| deframer.end()).err().map(|status| format!("{status:?}")))
}

#[derive(Debug, PartialEq)]
pub struct Opened {
    pub kind: Vec<u8>,
    pub client_ip: String,
    /// The one that was asked for.
    pub header: Option<String>,
    pub body: Vec<u8>,
}

pub fn open(message: Bytes, header: &str) -> Option<Opened> {
    let payload = Payload::read(message).ok()?;
    let (client_ip, header) = (payload.client_ip().into(), payload.header(header).map(String::from));
    Some(Opened { kind: payload.kind().into(), client_ip, header, body: payload.body().into() })
}

/// A framed message whose body is `head` and then `shared`.
pub fn seal(kind: &str, head: &[u8], shared: &[u8]) -> Bytes {
    let mut message = envelope::seal(kind, Pieces { head: head.into(), shared: shared.to_vec().into(), tail: b"" });
    message.copy_to_bytes(message.remaining())
}
