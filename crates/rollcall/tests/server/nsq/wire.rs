use std::net::SocketAddr;

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::LOOKUP_TCP;
use crate::support::{PATIENCE, Server};

/// The nsqd end of a lookup connection. Dropping it closes the socket.
pub(crate) struct Wire(pub(super) TcpStream);

pub(crate) fn identify(body: &str) -> Vec<u8> {
    [b"IDENTIFY\n", &(body.len() as u32).to_be_bytes()[..], body.as_bytes()].concat()
}

pub(crate) fn identity(hostname: &str, port: u16) -> String {
    json!({"hostname": hostname, "broadcast_address": "127.0.0.1", "tcp_port": port, "http_port": port, "version": "1.3.0"})
        .to_string()
}

impl Wire {
    pub(crate) async fn open(address: SocketAddr) -> Self {
        let mut wire = Self(TcpStream::connect(address).await.unwrap());
        wire.0.set_nodelay(true).unwrap();
        wire.send(b"  V1").await;
        wire
    }

    /// Both advertised ports are `port`. Each registration is `topic` or `topic channel`.
    pub(crate) async fn nsqd(server: &Server, hostname: &str, port: u16, registrations: &[&str]) -> Self {
        Self::nsqd_through(server.address(LOOKUP_TCP), hostname, port, registrations).await
    }

    pub(crate) async fn nsqd_through(address: SocketAddr, hostname: &str, port: u16, registrations: &[&str]) -> Self {
        let mut wire = Self::open(address).await;
        assert!(wire.ask(&identify(&identity(hostname, port))).await.unwrap().starts_with('{'));
        for names in registrations {
            wire.must(&format!("REGISTER {names}")).await;
        }
        wire
    }

    pub(crate) async fn send(&mut self, bytes: &[u8]) {
        // A refusal shows in the next read.
        let _ = self.0.write_all(bytes).await;
    }

    /// `None` once the server has closed the connection.
    pub(crate) async fn reply(&mut self) -> Option<String> {
        let frame = async {
            let mut text = vec![0; self.0.read_u32().await.ok()? as usize];
            self.0.read_exact(&mut text).await.ok()?;
            String::from_utf8(text).ok()
        };
        timeout(PATIENCE, frame).await.expect("neither a reply nor a close")
    }

    pub(crate) async fn ask(&mut self, bytes: &[u8]) -> Option<String> {
        self.send(bytes).await;
        self.reply().await
    }

    pub(crate) async fn must(&mut self, line: &str) {
        assert_eq!(self.ask(format!("{line}\n").as_bytes()).await.as_deref(), Some("OK"), "{line}");
    }
}
