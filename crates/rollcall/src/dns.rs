//! The DNS port, which takes the same number for UDP and TCP.

use std::net::{IpAddr, UdpSocket};
use std::sync::Arc;

use rollcall_access::Gate;
use rollcall_dns::Dns;
use rollcall_net::{BindError, Listener, Tasks};

use crate::ports::{self, Port, PortError};
use crate::serve::Parts;
use crate::settings::Settings;

const PURPOSE: &str = "DNS";
const FLAG: &str = "dns-port";

pub(crate) struct DnsListeners {
    udp: tokio::net::UdpSocket,
    pub(crate) tcp: Listener,
}

impl DnsListeners {
    /// Asked for any free port, this looks for one that is free for both.
    pub(crate) fn bind(address: IpAddr, port: Port) -> Result<Option<Self>, PortError> {
        let is_any = port == Port::Number(0) || matches!(port, Port::At(at) if at.port() == 0);
        let mut attempts = if is_any { 100 } else { 1 };
        loop {
            let Some(tcp) = ports::bind(PURPOSE, FLAG, address, port)? else { return Ok(None) };
            let address = tcp.address();
            let udp = UdpSocket::bind(address).and_then(|udp| udp.set_nonblocking(true).and_then(|()| udp.try_into()));
            attempts -= 1;
            match udp {
                Ok(udp) => return Ok(Some(Self { udp, tcp })),
                Err(_) if attempts > 0 => {}
                Err(cause) => {
                    return Err(PortError::Bind { cause: BindError { purpose: PURPOSE, address, cause }, flag: FLAG });
                }
            }
        }
    }

    pub(crate) fn serve(self, settings: &Settings, parts: &Parts, gate: &Arc<Gate>, fronts: &Tasks) {
        let dns =
            Dns::new(settings.dns.clone(), Arc::clone(gate), Arc::clone(&parts.naming), Arc::clone(&parts.topics));
        dns.serve(self.udp, self.tcp, fronts);
    }
}
