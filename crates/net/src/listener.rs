use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use crate::headcount::Full;
use crate::{BrowserGuard, Reception, Speaks, Stream, Tasks};

/// Room for a whole fleet that reconnects at once. The kernel lowers it to `net.core.somaxconn`.
const BACKLOG: u32 = 16_384;
const PAUSE_AFTER_ACCEPT_ERROR: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub struct Connection {
    pub stream: Stream,
    /// The socket's address, or the one that a named proxy gives. An IPv4 caller of a dual-stack listener is given in its IPv4 form.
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
    reception: Arc<Reception>,
    speaks: Speaks,
}

impl Listener {
    pub fn bind(purpose: &'static str, address: SocketAddr) -> Result<Self, BindError> {
        let listen = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            let socket = socket.listen(BACKLOG)?;
            Ok(Self {
                address: socket.local_addr()?,
                socket,
                purpose,
                reception: Arc::default(),
                speaks: Speaks::Other,
            })
        };
        listen().map_err(|cause| BindError { purpose, address, cause })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn purpose(&self) -> &'static str {
        self.purpose
    }

    /// Puts the server's connection limits, the PROXY protocol, TLS and the browser guards in front of this port.
    pub fn put_behind(&mut self, reception: &Arc<Reception>, speaks: Speaks) {
        (self.reception, self.speaks) = (Arc::clone(reception), speaks);
    }

    /// `plaintext`, `TLS` or `TLS or plaintext`.
    pub fn transport(&self) -> &'static str {
        self.reception.transport(self.speaks)
    }

    pub(crate) fn browser_guard(&self) -> BrowserGuard {
        self.reception.browsers.clone()
    }

    /// Runs `converse` in a task of its own for each connection. Accepting ends when `tasks` stop; a conversation
    /// must watch for that itself.
    pub fn serve<C, F>(self, tasks: &Tasks, converse: C)
    where
        C: Fn(Connection) -> F + Send + Sync + 'static,
        F: Future<Output = ()> + Send + 'static,
    {
        let (conversations, converse) = (tasks.clone(), Arc::new(converse));
        tasks.spawn_until_stopped(async move {
            let mut spare = None;
            loop {
                let (socket, peer) = self.accept(&mut spare).await;
                let Some((socket, mut place)) = self.reception.find_place(socket, self.speaks) else { continue };
                let (converse, speaks, stopping) = (Arc::clone(&converse), self.speaks, conversations.stopping());
                conversations.spawn(async move {
                    // Boxed, so that an open connection does not keep the room that its handshake took.
                    let Some(connection) = Box::pin(place.greet(socket, peer, speaks, stopping)).await else { return };
                    converse(connection).await;
                });
            }
        });
    }

    /// `spare` holds a descriptor. When no other is left, it makes room to take a caller off the queue and say so;
    /// otherwise callers would hang there.
    async fn accept(&self, spare: &mut Option<TcpSocket>) -> (TcpStream, SocketAddr) {
        loop {
            *spare = spare.take().or_else(|| TcpSocket::new_v4().ok());
            let error = match self.socket.accept().await {
                Ok(accepted) => return accepted,
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => continue,
                Err(error) => error,
            };
            *spare = None;
            match self.socket.accept().now_or_never() {
                Some(Ok((socket, _))) => self.reception.turn_away(socket, self.speaks, &Full::Descriptors(error)),
                Some(Err(error)) => {
                    self.reception.report(&Full::Descriptors(error));
                    tokio::time::sleep(PAUSE_AFTER_ACCEPT_ERROR).await;
                }
                None => {}
            }
        }
    }
}
