//! Nacos's gRPC envelope: a type name and a JSON body in a length-prefixed protobuf message.

use std::collections::{BTreeMap, VecDeque};
use std::io::Read;

use bytes::{BufMut, Bytes, BytesMut};
use flate2::bufread::GzDecoder;
use prost::Message as _;
use serde::Deserialize;

use crate::failure::{Result, ensure, excerpt};

const PREFIX_BYTES: usize = 5;

#[derive(prost::Message)]
struct Payload {
    #[prost(message, required, tag = "2")]
    metadata: Metadata,
    #[prost(message, required, tag = "3")]
    body: Any,
}

#[derive(prost::Message)]
struct Metadata {
    #[prost(string, tag = "3")]
    kind: String,
    #[prost(btree_map = "string, string", tag = "7")]
    headers: BTreeMap<String, String>,
    #[prost(string, tag = "8")]
    client_ip: String,
}

#[derive(prost::Message)]
struct Any {
    #[prost(bytes = "bytes", tag = "2")]
    value: Bytes,
}

/// A message ready for the wire.
pub(crate) fn encode(kind: &str, headers: &[(&str, &str)], json: String) -> Bytes {
    let token = crate::token::current().map(|token| ("accessToken".into(), token));
    let headers = headers.iter().map(|&(name, value)| (name.into(), value.into())).chain(token).collect();
    let metadata = Metadata { kind: kind.into(), headers, client_ip: "127.0.0.1".into() };
    let payload = Payload { metadata, body: Any { value: json.into() } }.encode_to_vec();
    let mut frame = BytesMut::with_capacity(PREFIX_BYTES + payload.len());
    frame.put_u8(0);
    frame.put_uint(payload.len() as u64, 4);
    frame.put_slice(&payload);
    frame.freeze()
}

pub(crate) struct Message {
    pub kind: String,
    pub json: Bytes,
    pub wire_bytes: usize,
}

/// A message as it came, with its prefix.
pub(crate) struct Frame(Bytes);

impl Frame {
    pub(crate) fn is_compressed(&self) -> bool {
        self.0[0] != 0
    }

    pub(crate) fn open(self) -> Result<Message> {
        let mut content = self.0.slice(PREFIX_BYTES..);
        if self.is_compressed() {
            let mut inflated = Vec::new();
            GzDecoder::new(&content[..]).read_to_end(&mut inflated)?;
            content = inflated.into();
        }
        let Payload { metadata, body } = Payload::decode(content)?;
        Ok(Message { kind: metadata.kind, json: body.value, wire_bytes: self.0.len() })
    }
}

impl Message {
    pub(crate) fn request_id(&self) -> Result<String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Push {
            request_id: String,
        }
        Ok(serde_json::from_slice::<Push>(&self.json)?.request_id)
    }

    /// The body, provided that the message has this type.
    pub(crate) fn body_of(self, kind: &str) -> Result<Bytes> {
        ensure!(self.kind == kind, "{} instead of {kind}: {}", self.kind, excerpt(&self.json));
        Ok(self.json)
    }
}

/// Checks that a reply reports success.
pub(crate) fn succeeded(json: &[u8]) -> Result<()> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Outcome {
        result_code: i32,
    }
    ensure!(serde_json::from_slice::<Outcome>(json)?.result_code == 200, "refused: {}", excerpt(json));
    Ok(())
}

/// Cuts the chunks of a stream into messages, copying each byte at most once.
#[derive(Default)]
pub(crate) struct Deframer {
    chunks: VecDeque<Bytes>,
    buffered: usize,
}

impl Deframer {
    pub(crate) fn push(&mut self, chunk: Bytes) {
        self.buffered += chunk.len();
        self.chunks.push_back(chunk);
    }

    pub(crate) fn pop(&mut self) -> Option<Frame> {
        let length = self.chunks.iter().flatten().take(PREFIX_BYTES).skip(1).fold(0, |n, &b| n << 8 | usize::from(b));
        (self.buffered >= PREFIX_BYTES + length).then(|| Frame(self.take(PREFIX_BYTES + length)))
    }

    fn take(&mut self, length: usize) -> Bytes {
        self.buffered -= length;
        let (mut parts, mut missing) = (Vec::new(), length);
        while missing > 0
            && let Some(mut chunk) = self.chunks.pop_front()
        {
            if chunk.len() > missing {
                self.chunks.push_front(chunk.split_off(missing));
            }
            missing -= chunk.len();
            parts.push(chunk);
        }
        match parts.as_slice() {
            [whole] => whole.clone(),
            parts => parts.concat().into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_survive_any_cut_of_the_stream() {
        let long = format!("{:?}", "x".repeat(300));
        let stream = [encode("First", &[("app", "a")], long.clone()), encode("Second", &[], "{}".into())].concat();
        for size in 1..=stream.len() {
            let (mut deframer, mut seen) = (Deframer::default(), Vec::new());
            for chunk in stream.chunks(size) {
                deframer.push(Bytes::copy_from_slice(chunk));
                while let Some(frame) = deframer.pop() {
                    let message = frame.open().unwrap();
                    seen.push((message.kind, message.json));
                }
            }
            assert_eq!(seen, [("First".into(), long.clone().into()), ("Second".into(), "{}".into())]);
        }
    }

    #[test]
    fn a_refusal_or_another_type_is_a_wrong_answer() {
        assert!(succeeded(br#"{"resultCode":200}"#).is_ok());
        assert!(succeeded(br#"{"resultCode":500,"errorCode":403}"#).is_err());
        assert!(
            Message { kind: "ErrorResponse".into(), json: Bytes::new(), wire_bytes: 0 }
                .body_of("InstanceResponse")
                .is_err()
        );
    }
}
