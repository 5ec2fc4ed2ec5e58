use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rollcall_net::Connection;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UdpSocket;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::Dns;

/// A question has at most 271 bytes; the rest is room for EDNS options.
const MAX_REQUEST_BYTES: usize = 4096;
/// Further datagrams wait in the kernel, which drops them when it is full.
const MAX_DATAGRAMS_AT_ONCE: usize = 1024;
/// For a request to arrive and its reply to leave.
const TCP_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Transport {
    Udp,
    Tcp,
}

/// Each datagram is answered by a task that ends with the reply, since a host name may have to be resolved.
pub(crate) async fn serve_udp(dns: Arc<Dns>, socket: UdpSocket) {
    let (socket, turns) = (Arc::new(socket), Arc::new(Semaphore::new(MAX_DATAGRAMS_AT_ONCE)));
    let mut buffer = vec![0; MAX_REQUEST_BYTES];
    while let Ok(turn) = Arc::clone(&turns).acquire_owned().await {
        // An error here is about an earlier reply that could not be delivered.
        let Ok((length, peer)) = socket.recv_from(&mut buffer).await else { continue };
        let (dns, socket, request) = (Arc::clone(&dns), Arc::clone(&socket), buffer[..length].to_vec());
        tokio::spawn(async move {
            let caller = SocketAddr::new(peer.ip().to_canonical(), peer.port());
            if let Some(reply) = dns.reply_to(&request, caller, Transport::Udp).await {
                socket.send_to(&reply, peer).await.ok();
            }
            drop(turn);
        });
    }
}

/// Ends when the caller hangs up, idles or sends what is no request, or the server stops.
pub(crate) async fn converse(dns: Arc<Dns>, mut connection: Connection, stopping: impl Future<Output = ()>) {
    tokio::select! {
        () = async { while let Ok(Ok(())) = timeout(TCP_TIMEOUT, exchange(&dns, &mut connection)).await {} } => {}
        () = stopping => {}
    }
}

async fn exchange(dns: &Dns, Connection { stream, peer }: &mut Connection) -> io::Result<()> {
    let length = usize::from(stream.read_u16().await?);
    if length > MAX_REQUEST_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut request = vec![0; length];
    stream.read_exact(&mut request).await?;
    let reply = dns.reply_to(&request, *peer, Transport::Tcp).await.ok_or(io::ErrorKind::InvalidData)?;
    stream.write_all(&[&(reply.len() as u16).to_be_bytes(), &reply[..]].concat()).await
}
