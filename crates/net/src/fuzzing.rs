//! The private parsers, for the fuzz targets.

use std::io;
use std::net::SocketAddr;

pub async fn read_proxy_header(stream: &mut &[u8]) -> io::Result<Option<SocketAddr>> {
    crate::proxy::read_source(stream).await
}
