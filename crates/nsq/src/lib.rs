//! The NSQ front. It stands in for nsqlookupd ([`lookup`]) and for nsqadmin's API ([`admin`]); nsqd remains the broker.

pub mod admin;
mod go_json;
pub mod lookup;
mod reply;
mod routing;
mod upstream;

use bytes::Bytes;
use serde_json::json;

pub use crate::routing::RouteError;
pub use crate::upstream::{
    Address, CallError, Endpoint, InvalidAddress, InvalidEndpoint, Timeouts, TlsError, TlsSettings,
};

/// The NSQ release whose behaviour is followed, and ours as build metadata. Tools compare it as a semantic version.
pub const NSQ_VERSION: &str = concat!("1.3.0+rollcall.", env!("CARGO_PKG_VERSION"));

/// How others reach this server's lookup ports.
#[derive(Clone, Debug)]
pub struct Advertised {
    pub hostname: String,
    pub broadcast_address: String,
    /// Zero for a port that is off.
    pub tcp_port: u16,
    pub http_port: u16,
}

impl Advertised {
    /// The reply to IDENTIFY. An nsqd asks a server for a new topic's channels only if it was given an address.
    fn introduction(&self) -> Bytes {
        let Self { hostname, broadcast_address, tcp_port, http_port } = self;
        let reply = json!({
            "broadcast_address": if *http_port == 0 { "" } else { broadcast_address },
            "hostname": hostname,
            "http_port": http_port,
            "tcp_port": tcp_port,
            "version": NSQ_VERSION,
        });
        reply.to_string().into()
    }
}
