use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::wire::Wire;
use crate::support::{PATIENCE, Server};

type Answer = dyn Fn(&str) -> Response<Bytes> + Send + Sync;

/// An HTTP server that notes each request, and can hold its answers back. Dropping it closes its port.
pub(crate) struct Mock {
    pub(crate) address: SocketAddr,
    script: Script,
    _task: JoinSet<()>,
}

#[derive(Clone)]
struct Script {
    answer: Arc<Answer>,
    requests: watch::Sender<Vec<Request<Bytes>>>,
    answering: watch::Sender<bool>,
}

pub(crate) fn reply(status: u16, body: &Value) -> Response<Bytes> {
    Response::builder().status(status).body(body.to_string().into()).unwrap()
}

/// The statistics of a topic `t` whose channels each have the topic's depth.
pub(crate) fn stats(depth: u64, channels: &[&str]) -> Value {
    let channels: Vec<_> = channels.iter().map(|name| json!({"channel_name": name, "depth": depth})).collect();
    json!({"topics": [{"topic_name": "t", "depth": depth, "channels": channels}]})
}

impl Mock {
    pub(crate) async fn always(body: Value) -> Self {
        Self::start(move |_| reply(200, &body)).await
    }

    /// `answer` is given the path and query.
    pub(crate) async fn start(answer: impl Fn(&str) -> Response<Bytes> + Send + Sync + 'static) -> Self {
        Self::start_with(None, answer).await
    }

    pub(crate) async fn start_with(
        tls: Option<TlsAcceptor>,
        answer: impl Fn(&str) -> Response<Bytes> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let script =
            Script { answer: Arc::new(answer), requests: Default::default(), answering: watch::Sender::new(true) };
        let mut mock = Self { address: listener.local_addr().unwrap(), script: script.clone(), _task: JoinSet::new() };
        mock._task.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let (script, tls) = (script.clone(), tls.clone());
                connections.spawn(async move {
                    match tls {
                        Some(tls) => script.serve(tls.accept(stream).await.ok()?).await,
                        None => script.serve(stream).await,
                    }
                });
            }
        });
        mock
    }

    /// Registers the mock as an nsqd.
    pub(crate) async fn register(&self, server: &Server, hostname: &str, registrations: &[&str]) -> Wire {
        Wire::nsqd(server, hostname, self.address.port(), registrations).await
    }

    pub(crate) fn set_answering(&self, answering: bool) {
        self.script.answering.send_replace(answering);
    }

    /// The method and target of each request so far.
    pub(crate) fn calls(&self) -> Vec<String> {
        self.script.requests.borrow().iter().map(|request| format!("{} {}", request.method(), request.uri())).collect()
    }

    pub(crate) async fn await_requests(&self, count: usize) -> Vec<Request<Bytes>> {
        let mut requests = self.script.requests.subscribe();
        let enough = timeout(PATIENCE, requests.wait_for(|requests| requests.len() >= count)).await;
        enough.expect("too few requests").unwrap().clone()
    }
}

impl Script {
    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin) -> Option<()> {
        http1::Builder::new()
            .serve_connection(TokioIo::new(stream), service_fn(|request| self.play(request)))
            .await
            .ok()
    }

    async fn play(&self, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
        let (head, body) = request.into_parts();
        let (target, body) = (head.uri.to_string(), body.collect().await.unwrap().to_bytes());
        self.requests.send_modify(|requests| requests.push(Request::from_parts(head, body)));
        let _ = self.answering.subscribe().wait_for(|answering| *answering).await;
        Ok((self.answer)(&target).map(Full::new))
    }
}

/// A loopback port that refuses connections, and that nobody else can take meanwhile.
pub(crate) fn closed_port() -> (tokio::net::TcpSocket, SocketAddr) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}
