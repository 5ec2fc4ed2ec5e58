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
use hyper_util::rt::TokioIo;
use rollcall_net::{certificates, crypto_provider};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

const TIME_TO_CONNECT: Duration = Duration::from_secs(5);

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
    let (host, port) =
        (place.host().trim_matches(['[', ']']), place.port_u16().unwrap_or(if is_tls { 443 } else { 80 }));
    let socket = timeout(TIME_TO_CONNECT, TcpStream::connect((host, port))).await??;
    socket.set_nodelay(true)?;
    if is_tls {
        converse(connector(authority)?.connect(host.to_owned().try_into()?, socket).await?, request).await
    } else {
        converse(socket, request).await
    }
}

async fn converse(
    socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    request: Request<Full<Bytes>>,
) -> Result<Response<Incoming>, Fault> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(socket)).await?;
    // Ends when the reply's body has been read or dropped.
    tokio::spawn(connection);
    Ok(sender.send_request(request).await?)
}

fn connector(authority: Option<&Path>) -> Result<TlsConnector, Fault> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match authority {
        Some(path) => certificates(path)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    let builder =
        ClientConfig::builder_with_provider(Arc::new(crypto_provider())).with_safe_default_protocol_versions()?;
    Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()).into())
}
