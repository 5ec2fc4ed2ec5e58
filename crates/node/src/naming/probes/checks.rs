//! One probe of one instance.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use http::header::{HOST, USER_AGENT};
use http::{HeaderName, HeaderValue, Request, StatusCode};
use http_body_util::Empty;
use hyper_util::rt::TokioIo;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, OptsBuilder, Row};
use rollcall_access::{OutboundError, OutboundPolicy};
use rollcall_net::Authority;
use rollcall_registry::services::Probe;
use tokio::net::TcpStream;
use tokio::time::timeout;

const RESOLVE_TIMEOUT: Duration = Duration::from_secs(5);
const STEP_TIMEOUT: Duration = Duration::from_millis(500);
const MYSQL_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_SETTING_BYTES: usize = 4096;
const MAX_REASON_CHARS: usize = 200;
/// Nacos's query for finding the primary: it fails if the server says `ON`.
const READ_ONLY_QUERY: &str = "show global variables where variable_name='read_only'";
/// `ENFILE` and `EMFILE`.
const OUT_OF_DESCRIPTORS: [i32; 2] = [23, 24];

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Failure {
    /// The instance is down.
    Certain(String),
    /// It may be a passing fault.
    Possible(String),
    /// This server could not make the call, which says nothing about the instance.
    OurOwn,
}

fn words(cause: impl Display) -> String {
    cause.to_string().chars().take(MAX_REASON_CHARS).collect()
}

/// Why some settings could never make a probe.
#[derive(Debug, thiserror::Error)]
pub enum BadProbe {
    #[error("its path or headers: {0}")]
    Request(#[from] http::Error),
    #[error("it is longer than {MAX_SETTING_BYTES} bytes")]
    TooLong,
}

pub(crate) fn check_settings(probe: &Probe) -> Result<(), BadProbe> {
    let bytes = match probe {
        Probe::None | Probe::Tcp => 0,
        Probe::Http { path, headers, .. } => {
            http_request(path, headers, "host", 1)?;
            path.len() + headers.len()
        }
        Probe::Mysql { user, password, query } => user.len() + password.len() + query.len(),
    };
    if bytes > MAX_SETTING_BYTES { Err(BadProbe::TooLong) } else { Ok(()) }
}

pub(super) async fn check(probe: &Probe, host: &str, port: u16, policy: OutboundPolicy) -> Result<(), Failure> {
    let addresses = within(RESOLVE_TIMEOUT, "resolving the name", policy.resolve(host, port)).await?;
    let addresses = addresses.map_err(|error| match error {
        OutboundError::Unresolved(_) => Failure::Possible(words(error)),
        _ => Failure::Certain(words(error)),
    })?;
    let connect = async || within(STEP_TIMEOUT, "connecting", TcpStream::connect(&*addresses)).await?.map_err(of_io);
    match probe {
        Probe::None => Ok(()),
        Probe::Tcp => connect().await.map(drop),
        Probe::Http { path, headers, .. } => {
            let request = http_request(path, headers, host, port).map_err(|error| Failure::Certain(words(error)))?;
            let status = within(STEP_TIMEOUT, "the request", http_status(connect().await?, request)).await?;
            match status.map_err(|error| Failure::Possible(words(error)))? {
                StatusCode::OK => Ok(()),
                status @ (StatusCode::FOUND | StatusCode::SERVICE_UNAVAILABLE) => Err(Failure::Possible(words(status))),
                status => Err(Failure::Certain(words(status))),
            }
        }
        Probe::Mysql { user, password, query } => {
            let mut outcome = Err(Failure::Possible("the name has no address".into()));
            for &address in &addresses {
                outcome = within(MYSQL_TIMEOUT, "the query", mysql(address, user, password, query)).await.flatten();
                if outcome.is_ok() {
                    break;
                }
            }
            outcome
        }
    }
}

async fn within<T>(limit: Duration, step: &str, work: impl Future<Output = T>) -> Result<T, Failure> {
    timeout(limit, work).await.map_err(|_| Failure::Possible(format!("{step} took longer than {limit:?}")))
}

fn of_io(error: io::Error) -> Failure {
    match error.kind() {
        ErrorKind::ConnectionRefused => Failure::Certain(words(error)),
        _ if error.raw_os_error().is_some_and(|code| OUT_OF_DESCRIPTORS.contains(&code)) => Failure::OurOwn,
        _ => Failure::Possible(words(error)),
    }
}

fn http_request(path: &str, headers: &str, host: &str, port: u16) -> Result<Request<Empty<Bytes>>, http::Error> {
    let authority = Authority(host, port).to_string();
    let target = format!("/{}", path.trim_start_matches('/'));
    let mut request = Request::get(target).header(HOST, authority).header(USER_AGENT, "Rollcall").body(Empty::new())?;
    for (name, value) in headers.split('|').filter_map(|header| header.split_once(':')) {
        request.headers_mut().insert(HeaderName::try_from(name.trim())?, HeaderValue::try_from(value.trim())?);
    }
    Ok(request)
}

/// The body is not read, and no redirect is followed.
async fn http_status(stream: TcpStream, request: Request<Empty<Bytes>>) -> hyper::Result<StatusCode> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    let drive = async {
        // Whatever goes wrong here also fails the request.
        connection.await.ok();
        std::future::pending().await
    };
    tokio::select! {
        response = sender.send_request(request) => response.map(|response| response.status()),
        never = drive => never,
    }
}

async fn mysql(address: SocketAddr, user: &str, password: &str, query: &str) -> Result<(), Failure> {
    let options = OptsBuilder::default()
        .ip_or_hostname(address.ip().to_string())
        .tcp_port(address.port())
        .user(Some(user))
        .pass(Some(password))
        .prefer_socket(false)
        .max_allowed_packet(Some(1 << 20))
        .wait_timeout(Some(60));
    let ask = async {
        let mut connection = Conn::new(options).await?;
        let row = connection.query_first::<Row, _>(if query.is_empty() { "select 1" } else { query }).await;
        connection.disconnect().await?;
        row
    };
    let row = ask.await.map_err(|error| match error {
        mysql_async::Error::Io(mysql_async::IoError::Io(error)) => of_io(error),
        other => Failure::Possible(words(other)),
    })?;
    let value = row.and_then(|row| row.get_opt::<String, _>(1)?.ok());
    let read_only = query.eq_ignore_ascii_case(READ_ONLY_QUERY) && value.is_some_and(|value| value == "ON");
    if read_only { Err(Failure::Possible("the server is read-only".into())) } else { Ok(()) }
}
