//! What operators, and a node that starts or stops, do to the membership.

use std::time::Duration;

use openraft::async_runtime::WatchReceiver;
use openraft::impls::BasicNode;
use rollcall_peer::{PULSE, Presence, Request, SILENCE, View};
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use super::steward::Change;
use super::{Freshness, Lineage, Member};
use crate::StoreError;

const TIME_TO_HAND_OVER: Duration = Duration::from_secs(1);
const TIME_TO_AMEND: Duration = Duration::from_secs(30);

/// Part of the protocol: add variants at the end only.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum MembershipError {
    #[error("no node answers at {address}: {reason}")]
    NoAnswer { address: String, reason: String },
    #[error("the node at {0} holds other data; start it with an empty data directory")]
    Stranger(String),
    #[error("no member has the id or address {0}")]
    NoSuchMember(String),
    #[error("the members that would remain have no majority in contact")]
    WouldLoseQuorum,
    #[error("a majority of the members is in contact, so there is nothing to recover from")]
    HasQuorum,
    #[error("this node holds no data; recover on one that does")]
    Blank,
    #[error("{0}")]
    Failed(String),
}

impl From<StoreError> for MembershipError {
    fn from(error: StoreError) -> Self {
        Self::Failed(error.to_string())
    }
}

/// Why a node may not go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Dismissal {
    #[error("this node has been removed from its cluster; to join again, start it with an empty data directory")]
    Removed,
    #[error("the cluster has been recovered without this node; to join again, start it with an empty data directory")]
    Replaced,
    #[error(
        "both this node and {0} hold data, and only one of them can bring it to a cluster; empty the other's directory"
    )]
    Rival(String),
}

/// How far this node's log has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Progress {
    /// Of its last entry. Of two logs, the one with the greater term and index is the more complete.
    pub term: u64,
    pub index: u64,
    pub applied: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Amend {
    Add(String),
    Remove(u64),
}

impl Request for Amend {
    const NAME: &'static str = "amend";
    type Reply = Result<(), MembershipError>;
}

impl Member {
    /// Why this node cannot take part, if its disk has failed it.
    pub fn fault(&self) -> Option<StoreError> {
        self.engine.state.disk.health().err()
    }

    pub fn progress(&self) -> Progress {
        let Some(raft) = self.engine.running() else { return Progress::default() };
        let metrics = raft.data_metrics().borrow_watched().clone();
        let (term, index) = metrics.last_log.map_or((0, 0), |last| (last.leader_id.term, last.index));
        Progress { term, index, applied: metrics.last_applied.map_or(0, |applied| applied.index) }
    }

    /// Returns once this node is a voter and has every acknowledged write, or has all that it can get.
    /// A node that is new to a running cluster is of no use before it has been admitted, however long that takes.
    pub async fn join(&self) {
        let was_alone = self.must_grow();
        loop {
            self.peers.until(View::has_tried_everyone).await;
            let freshness = self.catch_up().await;
            let joined = self.peers.view(|view| {
                let is_voter = view.own.roster.is_voter(self.id) && view.roster().is_voter(self.id);
                let awaits = |seed: &String| view.card_at(seed).is_some_and(|card| !view.own.roster.is_voter(card.id));
                match freshness {
                    Ok(Freshness::Current) => is_voter && !(was_alone && view.seeds.iter().any(awaits)),
                    Ok(Freshness::OwnCopy) if view.roster().edition == 0 => !view.has_quorum(),
                    Ok(Freshness::OwnCopy) => view.own.roster.addresses.contains_key(&self.id),
                    Err(_) => false,
                }
            });
            if joined {
                return;
            }
            timeout(PULSE / 10, self.peers.watch().changed()).await.ok();
        }
    }

    /// Completes if this node must stop, because to go on would be to serve data that nobody keeps current.
    pub async fn dismissal(&self) -> Dismissal {
        let (mut views, mut member_since) = (self.peers.watch(), None);
        loop {
            let must_grow = self.must_grow();
            let verdict = {
                let view = views.borrow_and_update();
                if view.own.roster.addresses.contains_key(&self.id) {
                    member_since = Some(view.own.roster.edition);
                }
                verdict(&view, member_since, must_grow)
            };
            match verdict {
                Some(dismissal) => return dismissal,
                // The sender lives as long as this member.
                None => drop(views.changed().await),
            }
        }
    }

    /// Has the best placed voter take over, if this node leads, and keeps this node from standing again.
    pub async fn hand_over(&self) {
        let Some(raft) = self.engine.running() else { return };
        raft.runtime_config().elect(false);
        let progress = raft.metrics().borrow_watched().replication.clone().unwrap_or_default();
        let is_fit = |id: u64| self.peers.view(|view| view.fellow(id).is_some() && view.roster().is_voter(id));
        let heir = progress.into_iter().filter(|(id, _)| is_fit(*id)).max_by_key(|(_, matched)| *matched);
        if let Some((heir, _)) = heir
            && raft.trigger().transfer_leader(heir).await.is_ok()
            && let Err(error) = raft.wait(Some(TIME_TO_HAND_OVER)).current_leader(heir, "handing over").await
        {
            tracing::debug!(%error, "the leadership was not handed over");
        }
    }

    /// Admits the node at `address`, and gives it some time to catch up and become a voter.
    pub async fn add(&self, address: String) -> Result<(), MembershipError> {
        Box::pin(self.amend(Amend::Add(address))).await
    }

    pub async fn remove(&self, id: u64) -> Result<(), MembershipError> {
        Box::pin(self.amend(Amend::Remove(id))).await
    }

    async fn amend(&self, amend: Amend) -> Result<(), MembershipError> {
        self.catch_up_to_write().await?;
        match self.leader().ok_or(StoreError::NoQuorum)? {
            leader if leader == self.id => self.amend_as_leader(amend).await,
            leader => {
                let reply = self.peers.call(leader, &amend, TIME_TO_AMEND).await;
                reply.map_err(|error| MembershipError::Failed(format!("the leader was asked, but {error}")))?
            }
        }
    }

    pub(super) async fn amend_as_leader(&self, amend: Amend) -> Result<(), MembershipError> {
        let raft = self.engine.running().ok_or(StoreError::NoQuorum)?;
        match amend {
            Amend::Add(address) => {
                let id = self.meet(&address).await?;
                let turn = self.amending.lock().await;
                self.change(&raft, Change::AddNodes([(id, BasicNode::new(address))].into())).await?;
                drop(turn);
                timeout(TIME_TO_AMEND / 2, self.peers.until(|view| view.roster().is_voter(id))).await.ok();
            }
            Amend::Remove(id) => {
                let _turn = self.amending.lock().await;
                let (staying, leaving): (_, std::collections::BTreeSet<_>) =
                    raft.voter_ids().partition(|&voter| voter != id);
                if !self.peers.view(|view| view.reaches_majority_of(&staying)) {
                    return Err(MembershipError::WouldLoseQuorum);
                }
                let change =
                    if leaving.is_empty() { Change::RemoveNodes([id].into()) } else { Change::RemoveVoters(leaving) };
                self.change(&raft, change).await?;
            }
        }
        Ok(())
    }

    /// The id of the node at `address`, if it may join.
    async fn meet(&self, address: &str) -> Result<u64, MembershipError> {
        self.peers.greet(address);
        timeout(SILENCE + PULSE, self.peers.until(|view| view.card_at(address).is_some())).await.ok();
        let silent = |reason: &str| MembershipError::NoAnswer { address: address.into(), reason: reason.into() };
        self.peers.view(|view| match view.addresses.get(address) {
            Some(Presence::Answers(card)) if view.is_stranger(card) => Err(MembershipError::Stranger(address.into())),
            Some(Presence::Answers(card)) => Ok(card.id),
            Some(Presence::Absent { reason }) => Err(silent(reason)),
            Some(Presence::Untried) | None => Err(silent("it has not been reached")),
        })
    }

    /// Makes this node, with all that it holds, the one member of a new cluster, which blank nodes then join.
    pub async fn recover(&self) -> Result<(), MembershipError> {
        let _turn = self.amending.lock().await;
        let (own, has_quorum) = self.peers.view(|view| (view.own.clone(), view.has_quorum()));
        match (own.cluster, has_quorum) {
            _ if !own.roster.addresses.contains_key(&self.id) => return Err(MembershipError::Blank),
            (_, true) => return Err(MembershipError::HasQuorum),
            (cluster, false) => {
                let replaces = own.replaces.into_iter().chain(cluster).collect();
                self.settle(|_| Some(Lineage { replaces, ..Lineage::new() })).await?;
            }
        }
        Box::pin(self.engine.secede(own.address)).await?;
        tracing::warn!("this node is now the only member of its cluster");
        while self.catch_up().await? != Freshness::Current {
            sleep(PULSE / 10).await;
        }
        Ok(())
    }
}

fn verdict(view: &View, member_since: Option<u64>, must_grow: bool) -> Option<Dismissal> {
    let (cluster, roster) = (view.own.cluster?, view.roster());
    if view.answering().any(|(_, card)| card.replaces.contains(&cluster)) {
        return Some(Dismissal::Replaced);
    }
    if member_since.is_some_and(|since| roster.edition > since) && !roster.addresses.contains_key(&view.own.id) {
        return Some(Dismissal::Removed);
    }
    let is_rival = |seed: &&String| must_grow && view.card_at(seed).is_some_and(|card| view.is_stranger(card));
    view.seeds.iter().find(is_rival).cloned().map(Dismissal::Rival)
}
