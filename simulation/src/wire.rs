use std::io;

use futures_util::future::BoxFuture;
use rollcall_peer::{Handshake, Stream, Wire};
use tokio::sync::{Mutex, mpsc};
use turmoil::net::{TcpListener, TcpStream};

/// turmoil's TCP, in the clear.
pub(crate) struct SimulatedWire(Mutex<mpsc::UnboundedReceiver<TcpStream>>);

impl SimulatedWire {
    /// A task holds the port, so that it is freed when the process ends, which the node is not.
    pub(crate) async fn listen(port: u16) -> io::Result<Self> {
        let (listener, (sender, accepted)) = (TcpListener::bind(("0.0.0.0", port)).await?, mpsc::unbounded_channel());
        tokio::task::spawn_local(async move {
            while let Ok((stream, _)) = listener.accept().await {
                sender.send(stream).ok();
            }
        });
        Ok(Self(Mutex::new(accepted)))
    }
}

impl Wire for SimulatedWire {
    fn dial<'a>(&'a self, address: &'a str) -> BoxFuture<'a, io::Result<Box<dyn Stream>>> {
        Box::pin(async move { Ok(Box::new(TcpStream::connect(address).await?) as _) })
    }

    fn accept(&self) -> BoxFuture<'_, io::Result<Handshake>> {
        Box::pin(async {
            let stream: Box<dyn Stream> =
                Box::new(self.0.lock().await.recv().await.ok_or(io::ErrorKind::NotConnected)?);
            Ok(Box::pin(std::future::ready(Ok(stream))) as Handshake)
        })
    }
}
