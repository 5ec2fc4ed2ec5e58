//! The PROXY protocol, versions 1 and 2.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;

use ppp::{HeaderResult, v1, v2};
use tokio::io::{AsyncRead, AsyncReadExt};

/// Of the shortest header, `PROXY UNKNOWN\r\n`.
const SHORTEST_BYTES: usize = 15;
const V1_LONGEST_BYTES: usize = 107;

/// Takes the header off the stream, and not a byte more. `None` is a proxy that calls for itself, as in a health check.
pub(crate) async fn read_source(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Option<SocketAddr>> {
    let mut header = vec![0; SHORTEST_BYTES];
    stream.read_exact(&mut header).await?;
    if header.starts_with(v2::PROTOCOL_PREFIX) {
        header.push(stream.read_u8().await?);
        let (fixed, rest) = (header.len(), u16::from_be_bytes([header[14], header[15]]));
        header.resize(fixed + usize::from(rest), 0);
        stream.read_exact(&mut header[fixed..]).await?;
    }
    while header.starts_with(b"PROXY ") && !header.ends_with(b"\r\n") && header.len() < V1_LONGEST_BYTES {
        header.push(stream.read_u8().await?);
    }
    let (v4, v6) = match HeaderResult::parse(&header) {
        HeaderResult::V1(Ok(header)) => match header.addresses {
            v1::Addresses::Tcp4(v4) => (Some(v4), None),
            v1::Addresses::Tcp6(v6) => (None, Some(v6)),
            v1::Addresses::Unknown => (None, None),
        },
        HeaderResult::V2(Ok(header)) => match (header.command, header.addresses) {
            (v2::Command::Proxy, v2::Addresses::IPv4(v4)) => (Some(v4), None),
            (v2::Command::Proxy, v2::Addresses::IPv6(v6)) => (None, Some(v6)),
            _ => (None, None),
        },
        _ => {
            return Err(io::Error::new(
                ErrorKind::InvalidData,
                "a proxy named by --proxy-protocol-from sent no PROXY header",
            ));
        }
    };
    let v4 = v4.map(|v4| (v4.source_address, v4.source_port).into());
    Ok(v4.or(v6.map(|v6| (v6.source_address, v6.source_port).into())))
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn read(header: &[u8]) -> Option<Option<String>> {
        let sent = [header, b"GET / HTTP/1.1\r\n\r\n"].concat();
        let mut rest = &sent[..];
        let source = read_source(&mut rest).await.ok()?;
        assert!(rest.starts_with(b"GET"));
        Some(source.map(|source| source.to_string()))
    }

    #[tokio::test]
    async fn both_versions_give_the_source_and_leave_the_rest() {
        let from = |source: &str| Some(Some(source.to_owned()));
        assert_eq!(read(b"PROXY TCP4 10.0.0.7 10.0.0.1 5000 8848\r\n").await, from("10.0.0.7:5000"));
        assert_eq!(read(b"PROXY TCP6 fd00::7 fd00::1 5000 8848\r\n").await, from("[fd00::7]:5000"));
        assert_eq!(read(b"PROXY UNKNOWN\r\n").await, Some(None));
        let v2 =
            |command| [v2::PROTOCOL_PREFIX, &[command, 0x11, 0, 12, 10, 0, 0, 7, 10, 0, 0, 1, 0, 80, 0, 81]].concat();
        assert_eq!(read(&v2(0x21)).await, from("10.0.0.7:80"));
        assert_eq!(read(&v2(0x20)).await, Some(None));
        assert_eq!(read(b"").await, None);
    }

    #[tokio::test]
    async fn a_text_header_is_limited() {
        let of_length = |bytes: usize| format!("{:x<1$}\r\n", "PROXY UNKNOWN ", bytes - 2);
        assert_eq!(read(of_length(V1_LONGEST_BYTES).as_bytes()).await, Some(None));
        assert_eq!(read(of_length(V1_LONGEST_BYTES + 1).as_bytes()).await, None);
    }
}
