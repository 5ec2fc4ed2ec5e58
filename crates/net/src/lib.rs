//! What the protocol fronts share below their protocols: listeners, TLS, HTTP/1 serving, route tables and
//! parameters.

mod authority;
mod body;
mod browser;
mod client_tls;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod headcount;
mod http1;
mod listener;
mod network;
mod params;
mod proxy;
mod reception;
mod routes;
mod self_wake;
mod stream;
mod tasks;
#[cfg(test)]
mod tests;
mod tls;

pub use authority::Authority;
pub use body::{Body, Response, event_stream, json, respond, text};
pub use browser::BrowserGuard;
pub use client_tls::{Trust, client_config};
pub use http1::{BodyError, Handler, Request, serve_http};
pub use listener::{BindError, Connection, Listener};
pub use network::Network;
pub use params::{Params, ParamsError};
pub use reception::{Reception, ReceptionSettings, Speaks};
pub use routes::{Found, NoRoute, Routes};
pub use self_wake::SelfWakes;
pub use stream::Stream;
pub use tasks::Tasks;
pub use tls::{TlsError, TlsPort, TlsSettings, certificates, crypto_provider, private_key};
