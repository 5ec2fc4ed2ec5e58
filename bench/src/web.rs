//! An HTTP/1.1 client that keeps one connection.

use std::cell::RefCell;
use std::net::SocketAddr;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE, HOST, USER_AGENT};
use http::{HeaderValue, Method, Request};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use crate::failure::{Result, ensure, excerpt};
use crate::trial::{Background, CALLERS, Task, gather};

pub(crate) async fn connect(address: SocketAddr) -> Result<TcpStream> {
    let socket = TcpStream::connect(address).await?;
    socket.set_nodelay(true)?;
    Ok(socket)
}

pub(crate) struct Client {
    address: SocketAddr,
    host: HeaderValue,
    background: Background,
    sender: SendRequest<Full<Bytes>>,
    _connection: Task,
}

impl Client {
    /// The connection's task ends when the client is dropped or the server closes it.
    pub(crate) async fn connect(address: SocketAddr, background: &Background) -> Result<Self> {
        let (sender, connection) = handshake(TokioIo::new(connect(address).await?)).await?;
        Ok(Self {
            address,
            host: HeaderValue::try_from(address.to_string()).map_err(http::Error::from)?,
            background: background.clone(),
            sender,
            _connection: background.spawn(async { Ok(connection.await?) }),
        })
    }

    /// One client for each caller of a request row.
    pub(crate) async fn for_callers(address: SocketAddr, background: &Background) -> Result<Vec<Self>> {
        gather((0..CALLERS).map(|_| Self::connect(address, background))).await
    }

    pub(crate) async fn get(&mut self, target: &str) -> Result<Bytes> {
        self.send(Method::GET, target).await
    }

    pub(crate) async fn send(&mut self, method: Method, target: &str) -> Result<Bytes> {
        self.send_with(method, target, None).await
    }

    /// Takes a content type and a body. Returns the body of the answer, whose status must be one of success.
    pub(crate) async fn send_with(
        &mut self,
        method: Method,
        target: &str,
        body: Option<(&str, Bytes)>,
    ) -> Result<Bytes> {
        // Tomcat closes a connection after 100 requests.
        if self.sender.ready().await.is_err() {
            *self = Self::connect(self.address, &self.background).await?;
        }
        // Nacos's SDKs put a token into the query, and go-nsq into a header.
        let request = match crate::token::current() {
            Some(token) if target.starts_with("/nacos") && target.contains('?') => {
                Request::builder().uri(format!("{target}&accessToken={token}"))
            }
            Some(token) => Request::builder().uri(target).header(AUTHORIZATION, format!("Bearer {token}")),
            None => Request::builder().uri(target),
        };
        let request = request
            .method(method)
            .header(HOST, &self.host)
            .header(USER_AGENT, HeaderValue::from_static("rollcall-bench"));
        let request = match body {
            Some((content_type, body)) => request.header(CONTENT_TYPE, content_type).body(body.into()),
            None => request.body(Full::default()),
        }?;
        let response = self.sender.send_request(request).await?;
        let status = response.status();
        let body = response.into_body().collect().await?.to_bytes();
        ensure!(status.is_success(), "{status} for {target}: {}", excerpt(&body));
        Ok(body)
    }
}

/// The latest answer that passed a costly check. One with the same bytes needs no second look.
#[derive(Default)]
pub(crate) struct Verified(RefCell<Option<Vec<u8>>>);

impl Verified {
    pub(crate) fn check(&self, answer: &[u8], check: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.0.borrow().as_deref() != Some(answer) {
            check()?;
            self.0.replace(Some(answer.to_vec()));
        }
        Ok(())
    }
}
