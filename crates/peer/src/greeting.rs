//! Keeps the view current: one task for each address, which swaps cards with whoever is there.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use crate::{Card, Channel, PULSE, PeerError, Peers, Presence, Request, SILENCE, View};

/// How long an address that is on no list is greeted after it was last heard of.
const HEARSAY_LASTS: Duration = Duration::from_secs(30);
/// A name may have led to the wrong node, as a stale one does when pods swap addresses, so it is dialled anew this often.
const REDIAL_EVERY: Duration = Duration::from_secs(5);
const TIME_TO_REDIAL: Duration = Duration::from_secs(1);

impl Request for Card {
    const NAME: &'static str = "greet";
    type Reply = Self;
}

fn listed(view: &View) -> impl Iterator<Item = &String> {
    view.seeds.iter().chain(view.roster().addresses.values()).filter(|address| !address.is_empty())
}

impl Peers {
    /// Looks for a node at `address`. The task that does so ends some time after the address is on no list.
    pub fn greet(self: &Arc<Self>, address: &str) {
        let mut greeted = self.greeted.lock();
        if greeted.insert(address.into(), Instant::now() + HEARSAY_LASTS).is_none() {
            self.view.send_modify(|view| drop(view.addresses.insert(address.into(), Presence::Untried)));
            self.spawn(Arc::clone(self).keep_greeting(address.into()));
        }
    }

    pub(crate) async fn greet_the_listed(self: Arc<Self>) {
        let mut changes = self.watch();
        loop {
            let addresses: Vec<_> = listed(&changes.borrow_and_update()).cloned().collect();
            addresses.iter().for_each(|address| self.greet(address));
            if changes.changed().await.is_err() {
                return;
            }
        }
    }

    /// Only its own calls tell a node who is in contact, so news from a caller is checked at once.
    pub(crate) fn answer_greetings(self: &Arc<Self>) {
        let peers = Arc::clone(self);
        self.handle(move |_, card: Card| {
            let (own, known) = peers.view(|view| (view.own.clone(), view.answering().any(|(_, known)| *known == card)));
            if card.run != own.run {
                peers.greet(&card.address);
                if !known {
                    peers.nudge.send_replace(());
                }
            }
            std::future::ready(Ok(own))
        });
    }

    async fn keep_greeting(self: Arc<Self>, address: String) {
        let (mut nudges, mut channel) = (self.nudge.subscribe(), None);
        let (is_a_name, mut dialled) = (address.parse::<SocketAddr>().is_err(), Instant::now());
        while !self.forget_if_unwanted(&address) {
            if is_a_name && channel.is_some() && dialled.elapsed() >= REDIAL_EVERY {
                // The old connection stays if there is no new one, so a resolver that is down parts no nodes.
                channel = timeout(TIME_TO_REDIAL, self.dial(&address)).await.ok().and_then(Result::ok).or(channel);
                dialled = Instant::now();
            }
            nudges.mark_unchanged();
            let (was_open, began) = (channel.is_some(), Instant::now());
            let mut outcome = self.swap_cards(&address, &mut channel).await;
            // Neither an old connection that broke, nor a timeout that this node slept through, says much of the other.
            let was_stalled = outcome.is_err() && began.elapsed() > SILENCE + PULSE;
            if was_open && (was_stalled || matches!(outcome, Err(PeerError::Broken(_)))) {
                outcome = self.swap_cards(&address, &mut channel).await;
            }
            self.note(&address, outcome);
            timeout(PULSE, nudges.changed()).await.ok();
        }
    }

    fn forget_if_unwanted(&self, address: &str) -> bool {
        let mut greeted = self.greeted.lock();
        let lapsed = greeted.get(address).is_none_or(|until| *until < Instant::now());
        let unwanted = lapsed && !self.view(|view| listed(view).any(|listed| listed == address));
        if unwanted {
            greeted.remove(address);
            self.view.send_modify(|view| drop(view.addresses.remove(address)));
        }
        unwanted
    }

    async fn swap_cards(&self, address: &str, kept: &mut Option<Channel>) -> Result<Card, PeerError> {
        let mut channel = match kept.take() {
            Some(channel) => channel,
            None => self.dial(address).await?,
        };
        self.request(&mut channel, None, Card::NAME, &self.view(|view| view.own.clone())).await?;
        let card = channel.receive(SILENCE).await?;
        *kept = Some(channel);
        Ok(card)
    }

    fn note(&self, address: &str, outcome: Result<Card, PeerError>) {
        let presence = match outcome {
            Ok(card) => Presence::Answers(Arc::new(card)),
            Err(error) => Presence::Absent { reason: error.to_string() },
        };
        let mut departed = None;
        self.view.send_if_modified(|view| {
            if view.addresses.get(address) == Some(&presence) {
                return false;
            }
            let before = view.card_at(address).map(|card| card.run);
            match &presence {
                Presence::Answers(card) if card.run == view.own.run => {}
                Presence::Answers(card) => {
                    view.levels.insert(card.id, card.level);
                    if before != Some(card.run) {
                        tracing::info!(address, node = format!("{:016x}", card.id), "in contact with a node");
                        departed = before;
                    }
                    if view.is_stranger(card) || card.id == view.own.id {
                        tracing::error!(
                            address,
                            "that node is of another cluster, or has a copy of this data directory"
                        );
                    }
                }
                Presence::Absent { reason } => {
                    tracing::warn!(address, reason, "out of contact with a node");
                    departed = before;
                }
                Presence::Untried => {}
            }
            view.addresses.insert(address.into(), presence);
            true
        });
        departed.and_then(|run| self.idle.lock().remove(&run));
        if let Some(seed) = self.view(|view| self.own_seed(view)) {
            self.edit_card(|card| card.address = seed);
        }
    }

    /// The seed at which this node has found itself, if it should give that out in place of the address that it has.
    fn own_seed(&self, view: &View) -> Option<String> {
        let mut own = view.seeds.iter().filter(|seed| view.card_at(seed).is_some_and(|card| card.run == view.own.run));
        let is_settled = view.seeds.contains(&self.given_address) || own.clone().any(|seed| *seed == view.own.address);
        own.next().filter(|_| !is_settled).cloned()
    }
}

#[cfg(test)]
mod tests {
    use std::io;
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::SeqCst;

    use futures_util::future::BoxFuture;
    use tokio::io::{DuplexStream, duplex};
    use tokio::sync::{Mutex, mpsc};
    use tokio::time::sleep;

    use super::*;
    use crate::{Handshake, Network, Stream, Wire};

    const NAMES: [&str; 3] = ["a:1", "b:1", "c:1"];
    const RESOLVER_DOWN: usize = usize::MAX;

    /// Each name leads to the node that is `shift` places after its own.
    struct Names {
        shift: Arc<AtomicUsize>,
        doors: [mpsc::UnboundedSender<DuplexStream>; 3],
        callers: Mutex<mpsc::UnboundedReceiver<DuplexStream>>,
    }

    impl Wire for Names {
        fn dial<'a>(&'a self, address: &'a str) -> BoxFuture<'a, io::Result<Box<dyn Stream>>> {
            Box::pin(async move {
                let shift = Some(self.shift.load(SeqCst)).filter(|&shift| shift != RESOLVER_DOWN);
                let found = NAMES.iter().position(|name| *name == address).zip(shift);
                let ((place, shift), (near, far)) = (found.ok_or(io::ErrorKind::NotFound)?, duplex(4096));
                self.doors[(place + shift) % 3].send(far).unwrap();
                Ok(Box::new(near) as _)
            })
        }

        fn accept(&self) -> BoxFuture<'_, io::Result<Handshake>> {
            Box::pin(async {
                let stream: Box<dyn Stream> = Box::new(self.callers.lock().await.recv().await.unwrap());
                let handshake: Handshake = Box::pin(std::future::ready(Ok(stream)));
                Ok(handshake)
            })
        }
    }

    #[tokio::test(start_paused = true)]
    async fn nodes_find_each_other_and_themselves_once_stale_names_are_right() {
        let (shift, ends) = (Arc::new(AtomicUsize::new(1)), NAMES.map(|_| mpsc::unbounded_channel()));
        let doors = ends.each_ref().map(|(door, _)| door.clone());
        let start = |(id, (_, callers))| {
            let wire =
                Box::new(Names { shift: Arc::clone(&shift), doors: doors.clone(), callers: Mutex::new(callers) });
            Peers::new(Network { wire, address: "pod:1".into(), seeds: NAMES.map(Into::into).into(), level: 1 }, id)
        };
        let nodes: Vec<_> = (0..).zip(ends).map(start).collect();
        nodes.iter().for_each(Peers::open);
        let ids = |node: &Peers| node.view(|view| NAMES.map(|name| view.card_at(name).map(|card| card.id)));
        sleep(2 * PULSE).await;
        assert_eq!(ids(&nodes[0]), [1, 2, 0].map(Some));

        shift.store(0, SeqCst);
        let card = nodes[0].view(|view| view.own.clone());
        assert!(nodes[0].call(1, &card, SILENCE).await.is_err(), "it is sought where it was");
        for later in [0, RESOLVER_DOWN] {
            shift.store(later, SeqCst);
            sleep(REDIAL_EVERY + 2 * PULSE).await;
            for (node, name) in nodes.iter().zip(NAMES) {
                assert_eq!((ids(node), node.view(|view| view.own.address.clone())), ([0, 1, 2].map(Some), name.into()));
            }
            assert_eq!(nodes[0].call(1, &card, SILENCE).await.unwrap().id, 1);
        }
    }
}
