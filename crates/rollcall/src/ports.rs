//! Which ports to listen on, and binding them all before anything is served.

use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;
use std::sync::Arc;

use rollcall_net::{BindError, Listener, Reception, Speaks, TlsPort};

use crate::dns::DnsListeners;
use crate::nsq::NsqListeners;

/// The SDKs find the gRPC port by adding this to the HTTP port.
const GRPC_PORT_OFFSET: u16 = 1000;
const NACOS_HTTP: &str = "Nacos HTTP";
const NACOS_GRPC: &str = "Nacos gRPC";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Port {
    Off,
    /// Zero for any free one.
    Number(u16),
    /// On another address than `--bind`.
    At(SocketAddr),
}

impl FromStr for Port {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.eq_ignore_ascii_case("off") {
            return Ok(Self::Off);
        }
        let port = text.parse().map(Self::Number).or_else(|_| text.parse().map(Self::At));
        port.map_err(|_| "a port is a number up to 65535, 0 for any free one, ADDRESS:PORT, or off")
    }
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Ports (a number, 0 for any free one, ADDRESS:PORT, or off)")]
pub(crate) struct PortSettings {
    /// Nacos HTTP, the port that SDKs are given
    #[arg(long, default_value = "8848", value_name = "PORT")]
    pub(crate) nacos_port: Port,

    /// Nacos gRPC [default: the Nacos port plus 1000, where SDKs look for it]
    #[arg(long, value_name = "PORT")]
    pub(crate) grpc_port: Option<Port>,

    /// The NSQ lookup protocol, over which nsqd registers
    #[arg(long, default_value = "4160", value_name = "PORT")]
    pub(crate) lookup_tcp_port: Port,

    /// The NSQ lookup HTTP API, which consumers ask
    #[arg(long, default_value = "4161", value_name = "PORT")]
    pub(crate) lookup_http_port: Port,

    /// The console, the API, metrics and nsqadmin's API
    #[arg(long, default_value = "4171", value_name = "PORT")]
    pub(crate) admin_port: Port,

    /// DNS, over UDP and TCP
    #[arg(long, default_value = "8600", value_name = "PORT")]
    pub(crate) dns_port: Port,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum PortError {
    #[error("{cause}; `--{flag}` moves that port or turns it off")]
    Bind { cause: BindError, flag: &'static str },
    #[error("the Nacos port {0} leaves no room for gRPC 1000 above it; choose a lower one, or set `--grpc-port`")]
    NoRoomForGrpc(u16),
}

pub(crate) struct Listeners {
    pub(crate) nacos_http: Option<Listener>,
    pub(crate) nacos_grpc: Option<Listener>,
    pub(crate) nsq: NsqListeners,
    pub(crate) dns: Option<DnsListeners>,
}

impl Listeners {
    pub(crate) fn bind(address: IpAddr, ports: &PortSettings) -> Result<Self, PortError> {
        let (nacos_http, nacos_grpc) = bind_nacos(address, ports)?;
        let nsq = NsqListeners {
            lookup_tcp: bind("NSQ lookup TCP", "lookup-tcp-port", address, ports.lookup_tcp_port)?,
            lookup_http: bind("NSQ lookup HTTP", "lookup-http-port", address, ports.lookup_http_port)?,
            admin: bind("admin HTTP", "admin-port", address, ports.admin_port)?,
        };
        Ok(Self { nacos_http, nacos_grpc, nsq, dns: DnsListeners::bind(address, ports.dns_port)? })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Listener> {
        let dns = self.dns.as_ref().map(|dns| &dns.tcp);
        [&self.nacos_http, &self.nacos_grpc].into_iter().flatten().chain(self.nsq.iter()).chain(dns)
    }

    /// As under `rollcall nsqlookupd`.
    pub(crate) fn is_lookup_alone(&self) -> bool {
        self.nsq.lookup_tcp.is_some()
            && [&self.nacos_http, &self.nacos_grpc, &self.nsq.admin].iter().all(|port| port.is_none())
    }

    pub(crate) fn put_behind(&mut self, reception: &Arc<Reception>) {
        let Self { nacos_http, nacos_grpc, nsq: NsqListeners { lookup_tcp, lookup_http, admin }, dns } = self;
        dns.iter_mut().for_each(|dns| dns.tcp.put_behind(reception, Speaks::Other));
        for (listener, speaks) in [
            (nacos_http, Speaks::Http(TlsPort::Nacos)),
            (nacos_grpc, Speaks::Grpc),
            (lookup_tcp, Speaks::Other),
            (lookup_http, Speaks::Http(TlsPort::LookupHttp)),
            (admin, Speaks::Http(TlsPort::Admin)),
        ] {
            listener.iter_mut().for_each(|listener| listener.put_behind(reception, speaks));
        }
    }
}

pub(crate) fn bind(
    purpose: &'static str,
    flag: &'static str,
    address: IpAddr,
    port: Port,
) -> Result<Option<Listener>, PortError> {
    let address = match port {
        Port::Off => return Ok(None),
        Port::Number(port) => SocketAddr::new(address, port),
        Port::At(address) => address,
    };
    Listener::bind(purpose, address).map(Some).map_err(|cause| PortError::Bind { cause, flag })
}

/// Asked for any free port, this looks for a free pair.
fn bind_nacos(address: IpAddr, ports: &PortSettings) -> Result<(Option<Listener>, Option<Listener>), PortError> {
    let mut attempts = if (ports.nacos_port, ports.grpc_port) == (Port::Number(0), None) { 100 } else { 1 };
    loop {
        let http = bind(NACOS_HTTP, "nacos-port", address, ports.nacos_port)?;
        let grpc_port = match (ports.grpc_port, http.as_ref().map(|http| http.address().port())) {
            (Some(port), _) => Ok(port),
            (None, Some(http)) => {
                http.checked_add(GRPC_PORT_OFFSET).map(Port::Number).ok_or(PortError::NoRoomForGrpc(http))
            }
            (None, None) => Ok(Port::Off),
        };
        let address = http.as_ref().map_or(address, |http| http.address().ip());
        let grpc = grpc_port.and_then(|port| bind(NACOS_GRPC, "grpc-port", address, port));
        attempts -= 1;
        if grpc.is_ok() || attempts == 0 {
            return Ok((http, grpc?));
        }
    }
}
