use std::collections::HashMap;
use std::io::Read;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use bytes::{Buf, Bytes, BytesMut};
use h2::client::{ResponseFuture, SendRequest};
use h2::{RecvStream, SendStream};
use http::Request;
use prost::Message as _;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::PATIENCE;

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
    #[prost(map = "string, string", tag = "7")]
    headers: HashMap<String, String>,
}

#[derive(prost::Message)]
struct Any {
    #[prost(bytes, tag = "2")]
    value: Vec<u8>,
}

#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub(crate) kind: String,
    pub(crate) body: Value,
    pub(crate) came_gzipped: bool,
}

impl Message {
    /// The body of a reply that has to be a success.
    #[track_caller]
    pub(crate) fn ok(self) -> Value {
        assert_eq!(self.body["resultCode"], 200, "{self:?}");
        self.body
    }
}

/// One gRPC message, with its length in front.
pub(crate) fn envelope(kind: &str, headers: &HashMap<String, String>, body: impl Into<Vec<u8>>) -> Bytes {
    let payload = Payload {
        metadata: Metadata { kind: kind.into(), headers: headers.clone() },
        body: Any { value: body.into() },
    };
    [&[0][..], &(payload.encoded_len() as u32).to_be_bytes(), &payload.encode_to_vec()].concat().into()
}

/// A gRPC connection that collects and acknowledges what the server pushes. Dropping it closes the socket.
pub(crate) struct Link {
    /// Sent with each call.
    pub(crate) headers: HashMap<String, String>,
    sender: SendRequest<Bytes>,
    pushes: watch::Receiver<Vec<Message>>,
    acknowledging: Arc<AtomicBool>,
    _tasks: JoinSet<()>,
}

impl Link {
    /// Connects and sets up, as the Java SDK does. `module` is `naming` or `config`.
    pub(crate) async fn open(address: SocketAddr, module: &str) -> Self {
        Self::open_as(address, module, "Nacos-Java-Client:v2.5.1").await
    }

    pub(crate) async fn open_as(address: SocketAddr, module: &str, agent: &str) -> Self {
        Self::try_open(address, module, agent).await.expect("the connection failed")
    }

    pub(crate) async fn try_open(address: SocketAddr, module: &str, agent: &str) -> Option<Self> {
        let socket = TcpStream::connect(address).await.ok()?;
        socket.set_nodelay(true).ok()?;
        let mut options = h2::client::Builder::new();
        options.initial_window_size(1 << 20).initial_connection_window_size(1 << 20);
        let (mut sender, connection) = options.handshake(socket).await.ok()?;
        let (mut tasks, (collector, pushes)) = (JoinSet::new(), watch::channel(Vec::new()));
        tasks.spawn(async { drop(connection.await) });
        let mut head = request("/BiRequestStream/requestBiStream");
        if agent.contains("Java") {
            head.headers_mut().insert("grpc-accept-encoding", "identity, deflate, gzip".parse().unwrap());
        }
        let (down, mut up) = sender.send_request(head, false).ok()?;
        let setup = json!({"clientVersion": agent, "labels": {"source": "sdk", "module": module}, "abilityTable": {}});
        up.send_data(envelope("ConnectionSetupRequest", &HashMap::new(), setup.to_string()), false).ok()?;
        let acknowledging = Arc::new(AtomicBool::new(true));
        tasks.spawn(collect(down, up, collector, Arc::clone(&acknowledging)));
        let link = Self { headers: HashMap::new(), sender, pushes, acknowledging, _tasks: tasks };
        assert_eq!(timeout(PATIENCE, link.push(0)).await.expect("no answer to the setup")?.kind, "SetupAckRequest");
        Some(link)
    }

    /// The push with that number, counted from 0, unless the stream ends before it.
    pub(crate) async fn push(&self, number: usize) -> Option<Message> {
        self.pushes.clone().wait_for(|pushes| pushes.len() > number).await.ok().map(|pushes| pushes[number].clone())
    }

    pub(crate) async fn call(&self, kind: &str, body: Value) -> Message {
        self.call_raw(envelope(kind, &self.headers, body.to_string())).await.expect("the call failed")
    }

    /// The reply, or else the gRPC status or the transport's error.
    pub(crate) async fn call_raw(&self, framed: Bytes) -> Result<Message, String> {
        let call = async {
            let (response, mut up) =
                self.sender.clone().ready().await?.send_request(request("/Request/request"), false)?;
            up.send_data(framed, true)?;
            let (head, mut down) = response.await?.into_parts();
            Ok(read(&mut down, &mut BytesMut::new())
                .await
                .ok_or_else(|| format!("status {:?}", head.headers.get("grpc-status"))))
        };
        timeout(PATIENCE, call).await.expect("no reply").unwrap_or_else(|error: h2::Error| Err(error.to_string()))
    }

    pub(crate) fn last_push(&self) -> Message {
        self.pushes.borrow().last().unwrap().clone()
    }

    pub(crate) fn set_acknowledging(&self, acknowledging: bool) {
        self.acknowledging.store(acknowledging, SeqCst);
    }

    /// The bodies pushed so far of one type.
    pub(crate) fn pushes(&self, kind: &str) -> Vec<Value> {
        self.pushes.borrow().iter().filter(|push| push.kind == kind).map(|push| push.body.clone()).collect()
    }

    pub(crate) async fn await_pushes(&self, kind: &str, settled: impl Fn(&[Value]) -> bool) -> Vec<Value> {
        let mut arrivals = self.pushes.clone();
        let wait = async { while !settled(&self.pushes(kind)) && arrivals.changed().await.is_ok() {} };
        let _ = timeout(PATIENCE, wait).await;
        let pushes = self.pushes(kind);
        assert!(
            settled(&pushes),
            "after {} of {kind}, the last was {:.2000}",
            pushes.len(),
            json!(pushes.last()).to_string()
        );
        pushes
    }

    /// Returns once the server has ended the push stream.
    pub(crate) async fn closed(&self) {
        let _ = timeout(PATIENCE, self.pushes.clone().wait_for(|_| false)).await.expect("the stream is still open");
    }
}

fn request(path: &str) -> Request<()> {
    Request::post(format!("http://localhost{path}")).header("content-type", "application/grpc").body(()).unwrap()
}

async fn collect(
    down: ResponseFuture,
    mut up: SendStream<Bytes>,
    collector: watch::Sender<Vec<Message>>,
    acknowledging: Arc<AtomicBool>,
) {
    let Ok(response) = down.await else { return };
    let may_be_gzipped = response.headers().get("grpc-encoding").is_some_and(|coding| coding == "gzip");
    let (mut down, mut buffer) = (response.into_body(), BytesMut::new());
    while let Some(push) = read(&mut down, &mut buffer).await {
        assert!(may_be_gzipped || !push.came_gzipped);
        if push.body["requestId"].is_string() && acknowledging.load(SeqCst) {
            let ack = json!({"resultCode": 200, "requestId": push.body["requestId"]});
            let _ = up.send_data(
                envelope(&push.kind.replace("Request", "Response"), &HashMap::new(), ack.to_string()),
                false,
            );
        }
        collector.send_modify(|pushes| pushes.push(push));
    }
}

async fn read(stream: &mut RecvStream, buffer: &mut BytesMut) -> Option<Message> {
    while buffer.len() < 5 || buffer.len() < 5 + (&buffer[1..5]).get_u32() as usize {
        let data = stream.data().await?.ok()?;
        let _ = stream.flow_control().release_capacity(data.len());
        buffer.extend(data);
    }
    let (came_gzipped, length) = (buffer.get_u8() == 1, buffer.get_u32() as usize);
    let mut bytes = buffer.split_to(length).to_vec();
    if came_gzipped {
        flate2::read::GzDecoder::new(&std::mem::take(&mut bytes)[..]).read_to_end(&mut bytes).unwrap();
    }
    let payload = Payload::decode(&bytes[..]).unwrap();
    Some(Message {
        kind: payload.metadata.kind,
        body: serde_json::from_slice(&payload.body.value).unwrap(),
        came_gzipped,
    })
}
