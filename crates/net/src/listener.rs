use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::Tasks;

/// Room for a whole fleet that reconnects at once. The kernel lowers it to `net.core.somaxconn`.
const BACKLOG: u32 = 16_384;
const PAUSE_AFTER_ACCEPT_ERROR: Duration = Duration::from_millis(100);

/// The byte stream of an accepted connection.
pub type Stream = TcpStream;

#[derive(Debug)]
pub struct Connection {
    pub stream: Stream,
    /// An IPv4 caller of a dual-stack listener is given in its IPv4 form.
    pub peer: SocketAddr,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address} for {purpose}: {cause}")]
pub struct BindError {
    pub purpose: &'static str,
    pub address: SocketAddr,
    pub cause: io::Error,
}

/// A bound TCP port. Callers queue in the kernel until [`Listener::serve`] is called.
#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    purpose: &'static str,
}

impl Listener {
    pub fn bind(purpose: &'static str, address: SocketAddr) -> Result<Self, BindError> {
        let listen = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            let socket = socket.listen(BACKLOG)?;
            Ok(Self { address: socket.local_addr()?, socket, purpose })
        };
        listen().map_err(|cause| BindError { purpose, address, cause })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn purpose(&self) -> &'static str {
        self.purpose
    }

    /// Runs `converse` in a task of its own for each connection. Accepting ends when `tasks` stop; a conversation
    /// must watch for that itself.
    pub fn serve<C, F>(self, tasks: &Tasks, converse: C)
    where
        C: Fn(Connection) -> F + Send + Sync + 'static,
        F: Future<Output = ()> + Send + 'static,
    {
        let conversations = tasks.clone();
        tasks.spawn_until_stopped(async move {
            loop {
                match self.accept().await {
                    Ok(connection) => conversations.spawn(converse(connection)),
                    Err(error) => {
                        tracing::warn!(%error, port = self.purpose, "cannot accept a connection");
                        tokio::time::sleep(PAUSE_AFTER_ACCEPT_ERROR).await;
                    }
                }
            }
        });
    }

    async fn accept(&self) -> io::Result<Connection> {
        let (stream, peer) = self.socket.accept().await?;
        // This fails only for a connection that is already gone, which its first read reports.
        stream.set_nodelay(true).ok();
        Ok(Connection { stream, peer: SocketAddr::new(peer.ip().to_canonical(), peer.port()) })
    }
}
