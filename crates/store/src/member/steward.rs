//! Brings the membership into line with the nodes that are there, so that starting them is all an operator has to do.
//!
//! Every step is an ordinary change of membership, and the next leader can take the next one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use openraft::ChangeMembers;
use openraft::async_runtime::WatchReceiver;
use openraft::impls::BasicNode;
use rollcall_peer::View;
use tokio::time::timeout;

use super::{Lineage, Member};
use crate::StoreError;
use crate::raft::{Membership, Raft};

pub(super) type Change = ChangeMembers<u64, BasicNode>;

const PAUSE: Duration = Duration::from_millis(100);
const TIME_FOR_A_CHANGE: Duration = Duration::from_secs(10);
/// A learner that lacks no more entries than this becomes a voter.
const NEAR_ENOUGH: u64 = 64;

impl Member {
    pub(super) async fn tend(self: Arc<Self>) {
        let mut views = self.peers.watch();
        loop {
            if let Err(error) = self.take_a_step().await {
                tracing::debug!(%error, "the membership could not be tended");
            }
            timeout(PAUSE, views.changed()).await.ok();
        }
    }

    async fn take_a_step(&self) -> Result<(), StoreError> {
        let raft = self.engine.revive().await?;
        let metrics = raft.metrics().borrow_watched().clone();
        if let Err(error) = &metrics.running_state {
            self.engine.halt(&self.engine.failure(error)).await;
            return Ok(());
        }
        let members = metrics.membership_config.membership();
        if members.nodes().next().is_none() {
            return self.found(&raft).await;
        }
        if metrics.committed_membership_config.voter_ids().nth(1).is_some() {
            let grown = |lineage| Lineage { must_grow: false, ..lineage };
            self.settle(|known| known.filter(|lineage| lineage.must_grow).map(grown)).await?;
        }
        let Some(progress) = metrics.replication.as_ref().filter(|_| raft.is_leader()) else { return Ok(()) };
        let since = metrics.membership_config.log_id().map_or(0, |since| since.index);
        let needed = since.max(metrics.last_log_index.unwrap_or(0).saturating_sub(NEAR_ENOUGH));
        let has_caught_up = |id| progress.get(&id).copied().flatten().is_some_and(|matched| matched.index >= needed);
        let Ok(_turn) = self.amending.try_lock() else { return Ok(()) };
        match self.peers.view(|view| next_change(view, members, has_caught_up)) {
            Some(change) => self.change(&raft, change).await,
            None => Ok(()),
        }
    }

    pub(super) async fn change(&self, raft: &Raft, change: Change) -> Result<(), StoreError> {
        let changed = timeout(TIME_FOR_A_CHANGE, raft.change_membership(change, false)).await;
        changed.map_err(|_| StoreError::Unconfirmed)?.map_err(StoreError::unavailable)?;
        self.update_card();
        let (addresses, voters) =
            self.peers.view(|view| (view.own.roster.addresses.clone(), view.own.roster.voters.clone()));
        let voters: Vec<_> = voters.iter().flatten().filter_map(|id| addresses.get(id)).collect();
        tracing::info!(?voters, members = addresses.len(), "the membership has changed");
        Ok(())
    }

    async fn found(&self, raft: &Raft) -> Result<(), StoreError> {
        if let Some(founders) = self.peers.view(founders) {
            self.settle(|known| known.is_none().then(|| Lineage { founders, ..Lineage::new() })).await?;
        }
        let founders = self.lineage.borrow().iter().flat_map(|lineage| lineage.founders.clone()).collect::<Vec<_>>();
        if !founders.is_empty() {
            let members: BTreeMap<_, _> = founders.into_iter().map(|(id, addr)| (id, BasicNode { addr })).collect();
            raft.initialize(members).await.map_err(StoreError::unavailable)?;
            tracing::info!("founded the cluster");
        }
        Ok(())
    }
}

/// Who founds a cluster with this node, if it is this node's turn. Every seed has to answer and be blank: one that is
/// silent may hold the data of a cluster whose other members were wiped, or of a standalone server that is to grow.
fn founders(view: &View) -> Option<Vec<(u64, String)>> {
    let card_of = |seed: &String| if *seed == view.own.address { Some(&view.own) } else { view.card_at(seed) };
    let blank = |seed: &String| Some((card_of(seed).filter(|card| card.cluster.is_none())?.id, seed.clone()));
    let founders: Vec<_> = view.seeds.iter().map(blank).collect::<Option<_>>()?;
    (founders.iter().map(|(id, _)| *id).min() == Some(view.own.id)).then_some(founders)
}

fn next_change(view: &View, members: &Membership, has_caught_up: impl Fn(u64) -> bool) -> Option<Change> {
    let voters = match &members.get_joint_config()[..] {
        [voters] => voters,
        unfinished => return Some(Change::ReplaceAllVoters(unfinished.last()?.clone())),
    };
    let address_of = |id: u64| members.get_node(&id).map(|node| &*node.addr);
    // Who answers at the address of a member that is out of contact, as it does after a wipe.
    let successor = |id: u64| Some(view.card_at(address_of(id).filter(|_| !view.reaches(id))?)?.id);

    let is_expected = |address: &str| {
        view.seeds.iter().any(|seed| seed == address) || members.nodes().any(|(_, node)| node.addr == address)
    };
    let mut blank = view.fellows().filter(|(_, card)| card.cluster.is_none() && address_of(card.id).is_none());
    if let Some((address, card)) = blank.find(|(address, _)| is_expected(address)) {
        return Some(Change::AddNodes([(card.id, BasicNode::new(address))].into()));
    }
    let gone: BTreeSet<_> = members.non_write_voter_ids().filter(|&id| successor(id).is_some()).collect();
    if !gone.is_empty() {
        return Some(Change::RemoveNodes(gone));
    }
    let ready: BTreeSet<_> =
        members.non_write_voter_ids().filter(|&id| view.reaches(id) && has_caught_up(id)).collect();
    if !ready.is_empty() {
        let staying = voters.iter().filter(|&&id| successor(id).is_none_or(|heir| !ready.contains(&heir)));
        return Some(Change::ReplaceAllVoters(staying.chain(&ready).copied().collect()));
    }
    let cards = view.fellows().map(|(_, card)| card).chain([&view.own]);
    let is_there = |id: u64, address: &str| view.card_at(address).is_some_and(|card| card.id == id);
    let moved = cards
        .filter(|card| address_of(card.id).is_some_and(|known| known != card.address && !is_there(card.id, known)));
    let moved: BTreeMap<_, _> = moved.map(|card| (card.id, BasicNode::new(&card.address))).collect();
    (!moved.is_empty()).then_some(Change::SetNodes(moved))
}
