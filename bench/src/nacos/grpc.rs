//! A gRPC connection that behaves like an SDK's: handshake, health checks, and an answer to every push.

use std::cell::Cell;
use std::future::pending;
use std::rc::Rc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use h2::SendStream;
use h2::client::{ResponseFuture, SendRequest};
use http::header::{CONTENT_TYPE, TE, USER_AGENT};
use http::{HeaderValue, Request, Uri};
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Notify;
use tokio::time::{MissedTickBehavior, interval_at, sleep};

use super::downstream::Downstream;
use super::payload::{Message, encode, succeeded};
use crate::failure::{Failure, PATIENCE, Result, within};
use crate::server::Server;
use crate::trial::{Task, Trial};
use crate::web;

const CLIENT_VERSION: &str = "Nacos-Java-Client:v2.5.1";
/// The Go SDK's flow-control windows.
const WINDOW_BYTES: u32 = 10 << 20;
pub(crate) const HEALTH_PERIOD: Duration = Duration::from_secs(5);
/// What SDKs wait for when the server does not confirm their set-up.
const SETUP_PAUSE: Duration = Duration::from_millis(100);
/// Real clients inflate a push on machines of their own. Here that must wait until the others have received theirs.
const INFLATE_AFTER: Duration = Duration::from_millis(100);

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
    pub(crate) async fn open<I: Inbox>(trial: &Trial<'_>, inbox: I) -> Result<Self> {
        let (channel, mut socket) = Channel::open(trial.server, trial.accepts_gzip).await?;
        let pushes = while_open(&mut socket, channel.set_up(I::MODULE)).await?;
        let (checks, conduct) = (channel.clone(), Rc::<Conduct>::default());
        let kept = conduct.clone();
        // One task reads the socket and checks each push while it is still in the processor's cache.
        let task = trial.background.spawn(async move {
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
pub(crate) async fn probe(server: &Server) -> Result<()> {
    let (channel, mut socket) = Channel::open(server, false).await?;
    while_open(&mut socket, channel.check_server()).await.map(drop)
}

trait Wire: AsyncRead + AsyncWrite + Unpin {}

impl<T: AsyncRead + AsyncWrite + Unpin> Wire for T {}

type Socket = h2::client::Connection<Box<dyn Wire>>;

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
    accepts_gzip: bool,
}

impl Channel {
    async fn open(server: &Server, accepts_gzip: bool) -> Result<(Self, Socket)> {
        let address = server.addresses().grpc;
        let plain = web::connect(address).await?;
        let wire: Box<dyn Wire> = match server.tls() {
            Some(tls) => Box::new(tls.wrap(plain).await?),
            None => Box::new(plain),
        };
        let (sender, socket) = h2::client::Builder::new()
            .initial_window_size(WINDOW_BYTES)
            .initial_connection_window_size(WINDOW_BYTES)
            .enable_push(false)
            .handshake(wire)
            .await?;
        let uri = |path| Uri::builder().scheme("http").authority(address.to_string()).path_and_query(path).build();
        Ok((
            Self {
                sender,
                unary: uri("/Request/request")?,
                stream: uri("/BiRequestStream/requestBiStream")?,
                accepts_gzip,
            },
            socket,
        ))
    }

    async fn begin(&self, uri: &Uri) -> Result<(ResponseFuture, SendStream<Bytes>)> {
        let mut request = Request::post(uri)
            .header(CONTENT_TYPE, HeaderValue::from_static("application/grpc"))
            .header(TE, HeaderValue::from_static("trailers"))
            .header(USER_AGENT, HeaderValue::from_static("grpc-java-netty/1.64.2"))
            .body(())?;
        if self.accepts_gzip {
            request.headers_mut().insert("grpc-accept-encoding", HeaderValue::from_static("gzip"));
        }
        Ok(self.sender.clone().ready().await?.send_request(request, false)?)
    }

    async fn call(&self, request: Bytes, reply: &str) -> Result<Bytes> {
        let (response, mut upstream) = self.begin(&self.unary).await?;
        upstream.send_data(request, true)?;
        let mut downstream = Downstream::open(response, self.accepts_gzip).await?;
        let message = downstream.next().await?.open()?;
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
        let mut downstream = Downstream::open(response, self.accepts_gzip).await?;
        if confirms {
            downstream.next().await?.open()?.body_of("SetupAckRequest")?;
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
        loop {
            let frame = self.downstream.next().await?;
            let arrived = Instant::now();
            if conduct.ignores_pushes.get() {
                return pending().await;
            }
            if frame.is_compressed() {
                sleep(INFLATE_AFTER).await;
            }
            let push = frame.open()?;
            let (kind, id) = match push.kind.as_str() {
                "ClientDetectionRequest" => ("ClientDetectionResponse", push.request_id()?),
                _ => (I::ACKNOWLEDGEMENT, inbox.receive(push, arrived).await?),
            };
            let answer = format!(r#"{{"resultCode":200,"errorCode":0,"success":true,"requestId":{}}}"#, json!(id));
            self.upstream.send_data(encode(kind, &[], answer), false)?;
        }
    }
}
