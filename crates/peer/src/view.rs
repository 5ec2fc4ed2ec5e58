use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// What a node says of itself. Part of the protocol.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Card {
    /// Belongs to its data directory.
    pub id: u64,
    /// New at each start.
    pub run: u64,
    pub address: String,
    /// The newest kind of durable data that it can read.
    pub level: u16,
    /// `None` while it is blank: it has taken no part in any cluster, and holds no durable data.
    pub cluster: Option<u64>,
    /// The clusters that its own was recovered from.
    pub replaces: Vec<u64>,
    pub roster: Roster,
}

/// A cluster's committed membership.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Roster {
    /// Rises with each change. Zero if no membership is known.
    pub edition: u64,
    pub addresses: BTreeMap<u64, String>,
    /// One set, or two while they change. The other members are still catching up.
    pub voters: Vec<BTreeSet<u64>>,
}

impl Roster {
    pub fn is_voter(&self, id: u64) -> bool {
        matches!(&self.voters[..], [voters] if voters.contains(&id))
    }
}

/// What is known of an address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Presence {
    Untried,
    Answers(Arc<Card>),
    Absent { reason: String },
}

/// Who is where, as far as this node knows.
#[derive(Clone, Debug)]
pub struct View {
    pub own: Card,
    /// The addresses that the operator gave.
    pub seeds: Vec<String>,
    pub addresses: BTreeMap<String, Presence>,
    /// The level that each node had when it last answered.
    pub levels: BTreeMap<u64, u16>,
}

impl View {
    pub fn card_at(&self, address: &str) -> Option<&Card> {
        match self.addresses.get(address)? {
            Presence::Answers(card) => Some(card),
            Presence::Untried | Presence::Absent { .. } => None,
        }
    }

    /// Everyone who answers, this node and strangers included.
    pub fn answering(&self) -> impl Iterator<Item = (&str, &Card)> {
        self.addresses.keys().filter_map(|address| Some((&**address, self.card_at(address)?)))
    }

    pub fn is_stranger(&self, card: &Card) -> bool {
        matches!((self.own.cluster, card.cluster), (Some(own), Some(other)) if own != other)
    }

    /// The other nodes in contact that are of this cluster, or blank. One may come twice, if it has two addresses.
    pub fn fellows(&self) -> impl Iterator<Item = (&str, &Card)> {
        self.answering().filter(|(_, card)| card.id != self.own.id && !self.is_stranger(card))
    }

    /// Of two addresses, at the one that it gives out itself.
    pub fn fellow(&self, id: u64) -> Option<(&str, &Card)> {
        self.fellows().filter(|(_, card)| card.id == id).min_by_key(|(address, card)| *address != card.address)
    }

    pub fn reaches(&self, id: u64) -> bool {
        id == self.own.id || self.fellow(id).is_some()
    }

    /// The newest that anyone in contact knows.
    pub fn roster(&self) -> &Roster {
        let others = self.fellows().map(|(_, card)| &card.roster);
        others.fold(&self.own.roster, |newest, other| if other.edition > newest.edition { other } else { newest })
    }

    pub fn has_tried_everyone(&self) -> bool {
        let tried = |address| self.addresses.get(address).is_some_and(|presence| *presence != Presence::Untried);
        self.seeds.iter().chain(self.roster().addresses.values()).filter(|address| !address.is_empty()).all(tried)
    }

    pub fn reaches_every_seed(&self) -> bool {
        self.seeds.iter().all(|seed| *seed == self.own.address || self.card_at(seed).is_some())
    }

    pub fn reaches_every_member(&self) -> bool {
        self.roster().addresses.keys().all(|&id| self.reaches(id))
    }

    pub fn reaches_majority_of(&self, voters: &BTreeSet<u64>) -> bool {
        2 * voters.iter().filter(|&&id| self.reaches(id)).count() > voters.len()
    }

    /// Whether enough nodes are in contact to elect a leader, or to found the cluster if there is none.
    pub fn has_quorum(&self) -> bool {
        match &self.roster().voters[..] {
            [] => self.reaches_every_seed(),
            sets => sets.iter().all(|voters| self.reaches_majority_of(voters)),
        }
    }
}
