//! A gRPC connection that behaves like an SDK's: handshake, health checks, and an answer to every push.

use std::cell::Cell;
use std::future::pending;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use h2::client::{ResponseFuture, SendRequest};
use h2::{RecvStream, SendStream};
use http::header::{CONTENT_TYPE, TE, USER_AGENT};
use http::{HeaderValue, Request, Uri};
use serde::Deserialize;
use serde_json::json;
use tokio::net::TcpStream;
use tokio::sync::Notify;
use tokio::time::{MissedTickBehavior, interval_at, sleep};

use super::payload::{Deframer, Message, encode, succeeded};
use crate::failure::{Failure, PATIENCE, Result, ensure, within};
use crate::trial::{Background, Task};
use crate::web;

const CLIENT_VERSION: &str = "Nacos-Java-Client:v2.5.1";
/// The Go SDK's flow-control windows.
const WINDOW_BYTES: u32 = 10 << 20;
pub(crate) const HEALTH_PERIOD: Duration = Duration::from_secs(5);
/// What SDKs wait for when the server does not confirm their set-up.
const SETUP_PAUSE: Duration = Duration::from_millis(100);

/// What a connection does with the server's pushes.
pub(crate) trait Inbox: 'static {
    /// The connection's `module` label.
    const MODULE: &str;
    const ACKNOWLEDGEMENT: &str;

    /// Checks a push whose last byte came in at `arrived`, and returns its `requestId` when it is time to answer.
    async fn receive(&self, push: Message, arrived: Instant) -> Result<String>;
}

/// Closes its socket when dropped.
pub(crate) struct Connection {
    channel: Channel,
    conduct: Rc<Conduct>,
    _task: Task,
}

/// How a connection departs from an SDK's.
#[derive(Default)]
struct Conduct {
    skips_health_checks: Cell<bool>,
    ignores_pushes: Cell<bool>,
    freeze: Notify,
}

/// The ways in which a subscriber stops reading.
#[derive(Clone, Copy)]
pub(crate) enum Stall {
    /// Its application hangs: health checks go on, and pushes pile up until its window is full.
    Deaf,
    /// Its process is stopped: the socket stays open, and nothing is read or written.
    Frozen,
}

impl Connection {
    /// The connection's task ends when it is dropped, or with a fault.
    pub(crate) async fn open<I: Inbox>(address: SocketAddr, background: &Background, inbox: I) -> Result<Self> {
        let (channel, mut socket) = Channel::open(address).await?;
        let pushes = while_open(&mut socket, channel.set_up(I::MODULE)).await?;
        let (checks, conduct) = (channel.clone(), Rc::<Conduct>::default());
        let kept = conduct.clone();
        // One task reads the socket and checks each push while it is still in the processor's cache.
        let task = background.spawn(async move {
            let work = async { tokio::try_join!(pushes.answer(inbox, &kept), checks.check_health(&kept)).map(drop) };
            tokio::select! {
                biased;
                outcome = while_open(&mut socket, work) => outcome,
                () = kept.freeze.notified() => pending().await,
            }
        });
        Ok(Self { channel, conduct, _task: task })
    }

    /// For a row in which the checks of many idle connections would drown the cost that it measures.
    pub(crate) fn skip_health_checks(&self) {
        self.conduct.skips_health_checks.set(true);
    }

    pub(crate) fn stall(&self, stall: Stall) {
        match stall {
            Stall::Deaf => self.conduct.ignores_pushes.set(true),
            Stall::Frozen => self.conduct.freeze.notify_one(),
        }
    }

    /// The body of the reply, which must be of type `reply`.
    pub(crate) async fn call(&self, request: Bytes, reply: &str) -> Result<Bytes> {
        self.channel.call(request, reply).await
    }
}

/// Opens connections in waves that overlap their set-up pauses, yet fit a listener's backlog.
pub(crate) async fn open_many<T, F: Future<Output = Result<T>>>(count: usize, open: impl Fn() -> F) -> Result<Vec<T>> {
    const WAVE: usize = 500;
    within(3 * PATIENCE, "connecting", stream::repeat_with(open).take(count).buffered(WAVE).try_collect()).await
}

/// Passes once the server answers the first request of the handshake.
pub(crate) async fn probe(address: SocketAddr) -> Result<()> {
    let (channel, mut socket) = Channel::open(address).await?;
    while_open(&mut socket, channel.check_server()).await.map(drop)
}

type Socket = h2::client::Connection<TcpStream>;

async fn while_open<T>(socket: &mut Socket, work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        biased;
        end = socket => Err(end.map_or_else(Failure::from, |()| Failure::Closed)),
        outcome = work => outcome,
    }
}

#[derive(Clone)]
struct Channel {
    sender: SendRequest<Bytes>,
    unary: Uri,
    stream: Uri,
}

impl Channel {
    async fn open(address: SocketAddr) -> Result<(Self, Socket)> {
        let (sender, socket) = h2::client::Builder::new()
            .initial_window_size(WINDOW_BYTES)
            .initial_connection_window_size(WINDOW_BYTES)
            .enable_push(false)
            .handshake(web::connect(address).await?)
            .await?;
        let uri = |path| Uri::builder().scheme("http").authority(address.to_string()).path_and_query(path).build();
        Ok((Self { sender, unary: uri("/Request/request")?, stream: uri("/BiRequestStream/requestBiStream")? }, socket))
    }

    async fn begin(&self, uri: &Uri) -> Result<(ResponseFuture, SendStream<Bytes>)> {
        let request = Request::post(uri)
            .header(CONTENT_TYPE, HeaderValue::from_static("application/grpc"))
            .header(TE, HeaderValue::from_static("trailers"))
            .header(USER_AGENT, HeaderValue::from_static("grpc-java-netty/1.64.2"))
            .body(())?;
        Ok(self.sender.clone().ready().await?.send_request(request, false)?)
    }

    async fn call(&self, request: Bytes, reply: &str) -> Result<Bytes> {
        let (response, mut upstream) = self.begin(&self.unary).await?;
        upstream.send_data(request, true)?;
        let mut downstream = Downstream::open(response).await?;
        let message = downstream.next().await?;
        downstream.finish().await?;
        message.body_of(reply)
    }

    /// Whether the server will confirm the set-up.
    async fn check_server(&self) -> Result<bool> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Reply {
            #[serde(default)]
            support_ability_negotiation: bool,
        }
        let reply = self.call(internal("ServerCheckRequest"), "ServerCheckResponse").await?;
        succeeded(&reply)?;
        Ok(serde_json::from_slice::<Reply>(&reply)?.support_ability_negotiation)
    }

    async fn set_up(&self, module: &str) -> Result<Pushes> {
        let confirms = self.check_server().await?;
        let (response, mut upstream) = self.begin(&self.stream).await?;
        let mut setup = json!({
            "headers": {}, "module": "internal", "clientVersion": CLIENT_VERSION, "tenant": "",
            "labels": {"source": "sdk", "module": module, "AppName": "bench"},
        });
        if confirms {
            setup["abilityTable"] = json!({});
        }
        upstream.send_data(encode("ConnectionSetupRequest", &[], setup.to_string()), false)?;
        if !confirms {
            sleep(SETUP_PAUSE).await;
        }
        let mut downstream = Downstream::open(response).await?;
        if confirms {
            downstream.next().await?.body_of("SetupAckRequest")?;
        }
        Ok(Pushes { upstream, downstream })
    }

    /// Starts at a random moment of the period, so that many connections make an even load.
    async fn check_health(&self, conduct: &Conduct) -> Result<()> {
        let first = tokio::time::Instant::now() + HEALTH_PERIOD.mul_f64(fastrand::f64());
        let mut ticks = interval_at(first, HEALTH_PERIOD);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            ticks.tick().await;
            if !conduct.skips_health_checks.get() {
                succeeded(&self.call(internal("HealthCheckRequest"), "HealthCheckResponse").await?)?;
            }
        }
    }
}

fn internal(kind: &str) -> Bytes {
    encode(kind, &[], r#"{"headers":{},"module":"internal"}"#.into())
}

struct Pushes {
    upstream: SendStream<Bytes>,
    downstream: Downstream,
}

impl Pushes {
    async fn answer<I: Inbox>(mut self, inbox: I, conduct: &Conduct) -> Result<()> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Detection {
            request_id: String,
        }
        loop {
            let push = self.downstream.next().await?;
            let arrived = Instant::now();
            if conduct.ignores_pushes.get() {
                return pending().await;
            }
            let (kind, id) = match push.kind.as_str() {
                "ClientDetectionRequest" => {
                    ("ClientDetectionResponse", serde_json::from_slice::<Detection>(&push.json)?.request_id)
                }
                _ => (I::ACKNOWLEDGEMENT, inbox.receive(push, arrived).await?),
            };
            let answer = format!(r#"{{"resultCode":200,"errorCode":0,"success":true,"requestId":{}}}"#, json!(id));
            self.upstream.send_data(encode(kind, &[], answer), false)?;
        }
    }
}

struct Downstream {
    body: RecvStream,
    deframer: Deframer,
}

impl Downstream {
    async fn open(response: ResponseFuture) -> Result<Self> {
        let (head, body) = response.await?.into_parts();
        ensure!(head.status.is_success() && !head.headers.contains_key("grpc-status"), "call refused: {head:?}");
        Ok(Self { body, deframer: Deframer::default() })
    }

    async fn next(&mut self) -> Result<Message> {
        loop {
            if let Some(message) = self.deframer.pop()? {
                return Ok(message);
            }
            let chunk = self.body.data().await.ok_or(Failure::Closed)??;
            self.body.flow_control().release_capacity(chunk.len())?;
            self.deframer.push(chunk);
        }
    }

    async fn finish(mut self) -> Result<()> {
        while let Some(chunk) = self.body.data().await {
            ensure!(chunk?.is_empty(), "two replies to one request");
        }
        let trailers = self.body.trailers().await?.unwrap_or_default();
        ensure!(trailers.get("grpc-status").is_some_and(|status| status == "0"), "call ended with {trailers:?}");
        Ok(())
    }
}
