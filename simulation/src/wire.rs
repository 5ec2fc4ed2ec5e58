use std::io;

use futures_util::future::BoxFuture;
use rollcall_peer::{Handshake, Stream, Wire};
use turmoil::net::{TcpListener, TcpStream};

/// turmoil's TCP, in the clear.
pub(crate) struct SimulatedWire(pub(crate) TcpListener);

impl Wire for SimulatedWire {
    fn dial<'a>(&'a self, address: &'a str) -> BoxFuture<'a, io::Result<Box<dyn Stream>>> {
        Box::pin(async move { Ok(Box::new(TcpStream::connect(address).await?) as _) })
    }

    fn accept(&self) -> BoxFuture<'_, io::Result<Handshake>> {
        Box::pin(async {
            let stream: Box<dyn Stream> = Box::new(self.0.accept().await?.0);
            Ok(Box::pin(std::future::ready(Ok(stream))) as Handshake)
        })
    }
}
