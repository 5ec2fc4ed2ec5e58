use std::io;

use futures_util::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite};

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

/// Gives a stream once its other end has proved to be a node.
pub type Handshake = BoxFuture<'static, io::Result<Box<dyn Stream>>>;

/// Where connections between nodes come from: [`TlsWire`](crate::TlsWire), or a simulation.
pub trait Wire: Send + Sync + 'static {
    /// `address` is `host:port`.
    fn dial<'a>(&'a self, address: &'a str) -> BoxFuture<'a, io::Result<Box<dyn Stream>>>;

    fn accept(&self) -> BoxFuture<'_, io::Result<Handshake>>;
}
