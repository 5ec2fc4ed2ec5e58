use std::net::SocketAddr;

use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

/// A TCP relay that can stop passing bytes without closing either socket. Dropping it closes them.
pub(crate) struct Relay {
    pub(crate) address: SocketAddr,
    flowing: watch::Sender<bool>,
    _task: JoinSet<()>,
}

impl Relay {
    pub(crate) async fn to(target: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, (flowing, state), mut task) =
            (listener.local_addr().unwrap(), watch::channel(true), JoinSet::new());
        task.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((near, _)) = listener.accept().await {
                connections.spawn(pass(near, target, state.clone()));
            }
        });
        Self { address, flowing, _task: task }
    }

    pub(crate) fn set_flowing(&self, flowing: bool) {
        self.flowing.send_replace(flowing);
    }
}

async fn pass(mut near: TcpStream, target: SocketAddr, mut flowing: watch::Receiver<bool>) {
    let Ok(mut far) = TcpStream::connect(target).await else { return };
    let _ = (near.set_nodelay(true), far.set_nodelay(true));
    let mut copying = std::pin::pin!(copy_bidirectional(&mut near, &mut far));
    while flowing.wait_for(|&flowing| flowing).await.is_ok() {
        tokio::select! {
            biased;
            _ = flowing.changed() => {}
            _ = &mut copying => return,
        }
    }
}
