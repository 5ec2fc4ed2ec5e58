//! The answering end of calls.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use crate::{Channel, PeerError, Peers, Refusal, Request, SILENCE, decode};

/// The first byte of every request. It covers the frames, the header and the card.
pub(crate) const PROTOCOL: u8 = 1;
pub(crate) const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
/// Bounds what callers who have proved nothing can hold.
const MAX_HANDSHAKES: usize = 256;
const PAUSE_AFTER_ACCEPT_ERROR: Duration = Duration::from_millis(100);

#[derive(Serialize, Deserialize)]
pub(crate) struct Header<'a> {
    pub(crate) name: &'a str,
    /// `None` in a greeting, which is for whoever is there.
    pub(crate) to: Option<u64>,
    pub(crate) cluster: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Caller {
    /// This node's own, unless one of the two is blank.
    pub cluster: Option<u64>,
}

/// Gives the channel back if it is fit for another call.
type Conversation = BoxFuture<'static, Result<Channel, PeerError>>;
pub(crate) type Handler = Arc<dyn Fn(Caller, &[u8], Channel) -> Result<Conversation, PeerError> + Send + Sync>;

impl Peers {
    /// Has `handle` reply to each request of its type.
    pub fn handle<R, F>(&self, handle: impl Fn(Caller, R) -> F + Send + Sync + 'static)
    where
        R: Request,
        F: Future<Output = Result<R::Reply, Refusal>> + Send + 'static,
    {
        self.converse(R::NAME, move |caller, request, mut channel| {
            let reply = handle(caller, request);
            async move {
                match reply.await {
                    Ok(reply) => channel.send(&reply).await?,
                    Err(refusal) => channel.refuse(refusal).await?,
                }
                Ok(channel)
            }
        });
    }

    /// Has `converse` take over the connection for each call of that name. See [`Peers::stream`].
    pub fn converse<R, F>(&self, name: &str, converse: impl Fn(Caller, R, Channel) -> F + Send + Sync + 'static)
    where
        R: DeserializeOwned,
        F: Future<Output = Result<Channel, PeerError>> + Send + 'static,
    {
        let handler: Handler =
            Arc::new(move |caller, body, channel| Ok(Box::pin(converse(caller, decode(body)?, channel))));
        self.handlers.write().insert(name.into(), handler);
    }

    /// Each connection gets a task, which ends with it.
    pub(crate) async fn accept(self: Arc<Self>) {
        let turns = Arc::new(Semaphore::new(MAX_HANDSHAKES));
        while let Ok(turn) = Arc::clone(&turns).acquire_owned().await {
            let handshake = match self.wire.accept().await {
                Ok(handshake) => handshake,
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection from a node");
                    sleep(PAUSE_AFTER_ACCEPT_ERROR).await;
                    continue;
                }
            };
            let peers = Arc::clone(&self);
            self.spawn(async move {
                let proved = timeout(SILENCE, handshake).await;
                drop(turn);
                if let Ok(Ok(stream)) = proved
                    && let Err(error) = peers.serve(Channel::new(stream)).await
                {
                    tracing::debug!(%error, "a connection from a node ended");
                }
            });
        }
    }

    async fn serve(&self, mut channel: Channel) -> Result<(), PeerError> {
        loop {
            let request = channel.read(IDLE_TIMEOUT).await?;
            let Some((&PROTOCOL, request)) = request.split_first() else {
                return channel.refuse(Refusal::Protocol { oldest: PROTOCOL, newest: PROTOCOL }).await;
            };
            let (header, body) = postcard::take_from_bytes::<Header<'_>>(request)?;
            match self.handler_for(&header) {
                Ok(handler) => channel = handler(Caller { cluster: header.cluster }, body, channel)?.await?,
                Err(refusal) => channel.refuse(refusal).await?,
            }
        }
    }

    fn handler_for(&self, header: &Header<'_>) -> Result<Handler, Refusal> {
        let (id, cluster) = self.view(|view| (view.own.id, view.own.cluster));
        match (header.to, header.cluster, cluster) {
            (Some(to), ..) if to != id => Err(Refusal::OtherNode),
            (Some(_), Some(theirs), Some(own)) if theirs != own => Err(Refusal::OtherCluster),
            _ => self.handlers.read().get(header.name).cloned().ok_or(Refusal::UnknownRequest),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;
    use std::io;
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::SeqCst;

    use super::*;
    use crate::{Handshake, Network, Stream, Wire};

    /// Always has another caller, who never proves anything. It counts those that were taken.
    struct Crowd(Arc<AtomicUsize>);

    impl Wire for Crowd {
        fn dial<'a>(&'a self, _: &'a str) -> BoxFuture<'a, io::Result<Box<dyn Stream>>> {
            Box::pin(pending())
        }

        fn accept(&self) -> BoxFuture<'_, io::Result<Handshake>> {
            self.0.fetch_add(1, SeqCst);
            Box::pin(async { Ok(Box::pin(pending()) as Handshake) })
        }
    }

    #[tokio::test(start_paused = true)]
    async fn callers_wait_until_the_handshakes_before_them_have_timed_out() {
        let taken = Arc::new(AtomicUsize::new(0));
        let wire = Box::new(Crowd(Arc::clone(&taken)));
        Peers::new(Network { wire, address: String::new(), seeds: Vec::new(), level: 1 }, 1).open();
        sleep(SILENCE - Duration::from_millis(10)).await;
        assert_eq!(taken.load(SeqCst), MAX_HANDSHAKES);
        sleep(Duration::from_millis(20)).await;
        assert_eq!(taken.load(SeqCst), 2 * MAX_HANDSHAKES);
    }
}
