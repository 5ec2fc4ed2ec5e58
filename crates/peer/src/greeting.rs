//! Keeps the view current: one task for each address, which swaps cards with whoever is there.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use crate::{Card, Channel, PULSE, PeerError, Peers, Presence, Request, SILENCE, View};

/// How long an address that is on no list is greeted after it was last heard of.
const HEARSAY_LASTS: Duration = Duration::from_secs(30);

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
        while !self.forget_if_unwanted(&address) {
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
        let (mut departed, mut is_own_seed) = (None, false);
        self.view.send_if_modified(|view| {
            if view.addresses.get(address) == Some(&presence) {
                return false;
            }
            let before = view.card_at(address).map(|card| card.run);
            match &presence {
                Presence::Answers(card) if card.run == view.own.run => {
                    is_own_seed =
                        !view.seeds.contains(&view.own.address) && view.seeds.iter().any(|seed| seed == address);
                }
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
        if is_own_seed {
            self.edit_card(|card| card.address = address.into());
        }
    }
}
