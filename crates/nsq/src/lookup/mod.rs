//! nsqlookupd's two ports: nsqd registers over TCP, and consumers ask over HTTP.

mod codec;
mod documents;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod http;
mod tcp;

pub use self::http::LookupApi;
pub use self::tcp::serve_tcp;
