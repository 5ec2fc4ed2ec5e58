//! As much of Nacos's gRPC as it takes to act like an SDK.

use std::collections::HashMap;

use bytes::{Buf, Bytes, BytesMut};
use h2::client::{ResponseFuture, SendRequest};
use h2::{RecvStream, SendStream};
use http::Request;
use prost::Message;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::JoinSet;

const PREFIX_BYTES: usize = 5;
const MAX_MESSAGE_BYTES: usize = 10 << 20;

#[derive(Message)]
struct Payload {
    #[prost(message, required, tag = "2")]
    metadata: Metadata,
    #[prost(message, required, tag = "3")]
    body: Any,
}

#[derive(Message)]
struct Metadata {
    #[prost(string, tag = "3")]
    kind: String,
    #[prost(map = "string, string", tag = "7")]
    headers: HashMap<String, String>,
}

#[derive(Message)]
struct Any {
    #[prost(bytes, tag = "2")]
    value: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Breakdown {
    #[error(transparent)]
    Http2(#[from] h2::Error),
    #[error(transparent)]
    Address(#[from] http::Error),
    #[error("it answered with HTTP status {0}")]
    Status(http::StatusCode),
    #[error("it sent no message of Nacos's")]
    NotNacos,
}

/// One connection. Dropping it closes the socket.
pub(super) struct Conversation {
    origin: String,
    sender: SendRequest<Bytes>,
    pub(super) headers: HashMap<String, String>,
    _connection: JoinSet<()>,
}

/// The stream over which the server pushes.
pub(super) struct Pushes {
    opening: ResponseFuture,
    _outflow: SendStream<Bytes>,
}

struct Inflow {
    stream: RecvStream,
    unread: BytesMut,
}

impl Conversation {
    /// `origin` is the scheme, host and port.
    pub(super) async fn open(
        socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        origin: String,
    ) -> Result<Self, Breakdown> {
        let (sender, connection) = h2::client::handshake(socket).await?;
        let mut task = JoinSet::new();
        task.spawn(async { drop(connection.await) });
        Ok(Self { origin, sender, headers: HashMap::new(), _connection: task })
    }

    /// The body of the reply.
    pub(super) async fn call(&self, kind: &str, body: Value) -> Result<Value, Breakdown> {
        let (reply, _) = self.send("/Request/request", kind, &body, true).await?;
        Inflow::of(reply).await?.message().await
    }

    pub(super) async fn set_up(&self) -> Result<Pushes, Breakdown> {
        let agent = concat!("rollcall-doctor:v", env!("CARGO_PKG_VERSION"));
        let setup =
            json!({"clientVersion": agent, "labels": {"source": "sdk", "module": "naming"}, "abilityTable": {}});
        let (opening, outflow) =
            self.send("/BiRequestStream/requestBiStream", "ConnectionSetupRequest", &setup, false).await?;
        Ok(Pushes { opening, _outflow: outflow })
    }

    async fn send(
        &self,
        path: &str,
        kind: &str,
        body: &Value,
        is_last: bool,
    ) -> Result<(ResponseFuture, SendStream<Bytes>), Breakdown> {
        let request = Request::post(format!("{}{path}", self.origin));
        let request = request.header("content-type", "application/grpc").header("te", "trailers").body(())?;
        let (reply, mut outflow) = self.sender.clone().ready().await?.send_request(request, false)?;
        let metadata = Metadata { kind: kind.into(), headers: self.headers.clone() };
        let payload = Payload { metadata, body: Any { value: body.to_string().into() } }.encode_to_vec();
        outflow.send_data([&[0][..], &(payload.len() as u32).to_be_bytes(), &payload].concat().into(), is_last)?;
        Ok((reply, outflow))
    }
}

impl Pushes {
    /// Waits for the acknowledgement of the setup, or from a server that sends none, for the list that was subscribed to.
    pub(super) async fn first(self) -> Result<(), Breakdown> {
        Inflow::of(self.opening).await?.message().await.map(drop)
    }
}

impl Inflow {
    async fn of(reply: ResponseFuture) -> Result<Self, Breakdown> {
        let (head, stream) = reply.await?.into_parts();
        if head.status.is_success() {
            Ok(Self { stream, unread: BytesMut::new() })
        } else {
            Err(Breakdown::Status(head.status))
        }
    }

    /// The body of the first.
    async fn message(mut self) -> Result<Value, Breakdown> {
        loop {
            if let Some(&[_, a, b, c, d]) = self.unread.first_chunk::<PREFIX_BYTES>() {
                let length = u32::from_be_bytes([a, b, c, d]) as usize;
                if length > MAX_MESSAGE_BYTES {
                    return Err(Breakdown::NotNacos);
                } else if self.unread.len() >= PREFIX_BYTES + length {
                    self.unread.advance(PREFIX_BYTES);
                    let payload = Payload::decode(self.unread.split_to(length)).map_err(|_| Breakdown::NotNacos)?;
                    return serde_json::from_slice(&payload.body.value).map_err(|_| Breakdown::NotNacos);
                }
            }
            let chunk = self.stream.data().await.ok_or(Breakdown::NotNacos)??;
            self.stream.flow_control().release_capacity(chunk.len())?;
            self.unread.extend_from_slice(&chunk);
        }
    }
}
