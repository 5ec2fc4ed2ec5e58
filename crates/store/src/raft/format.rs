//! Format 1 of Raft's own data. These types are the stored format: no type of openraft reaches the disk.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use openraft::impls::BasicNode;
use openraft::impls::leader_id_adv::LeaderId;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Batch, Entry, LogId, Membership, Payload, SnapshotMeta, StoredMembership, Vote};
use crate::disk::check_format;
use crate::transaction::Step;
use crate::{Revision, StoreError, record};

pub(crate) const FORMAT: u8 = 1;

const WHAT: &str = "the database";

pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>, StoreError> {
    record::encode(FORMAT, value).map_err(unencodable)
}

fn unencodable(error: postcard::Error) -> StoreError {
    StoreError::Unencodable { table: "log", reason: error.to_string() }
}

pub(crate) fn decode<T: DeserializeOwned>(stored: &[u8]) -> Result<T, StoreError> {
    let (&format, bytes) = stored.split_first().ok_or_else(|| StoreError::damaged(WHAT, "a record is empty"))?;
    check_format(WHAT, format.into())?;
    postcard::from_bytes(bytes).map_err(|error| StoreError::damaged(WHAT, error))
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Place {
    term: u64,
    leader: u64,
    index: u64,
}

impl From<LogId> for Place {
    fn from(id: LogId) -> Self {
        Self { term: id.leader_id.term, leader: id.leader_id.node_id, index: id.index }
    }
}

impl From<Place> for LogId {
    fn from(place: Place) -> Self {
        Self::new(LeaderId { term: place.term, node_id: place.leader }, place.index)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Ballot {
    term: u64,
    candidate: u64,
    won: bool,
}

impl From<Vote> for Ballot {
    fn from(vote: Vote) -> Self {
        Self { term: vote.leader_id.term, candidate: vote.leader_id.node_id, won: vote.committed }
    }
}

impl From<Ballot> for Vote {
    fn from(ballot: Ballot) -> Self {
        Self { leader_id: LeaderId { term: ballot.term, node_id: ballot.candidate }, committed: ballot.won }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Members {
    /// One set, or two while the membership changes.
    voters: Vec<BTreeSet<u64>>,
    addresses: BTreeMap<u64, String>,
}

impl Members {
    fn new(membership: &Membership) -> Self {
        let addresses = membership.nodes().map(|(id, node)| (*id, node.addr.clone())).collect();
        Self { voters: membership.get_joint_config().clone(), addresses }
    }

    fn membership(self) -> Result<Membership, StoreError> {
        let nodes: BTreeMap<_, _> = self.addresses.into_iter().map(|(id, addr)| (id, BasicNode { addr })).collect();
        Membership::new(self.voters, nodes).map_err(|error| StoreError::damaged(WHAT, error))
    }
}

/// Add variants at the end only.
#[derive(Serialize, Deserialize)]
enum Content {
    Blank,
    Members(Members),
    Transactions(Arc<[Vec<Step>]>),
}

fn stored_form(entry: &Entry) -> (Place, Content) {
    let content = match &entry.payload {
        Payload::Blank => Content::Blank,
        Payload::Membership(membership) => Content::Members(Members::new(membership)),
        Payload::Normal(batch) => Content::Transactions(batch.0.clone()),
    };
    (entry.log_id.into(), content)
}

pub(super) fn encode_entry(entry: &Entry) -> Result<Vec<u8>, StoreError> {
    encode(&stored_form(entry))
}

/// Encodes straight into the database's page, since an entry may be hundreds of megabytes.
pub(super) fn insert_entry(log: &mut redb::Table<'_, u64, &[u8]>, entry: &Entry) -> Result<(), redb::Error> {
    let (stored, failed) = (stored_form(entry), |error| io::Error::from(unencodable(error)));
    let mut room = log.insert_reserve(entry.log_id.index, record::encoded_size(&stored).map_err(failed)?)?;
    Ok(record::encode_into(room.as_mut(), FORMAT, &stored).map_err(failed)?)
}

pub(super) fn decode_entry(stored: &[u8]) -> Result<Entry, StoreError> {
    let (place, content): (Place, Content) = decode(stored)?;
    let payload = match content {
        Content::Blank => Payload::Blank,
        Content::Members(members) => Payload::Membership(members.membership()?),
        Content::Transactions(transactions) => Payload::Normal(Batch(transactions)),
    };
    Ok(Entry { log_id: place.into(), payload })
}

/// How much of the log the stored rows reflect.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Applied {
    pub(crate) revision: Revision,
    last: Option<Place>,
    members_since: Option<Place>,
    members: Members,
}

impl Applied {
    pub(crate) fn new(position: &SnapshotMeta, revision: Revision) -> Self {
        Self {
            revision,
            last: position.last_log_id.map(Place::from),
            members_since: position.last_membership.log_id().map(Place::from),
            members: Members::new(position.last_membership.membership()),
        }
    }

    pub(crate) fn position(self) -> Result<SnapshotMeta, StoreError> {
        let last_membership = StoredMembership::new(self.members_since.map(LogId::from), self.members.membership()?);
        Ok(SnapshotMeta { last_log_id: self.last.map(LogId::from), last_membership })
    }
}
