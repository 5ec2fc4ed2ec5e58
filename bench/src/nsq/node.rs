//! The HTTP side of a mock nsqd. It reports the same statistics for every topic, and agrees to every action.

use std::cell::OnceCell;
use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::rc::Rc;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::failure::Result;
use crate::trial::{Background, Task};

pub(super) const CHANNELS: [&str; 3] = ["archive", "billing", "metrics"];
pub(super) const DEPTH: u64 = 7;

/// The node and its connections end when it is dropped.
pub(super) struct Mock {
    pub port: u16,
    /// The answer to a request that names no topic.
    all_stats: Rc<OnceCell<Bytes>>,
    _task: Task,
}

impl Mock {
    pub(super) async fn serve(background: &Background) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (port, all_stats) = (listener.local_addr()?.port(), Rc::<OnceCell<Bytes>>::default());
        let shared = all_stats.clone();
        let service = service_fn(move |request| std::future::ready(answer(&request, &shared)));
        let task = background.spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let (socket, _) = listener.accept().await?;
                socket.set_nodelay(true)?;
                while connections.try_join_next().is_some() {}
                connections.spawn_local(http1::Builder::new().serve_connection(TokioIo::new(socket), service.clone()));
            }
        });
        Ok(Self { port, all_stats, _task: task })
    }

    pub(super) fn hold<'a>(&self, topics: impl IntoIterator<Item = &'a str>) {
        self.all_stats.get_or_init(|| stats(topics));
    }
}

fn answer(request: &Request<Incoming>, all_stats: &OnceCell<Bytes>) -> Result<Response<Full<Bytes>>, Infallible> {
    let mut query = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    let body = match query.find(|(key, name)| key == "topic" && !name.is_empty()) {
        Some((_, topic)) => stats([&*topic]),
        None => all_stats.get().cloned().unwrap_or_default(),
    };
    Ok(Response::new(body.into()))
}

fn stats<'a>(topics: impl IntoIterator<Item = &'a str>) -> Bytes {
    const LATENCY: &str = r#""paused":false,"e2e_processing_latency":{"count":0,"percentiles":null}"#;
    let shared = format!(r#""depth":{DEPTH},"backend_depth":0,"message_count":1000,{LATENCY}"#);
    let counts = r#""in_flight_count":2,"deferred_count":0,"requeue_count":1,"timeout_count":0,"client_count":0"#;
    let channels =
        CHANNELS.map(|name| format!(r#"{{"channel_name":"{name}",{shared},{counts},"clients":[]}}"#)).join(",");
    let topic =
        |name| format!(r#"{{"topic_name":{},{shared},"message_bytes":64000,"channels":[{channels}]}}"#, json!(name));
    let topics = Vec::from_iter(topics.into_iter().map(topic)).join(",");
    format!(r#"{{"version":"1.3.0","health":"OK","start_time":1800000000,"topics":[{topics}]}}"#).into()
}
