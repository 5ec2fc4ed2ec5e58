//! What a connection goes through between the accept and its protocol, on every port alike.

use std::fmt::Display;
use std::io::{self, Read, Write};
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};

use crate::headcount::Headcount;
use crate::tls::Tls;
use crate::{BrowserGuard, Connection, Network, Stream, Tasks, TlsError, TlsPort, TlsSettings, proxy};

/// For the PROXY header and the TLS handshake together.
const GREETING_TIMEOUT: Duration = Duration::from_secs(10);
/// Callers decide how often they are refused, so they must not decide how fast the log grows.
const REPORT_EVERY: Duration = Duration::from_secs(5);
const TLS_HANDSHAKE_RECORD: u8 = 0x16;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Connections")]
pub struct ReceptionSettings {
    /// Open connections, on all ports together. Lowered if the limit on file descriptors leaves no room for so many
    #[arg(long, default_value = "200000", value_name = "COUNT")]
    pub max_connections: NonZeroUsize,

    /// Open connections from one address
    #[arg(long, default_value = "30000", value_name = "COUNT")]
    pub max_connections_per_address: NonZeroUsize,

    /// Connections from this network start with a PROXY protocol header, whose source address counts (repeatable)
    #[arg(long, value_name = "CIDR", value_delimiter = ',')]
    pub proxy_protocol_from: Vec<Network>,

    /// A further name by which the server is called without credentials; `*` for any (repeatable)
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub allow_host: Vec<String>,

    #[command(flatten)]
    pub tls: TlsSettings,
}

/// The protocol of a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaks {
    Http(TlsPort),
    Grpc,
    /// One that has no TLS.
    Other,
}

impl Speaks {
    fn tls_port(self) -> Option<TlsPort> {
        match self {
            Self::Http(port) => Some(port),
            Self::Grpc => Some(TlsPort::Grpc),
            Self::Other => None,
        }
    }
}

/// Shared by the ports of one server. The default has no limits, proxies or TLS.
#[derive(Debug, Default)]
pub struct Reception {
    headcount: Headcount,
    proxies: Vec<Network>,
    tls: Option<Arc<Tls>>,
    pub(crate) browsers: BrowserGuard,
    reported: Mutex<Option<Instant>>,
}

impl Reception {
    /// `descriptors` is the process's limit. Certificates are reloaded until `tasks` stop.
    pub fn start(
        settings: &ReceptionSettings,
        descriptors: u64,
        browsers: BrowserGuard,
        tasks: &Tasks,
    ) -> Result<Arc<Self>, TlsError> {
        // The store, checkpoints, probes and peers need descriptors too, however many clients come.
        let for_clients = descriptors.saturating_sub((descriptors / 8).clamp(48, 4096)).max(1);
        let limit = settings.max_connections.get().min(for_clients.try_into().unwrap_or(usize::MAX));
        Ok(Arc::new(Self {
            headcount: Headcount::new(limit, settings.max_connections_per_address.get()),
            proxies: settings.proxy_protocol_from.clone(),
            tls: Tls::start(&settings.tls, tasks)?,
            browsers,
            reported: Mutex::default(),
        }))
    }

    pub fn max_connections(&self) -> usize {
        self.headcount.limit
    }

    pub(crate) fn transport(&self, speaks: Speaks) -> &'static str {
        match self.tls.as_ref().zip(speaks.tls_port()) {
            Some((tls, port)) if tls.allows_plaintext(port) => "TLS or plaintext",
            Some(_) => "TLS",
            None => "plaintext",
        }
    }

    pub(crate) fn find_place(self: &Arc<Self>, socket: TcpStream, speaks: Speaks) -> Option<(TcpStream, Place)> {
        match self.headcount.enter() {
            Ok(()) => return Some((socket, Place { reception: Arc::clone(self), address: None })),
            Err(full) => self.turn_away(socket, speaks, &full),
        }
        None
    }

    pub(crate) fn turn_away(&self, socket: TcpStream, speaks: Speaks, why: &dyn Display) {
        self.report(why);
        hang_up(socket, speaks, "503 Service Unavailable", why);
    }

    pub(crate) fn report(&self, why: &dyn Display) {
        let (mut reported, now) = (self.reported.lock(), Instant::now());
        if reported.is_none_or(|reported| now >= reported + REPORT_EVERY) {
            *reported = Some(now);
            tracing::warn!(%why, "a connection was refused");
        } else {
            tracing::debug!(%why, "a connection was refused");
        }
    }
}

/// Says why, as far as that can be done without waiting.
fn hang_up(socket: TcpStream, speaks: Speaks, status: &str, why: &dyn Display) {
    if let (Speaks::Http(_), Ok(mut socket)) = (speaks, socket.into_std()) {
        let why = format!("{why}\n");
        let head = "Content-Type: text/plain; charset=utf-8\r\nConnection: close";
        // Closing with input unread would reset the connection.
        io::copy(&mut (&socket).take(64 * 1024), &mut io::sink()).ok();
        socket
            .write_all(format!("HTTP/1.1 {status}\r\n{head}\r\nContent-Length: {}\r\n\r\n{why}", why.len()).as_bytes())
            .ok();
    }
}

/// One connection's share of the limits, until it is dropped.
pub(crate) struct Place {
    reception: Arc<Reception>,
    address: Option<IpAddr>,
}

impl Drop for Place {
    fn drop(&mut self) {
        self.reception.headcount.leave(self.address);
    }
}

impl Place {
    pub(crate) async fn greet(
        &mut self,
        socket: TcpStream,
        peer: SocketAddr,
        speaks: Speaks,
        stopping: impl Future<Output = ()>,
    ) -> Option<Connection> {
        let greeted = tokio::select! {
            biased;
            greeted = timeout(GREETING_TIMEOUT, self.shake_hands(socket, canonical(peer), speaks)) => greeted.ok()?,
            () = stopping => return None,
        };
        greeted.unwrap_or_else(|error| {
            // Load balancers connect and close to see whether a port is up.
            if error.kind() == io::ErrorKind::InvalidData {
                self.reception.report(&format_args!("{peer}: {error}"));
            }
            None
        })
    }

    async fn shake_hands(
        &mut self,
        mut socket: TcpStream,
        mut peer: SocketAddr,
        speaks: Speaks,
    ) -> io::Result<Option<Connection>> {
        let reception = &self.reception;
        // This fails only for a connection that is already gone, which its first read reports.
        socket.set_nodelay(true).ok();
        if reception.proxies.iter().any(|network| network.contains(peer.ip())) {
            peer = proxy::read_source(&mut socket).await?.map_or(peer, canonical);
        }
        if let Err(full) = reception.headcount.attribute(peer.ip()) {
            reception.turn_away(socket, speaks, &full);
            return Ok(None);
        }
        self.address = Some(peer.ip());
        let Some((tls, port)) = reception.tls.as_ref().zip(speaks.tls_port()) else {
            return Ok(Some(Connection { stream: Stream::Plain(socket), peer }));
        };
        let mut first = [0];
        let stream = match (socket.peek(&mut first).await?, first) {
            (0, _) => return Ok(None),
            (_, [TLS_HANDSHAKE_RECORD]) => Stream::Tls(Box::new(tls.acceptor(port).accept(socket).await?)),
            _ if tls.allows_plaintext(port) => Stream::Plain(socket),
            _ => {
                let why = format!("this port speaks TLS; `--allow-plaintext {port}` lets it take plaintext too");
                hang_up(socket, speaks, "400 Bad Request", &why);
                return Err(io::Error::new(io::ErrorKind::InvalidData, why));
            }
        };
        Ok(Some(Connection { stream, peer }))
    }
}

fn canonical(address: SocketAddr) -> SocketAddr {
    SocketAddr::new(address.ip().to_canonical(), address.port())
}
