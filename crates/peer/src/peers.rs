use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::channel::frame;
use crate::server::{Handler, Header, IDLE_TIMEOUT, PROTOCOL};
use crate::{Card, Channel, PeerError, Refusal, SILENCE, View, Wire};

const MAX_IDLE_CHANNELS: usize = 8;

/// A message that opens a call. Its shape is part of the protocol: a new shape takes a new name.
pub trait Request: Serialize + DeserializeOwned + Send + Sync + 'static {
    const NAME: &'static str;
    type Reply: Serialize + DeserializeOwned + Send + Sync;
}

/// A node's way to the others.
pub struct Network {
    pub wire: Box<dyn Wire>,
    /// What the node gives out as its own, until it finds itself at one of the seeds.
    pub address: String,
    pub seeds: Vec<String>,
    /// See [`Card::level`].
    pub level: u16,
}

pub struct Peers {
    pub(crate) wire: Box<dyn Wire>,
    /// See [`Network::address`].
    pub(crate) given_address: String,
    pub(crate) view: watch::Sender<View>,
    /// Makes the greeters go at once.
    pub(crate) nudge: watch::Sender<()>,
    /// The addresses that have a greeter, and until when each is wanted even if no list has it.
    pub(crate) greeted: Mutex<BTreeMap<String, Instant>>,
    pub(crate) handlers: RwLock<BTreeMap<String, Handler>>,
    /// By the run of the node at the other end, with the time of their last use.
    pub(crate) idle: Mutex<BTreeMap<u64, Vec<(Channel, Instant)>>>,
    closed: CancellationToken,
}

impl Peers {
    /// Nothing is sent or answered until [`Peers::open`].
    pub fn new(Network { wire, address, seeds, level }: Network, id: u64) -> Arc<Self> {
        let own = Card { id, run: fastrand::u64(1..), address: address.clone(), level, ..Card::default() };
        let view = watch::Sender::new(View { own, seeds, addresses: BTreeMap::new(), levels: BTreeMap::new() });
        let (nudge, greeted, handlers, idle, closed) = Default::default();
        Arc::new(Self { wire, given_address: address, view, nudge, greeted, handlers, idle, closed })
    }

    /// Starts answering and greeting, until [`Peers::close`].
    pub fn open(self: &Arc<Self>) {
        self.answer_greetings();
        self.spawn(Arc::clone(self).accept());
        self.spawn(Arc::clone(self).greet_the_listed());
    }

    pub fn close(&self) {
        self.closed.cancel();
        // Handlers hold their owners, which hold this.
        self.handlers.write().clear();
        self.idle.lock().clear();
    }

    /// Runs a task that is dropped at [`Peers::close`].
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.closed.child_token().run_until_cancelled_owned(task));
    }

    /// `look` must not call back into this.
    pub fn view<R>(&self, look: impl FnOnce(&View) -> R) -> R {
        look(&self.view.borrow())
    }

    pub fn watch(&self) -> watch::Receiver<View> {
        self.view.subscribe()
    }

    pub async fn until(&self, holds: impl FnMut(&View) -> bool) {
        // The sender is ours, so the wait cannot fail.
        let _ = self.watch().wait_for(holds).await;
    }

    pub fn edit_card(&self, edit: impl FnOnce(&mut Card)) {
        let changed = self.view.send_if_modified(|view| {
            let before = view.own.clone();
            edit(&mut view.own);
            view.own != before
        });
        if changed {
            self.nudge.send_replace(());
        }
    }

    /// `patience` is for the reply to begin.
    pub async fn call<R: Request>(&self, node: u64, request: &R, patience: Duration) -> Result<R::Reply, PeerError> {
        let (run, mut channel) = Box::pin(self.begin(node, R::NAME, request)).await?;
        let reply = channel.receive(patience).await;
        let mut idle = self.idle.lock();
        let spare = idle.entry(run).or_default();
        match &reply {
            Err(PeerError::Silent | PeerError::Broken(_) | PeerError::Refused(Refusal::OtherNode)) => spare.clear(),
            _ if spare.len() < MAX_IDLE_CHANNELS => spare.push((channel, Instant::now())),
            _ => {}
        }
        reply
    }

    /// Opens a call that goes on for more than one reply. See [`Peers::converse`].
    pub async fn stream(&self, node: u64, name: &str, request: &impl Serialize) -> Result<Channel, PeerError> {
        Ok(self.begin(node, name, request).await?.1)
    }

    async fn begin(&self, node: u64, name: &str, request: &impl Serialize) -> Result<(u64, Channel), PeerError> {
        let found = self.view(|view| view.fellow(node).map(|(address, card)| (address.to_owned(), card.run)));
        let (address, run) = found.ok_or_else(|| PeerError::Unreachable("it is out of contact".into()))?;
        let mut channel = match self.take_idle(run) {
            Some(channel) => channel,
            None => self.dial(&address).await?,
        };
        self.request(&mut channel, Some(node), name, request).await?;
        Ok((run, channel))
    }

    pub(crate) async fn request(
        &self,
        channel: &mut Channel,
        to: Option<u64>,
        name: &str,
        request: &impl Serialize,
    ) -> Result<(), PeerError> {
        let header = Header { name, to, cluster: self.view(|view| view.own.cluster) };
        channel.write(&frame(&(PROTOCOL, header, request))?).await
    }

    fn take_idle(&self, run: u64) -> Option<Channel> {
        let mut idle = self.idle.lock();
        let spare = idle.get_mut(&run)?;
        let recent = std::iter::from_fn(|| spare.pop()).filter(|(_, used)| used.elapsed() < IDLE_TIMEOUT / 2);
        recent.map(|(channel, _)| channel).find_map(|mut channel| channel.is_idle().then_some(channel))
    }

    pub(crate) async fn dial(&self, address: &str) -> Result<Channel, PeerError> {
        match timeout(SILENCE, self.wire.dial(address)).await {
            Ok(Ok(stream)) => Ok(Channel::new(stream)),
            Ok(Err(error)) => Err(PeerError::Unreachable(error.to_string())),
            Err(_) => Err(PeerError::Unreachable(PeerError::Silent.to_string())),
        }
    }
}
