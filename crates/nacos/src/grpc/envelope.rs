//! The protobuf `Payload` around each JSON message.

use bytes::buf::Chain;
use bytes::{Buf, Bytes};
use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint};

use super::framing::{PREFIX_BYTES, Status};
use crate::json::Pieces;

/// A whole gRPC message, ready to send.
pub(crate) type Message = Chain<Bytes, Chain<Bytes, &'static [u8]>>;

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

/// Written field by field, because prost would copy the shared piece.
pub(crate) fn seal(kind: &str, json: Pieces) -> Message {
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
    Bytes::from(head).chain(json.shared.chain(json.tail))
}
