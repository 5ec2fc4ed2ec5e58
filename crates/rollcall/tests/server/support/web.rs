use std::net::SocketAddr;

use bytes::Bytes;
use http::{HeaderMap, Request};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpSocket;
use tokio::time::timeout;

use super::PATIENCE;

/// An HTTP client that makes a connection for each request.
#[derive(Clone)]
pub(crate) struct Web {
    address: SocketAddr,
    source: Option<SocketAddr>,
    prefix: String,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl Reply {
    pub(crate) fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        assert_eq!(self.status, 200, "{self:?}");
        self
    }
}

fn encode(params: &[(&str, &str)]) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(params).finish()
}

impl Web {
    pub(crate) fn new(address: SocketAddr, prefix: &str) -> Self {
        Self { address, source: None, prefix: prefix.into(), headers: vec![("host".into(), address.to_string())] }
    }

    /// Calls from another loopback address.
    pub(crate) fn from(self, ip: &str) -> Self {
        Self { source: Some(SocketAddr::new(ip.parse().unwrap(), 0)), ..self }
    }

    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self.headers.push((name.into(), value.into()));
        self
    }

    /// With the parameters in the query.
    pub(crate) async fn ask(&self, method: &str, path: &str, params: &[(&str, &str)]) -> Reply {
        let joint = if params.is_empty() {
            ""
        } else if path.contains('?') {
            "&"
        } else {
            "?"
        };
        self.send(method, &format!("{path}{joint}{}", encode(params)), Bytes::new()).await.expect("no reply")
    }

    /// With the parameters in a form body.
    pub(crate) async fn submit(&self, method: &str, path: &str, params: &[(&str, &str)]) -> Reply {
        let form = self.clone().header("content-type", "application/x-www-form-urlencoded");
        form.send(method, path, encode(params)).await.expect("no reply")
    }

    /// `None` if the connection fails.
    pub(crate) async fn send(&self, method: &str, target: &str, body: impl Into<Bytes>) -> Option<Reply> {
        let request = Request::builder().method(method).uri(format!("{}{target}", self.prefix));
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let request = request.body(Full::new(body.into())).unwrap();
        let exchange = async {
            let socket = if self.address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }.unwrap();
            self.source.into_iter().for_each(|source| socket.bind(source).unwrap());
            let stream = TokioIo::new(socket.connect(self.address).await.ok()?);
            let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await.ok()?;
            tokio::spawn(connection);
            let (head, body) = sender.send_request(request).await.ok()?.into_parts();
            Some(Reply {
                status: head.status.as_u16(),
                headers: head.headers,
                body: body.collect().await.ok()?.to_bytes(),
            })
        };
        timeout(PATIENCE, exchange).await.expect("the server did not answer")
    }
}
