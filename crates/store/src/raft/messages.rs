//! Raft's messages as they travel. Like the stored format, they hold no type of openraft.

use bytes::Bytes;
use openraft::raft::{
    AppendEntriesRequest, AppendError, AppendResult, ConflictHint, TransferLeaderRequest, VoteRequest, VoteResponse,
};
use rollcall_peer::Request;
use serde::{Deserialize, Serialize};

use super::format::{self, Ballot, Place};
use super::{LogId, Raft, Types};
use crate::StoreError;

#[derive(Serialize, Deserialize)]
pub(crate) struct Append {
    vote: Ballot,
    after: Option<Place>,
    /// As they are stored.
    entries: Vec<Bytes>,
    committed: Option<Place>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Appended {
    Through(Option<Place>),
    Conflict { at: Place, hint: Option<Vec<Place>> },
    HigherVote(Ballot),
}

impl Request for Append {
    const NAME: &'static str = "raft-append";
    type Reply = Appended;
}

impl Append {
    pub(super) fn new(request: &AppendEntriesRequest<Types>) -> Result<Self, StoreError> {
        let entries = request.entries.iter().map(|entry| format::encode_entry(entry).map(Bytes::from));
        Ok(Self {
            vote: request.vote.into(),
            after: request.prev_log_id.map(Place::from),
            entries: entries.collect::<Result<_, _>>()?,
            committed: request.leader_commit.map(Place::from),
        })
    }

    pub(super) fn bytes(&self) -> usize {
        self.entries.iter().map(Bytes::len).sum()
    }

    pub(crate) async fn deliver(self, raft: Raft) -> Result<Appended, StoreError> {
        let request = AppendEntriesRequest {
            vote: self.vote.into(),
            prev_log_id: self.after.map(LogId::from),
            entries: self.entries.iter().map(|entry| format::decode_entry(entry)).collect::<Result<_, _>>()?,
            leader_commit: self.committed.map(LogId::from),
        };
        Ok(match raft.append_entries(request).await.map_err(StoreError::unavailable)? {
            Ok(last) => Appended::Through(last.map(Place::from)),
            Err(AppendError::HigherVote(vote)) => Appended::HigherVote(vote.into()),
            Err(AppendError::Conflict { log_id, hint }) => Appended::Conflict {
                at: log_id.into(),
                hint: hint.map(|hint| hint.log_ids.into_iter().map(Place::from).collect()),
            },
        })
    }
}

impl Appended {
    pub(super) fn result(self) -> AppendResult<Types> {
        match self {
            Self::Through(last) => Ok(last.map(LogId::from)),
            Self::HigherVote(vote) => Err(AppendError::HigherVote(vote.into())),
            Self::Conflict { at, hint } => Err(AppendError::Conflict {
                log_id: at.into(),
                hint: hint.map(|places| ConflictHint::new(places.into_iter().map(LogId::from).collect())),
            }),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Canvass {
    /// Only asks whether the vote would be given.
    trial: bool,
    vote: Ballot,
    last: Option<Place>,
    handed_over_by: Option<Ballot>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Cast {
    vote: Ballot,
    granted: bool,
    last: Option<Place>,
}

impl Request for Canvass {
    const NAME: &'static str = "raft-vote";
    type Reply = Cast;
}

impl Canvass {
    pub(super) fn on_trial(request: &VoteRequest<Types>) -> Self {
        Self { trial: true, ..Self::new(request) }
    }

    pub(super) fn new(request: &VoteRequest<Types>) -> Self {
        let (last, handed_over_by) = (request.last_log_id.map(Place::from), request.leadership_transfer_from);
        Self { trial: false, vote: request.vote.into(), last, handed_over_by: handed_over_by.map(Ballot::from) }
    }

    pub(crate) async fn deliver(self, raft: Raft) -> Result<Cast, StoreError> {
        let mut request = VoteRequest::new(self.vote.into(), self.last.map(LogId::from));
        request.leadership_transfer_from = self.handed_over_by.map(Into::into);
        let response = if self.trial { raft.pre_vote(request).await } else { raft.vote(request).await };
        let VoteResponse { vote, vote_granted, last_log_id } = response.map_err(StoreError::unavailable)?;
        Ok(Cast { vote: vote.into(), granted: vote_granted, last: last_log_id.map(Place::from) })
    }
}

impl Cast {
    pub(super) fn response(self) -> VoteResponse<Types> {
        VoteResponse { vote: self.vote.into(), vote_granted: self.granted, last_log_id: self.last.map(LogId::from) }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HandOver {
    from: Ballot,
    to: u64,
    last: Option<Place>,
}

impl Request for HandOver {
    const NAME: &'static str = "raft-hand-over";
    type Reply = ();
}

impl HandOver {
    pub(super) fn new(request: &TransferLeaderRequest<Types>) -> Self {
        let last = request.last_log_id().copied().map(Place::from);
        Self { from: (*request.from_leader()).into(), to: *request.to_node_id(), last }
    }

    pub(crate) async fn deliver(self, raft: Raft) -> Result<(), StoreError> {
        let request = TransferLeaderRequest::new(self.from.into(), self.to, self.last.map(LogId::from));
        raft.handle_transfer_leader(request).await.map_err(StoreError::unavailable)?.map_err(StoreError::unavailable)
    }
}
