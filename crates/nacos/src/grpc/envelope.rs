//! The protobuf `Payload` around each JSON message.

use std::sync::OnceLock;

use bytes::buf::Chain;
use bytes::{Buf, Bytes};
use flate2::Compression;
use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint};
use rollcall_registry::services::Deflated;

use super::framing::{PREFIX_BYTES, Status};
use crate::gzip;
use crate::json::Pieces;

/// A whole gRPC message, ready to send.
pub(crate) type Message = Chain<Bytes, Chain<Bytes, Bytes>>;

/// A header of two bytes takes 64 once it is decoded, and anyone may send these.
const MAX_METADATA_BYTES: usize = 64 * 1024;

pub(crate) struct Payload {
    metadata: Metadata,
    body: Any,
}

/// Text is declared as bytes, so that decoding copies nothing.
#[derive(prost::Message)]
struct Sealed {
    #[prost(bytes = "bytes", tag = "2")]
    metadata: Bytes,
    #[prost(message, required, tag = "3")]
    body: Any,
}

#[derive(prost::Message)]
struct Metadata {
    #[prost(bytes = "bytes", tag = "3")]
    kind: Bytes,
    #[prost(message, repeated, tag = "7")]
    headers: Vec<Header>,
    #[prost(bytes = "bytes", tag = "8")]
    client_ip: Bytes,
}

#[derive(prost::Message)]
struct Header {
    #[prost(bytes = "bytes", tag = "1")]
    name: Bytes,
    #[prost(bytes = "bytes", tag = "2")]
    value: Bytes,
}

#[derive(prost::Message)]
struct Any {
    #[prost(bytes = "bytes", tag = "2")]
    value: Bytes,
}

impl Payload {
    pub(super) fn read(message: Bytes) -> Result<Self, Status> {
        let Sealed { metadata, body } = prost::Message::decode(message).map_err(|_| Status::NOT_A_PAYLOAD)?;
        if metadata.len() > MAX_METADATA_BYTES {
            return Err(Status::HEADERS_TOO_LARGE);
        }
        Ok(Self { metadata: prost::Message::decode(metadata).map_err(|_| Status::NOT_A_PAYLOAD)?, body })
    }

    /// The bare class name of the body.
    pub(super) fn kind(&self) -> &[u8] {
        &self.metadata.kind
    }

    pub(crate) fn body(&self) -> &[u8] {
        &self.body.value
    }

    /// The name's case is ignored.
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let header = self.metadata.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name.as_bytes()))?;
        str::from_utf8(&header.value).ok()
    }

    /// What the client says its address is.
    pub(crate) fn client_ip(&self) -> &str {
        str::from_utf8(&self.metadata.client_ip).unwrap_or_default()
    }
}

pub(crate) fn seal(kind: &str, json: Pieces) -> Message {
    Bytes::from(up_to_the_shared_piece(kind, &json)).chain(json.shared.chain(Bytes::from_static(json.tail)))
}

/// The first message to be sealed leaves the compressed form of its shared piece in `deflated`, for the others.
pub(super) fn seal_gzipped(kind: &str, json: Pieces, deflated: &OnceLock<Deflated>) -> Message {
    let middle = deflated.get_or_init(|| gzip::deflate(&json.shared, Compression::fast()));
    let (opening, blocks, closing) =
        gzip::splice(&up_to_the_shared_piece(kind, &json)[PREFIX_BYTES..], middle, json.tail);
    let length = (opening.len() + blocks.len() + closing.len()) as u32;
    Bytes::from([&[1][..], &length.to_be_bytes(), &opening].concat()).chain(blocks.chain(Bytes::from(closing)))
}

/// Written field by field, because prost would copy the shared piece.
fn up_to_the_shared_piece(kind: &str, json: &Pieces) -> Vec<u8> {
    let field = |length: usize| 1 + encoded_len_varint(length as u64) + length;
    let (metadata, any) = (field(kind.len()), field(json.len()));
    let payload = field(metadata) + field(any);
    let mut head = Vec::with_capacity(PREFIX_BYTES + payload - json.shared.len() - json.tail.len());
    let open = |head: &mut Vec<u8>, tag, length: usize| {
        encode_key(tag, WireType::LengthDelimited, head);
        encode_varint(length as u64, head);
    };
    head.push(0);
    head.extend_from_slice(&(payload as u32).to_be_bytes());
    open(&mut head, 2, metadata);
    open(&mut head, 3, kind.len());
    head.extend_from_slice(kind.as_bytes());
    open(&mut head, 3, any);
    open(&mut head, 2, json.len());
    head.extend_from_slice(&json.head);
    head
}
