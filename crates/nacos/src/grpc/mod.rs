//! Nacos's gRPC protocol: two methods and one envelope around JSON, served straight on HTTP/2.
//!
//! One task serves a connection. It answers each call where it arrives and writes the pushes, so no request changes
//! threads, and a view that many clients get is encoded once.

mod backlog;
mod call;
mod connection;
mod cork;
pub(crate) mod envelope;
mod framing;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
pub(crate) mod fuzzy;
mod handshake;
pub(crate) mod operation;
mod push_stream;
pub(crate) mod session;
pub(crate) mod target;

pub(crate) use connection::converse;
