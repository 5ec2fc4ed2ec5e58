//! The HTTP side of a mock nsqd, which reports the same statistics for whichever topic it is asked about.

use std::convert::Infallible;
use std::net::Ipv4Addr;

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

/// Returns the node's port. The node and its connections end with the task.
pub(super) async fn serve(background: &Background) -> Result<(u16, Task)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let port = listener.local_addr()?.port();
    let task = background.spawn(async move {
        let mut connections = JoinSet::new();
        loop {
            let (socket, _) = listener.accept().await?;
            socket.set_nodelay(true)?;
            while connections.try_join_next().is_some() {}
            connections.spawn_local(http1::Builder::new().serve_connection(TokioIo::new(socket), service_fn(stats)));
        }
    });
    Ok((port, task))
}

async fn stats(request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
    const LATENCY: &str = r#""paused":false,"e2e_processing_latency":{"count":0,"percentiles":null}"#;
    let mut query = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    let topic = json!(query.find(|(key, _)| key == "topic").unwrap_or_default().1);
    let shared = format!(r#""depth":{DEPTH},"backend_depth":0,"message_count":1000,{LATENCY}"#);
    let counts = r#""in_flight_count":2,"deferred_count":0,"requeue_count":1,"timeout_count":0,"client_count":0"#;
    let channels = CHANNELS.map(|name| format!(r#"{{"channel_name":"{name}",{shared},{counts},"clients":[]}}"#));
    let topic =
        format!(r#"{{"topic_name":{topic},{shared},"message_bytes":64000,"channels":[{}]}}"#, channels.join(","));
    let body = format!(r#"{{"version":"1.3.0","health":"OK","start_time":1800000000,"topics":[{topic}]}}"#);
    Ok(Response::new(body.into()))
}
