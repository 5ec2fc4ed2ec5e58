//! One HTTP or HTTPS exchange, on a connection of its own.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::HOST;
use http::{Request, Response, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1::SendRequest;
use hyper_util::rt::TokioIo;
use rollcall_net::{Trust, client_config};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

const TIME_TO_CONNECT: Duration = Duration::from_secs(5);
pub(crate) const HTTP_1: &[u8] = b"http/1.1";

pub(crate) trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send> Socket for S {}

pub(crate) type Fault = Box<dyn Error + Send + Sync>;

/// The request's URL is a whole one. `authority` names the certificates to trust, in place of the system's.
pub(crate) async fn exchange(
    mut request: Request<Full<Bytes>>,
    authority: Option<&Path>,
) -> Result<Response<Incoming>, Fault> {
    let url = std::mem::take(request.uri_mut());
    let (place, is_tls) = match (url.authority(), url.scheme_str()) {
        (Some(place), Some(scheme @ ("http" | "https"))) => (place, scheme == "https"),
        _ => return Err("it is not an http or https URL".into()),
    };
    *request.uri_mut() = url.path_and_query().cloned().map(Uri::from).unwrap_or_default();
    request.headers_mut().insert(HOST, place.as_str().parse()?);
    let tls = is_tls.then(|| connector(authority, HTTP_1)).transpose()?;
    let socket = connect(place.host(), place.port_u16().unwrap_or(if is_tls { 443 } else { 80 }), tls.as_ref()).await?;
    Ok(speak_http(socket).await?.send_request(request).await?)
}

pub(crate) async fn connect(host: &str, port: u16, tls: Option<&TlsConnector>) -> Result<Box<dyn Socket>, Fault> {
    let host = host.trim_matches(['[', ']']);
    let socket = timeout(TIME_TO_CONNECT, TcpStream::connect((host, port))).await??;
    socket.set_nodelay(true)?;
    Ok(match tls {
        Some(tls) => Box::new(tls.connect(host.to_owned().try_into()?, socket).await?),
        None => Box::new(socket),
    })
}

pub(crate) async fn speak_http(socket: Box<dyn Socket>) -> Result<SendRequest<Full<Bytes>>, Fault> {
    let (sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(socket)).await?;
    // Ends when the sender is gone, and the last reply's body has been read or dropped.
    tokio::spawn(connection);
    Ok(sender)
}

/// `protocol` is its name in ALPN.
pub(crate) fn connector(authority: Option<&Path>, protocol: &[u8]) -> Result<TlsConnector, Fault> {
    let mut config = client_config(Trust::load(authority)?, None)?;
    config.alpn_protocols = vec![protocol.into()];
    Ok(Arc::new(config).into())
}
