use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use openraft::errors::{RPCError, ReplicationClosed, StreamingError, Unreachable};
use openraft::impls::BasicNode;
use openraft::network::{Backoff, RPCOption, RaftNetworkFactory, RaftNetworkV2};
use openraft::raft::{
    AppendEntriesRequest, AppendResult, SnapshotResponse, TransferLeaderRequest, TransferLeaderResponse, VoteRequest,
    VoteResponse,
};
use openraft::type_config::alias::SnapshotOf;
use rollcall_peer::{PeerError, Peers, Request, SILENCE};

use super::messages::{Append, Canvass, HandOver};
use super::{Snapshot, Types, Vote, time_for, transfer};

const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// A standalone server has no peers. Nodes are found by id, so the addresses in the membership are not used here.
pub(super) struct Network(pub(super) Option<Arc<Peers>>);

pub(super) struct Line {
    peers: Option<Arc<Peers>>,
    node: u64,
}

fn unreachable(error: impl Error + 'static) -> Unreachable<Types> {
    Unreachable::new(&error)
}

impl Line {
    fn peers(&self) -> Result<&Peers, Unreachable<Types>> {
        self.peers.as_deref().ok_or_else(|| unreachable(PeerError::Unreachable("this node has no peers".into())))
    }

    async fn call<R: Request>(&self, request: R, bytes: usize) -> Result<R::Reply, Unreachable<Types>> {
        self.peers()?.call(self.node, &request, SILENCE + time_for(bytes)).await.map_err(unreachable)
    }
}

impl RaftNetworkFactory<Types> for Network {
    type Network = Line;

    async fn new_client(&mut self, node: u64, _: &BasicNode) -> Line {
        Line { peers: self.0.clone(), node }
    }
}

impl RaftNetworkV2<Types> for Line {
    type SnapshotData = Snapshot;

    async fn append_entries(
        &mut self,
        request: AppendEntriesRequest<Types>,
        _: RPCOption,
    ) -> Result<AppendResult<Types>, RPCError<Types>> {
        let append = Append::new(&request).map_err(unreachable)?;
        let bytes = append.bytes();
        Ok(self.call(append, bytes).await?.result())
    }

    async fn vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        Ok(self.call(Canvass::new(&request), 0).await?.response())
    }

    async fn pre_vote(
        &mut self,
        request: VoteRequest<Types>,
        _: RPCOption,
    ) -> Result<VoteResponse<Types>, RPCError<Types>> {
        Ok(self.call(Canvass::on_trial(&request), 0).await?.response())
    }

    async fn transfer_leader(
        &mut self,
        request: TransferLeaderRequest<Types>,
        _: RPCOption,
    ) -> Result<TransferLeaderResponse<Types>, RPCError<Types>> {
        Ok(Ok(self.call(HandOver::new(&request), 0).await?))
    }

    async fn full_snapshot(
        &mut self,
        vote: Vote,
        snapshot: SnapshotOf<Types, Snapshot>,
        cancelled: impl Future<Output = ReplicationClosed> + Send + 'static,
        _: RPCOption,
    ) -> Result<SnapshotResponse<Types>, StreamingError<Types>> {
        tokio::select! {
            biased;
            closed = cancelled => Err(closed.into()),
            sent = transfer::send(self.peers()?, self.node, vote, snapshot) => {
                Ok(SnapshotResponse::new(sent.map_err(unreachable)?))
            }
        }
    }

    fn backoff(&self) -> Option<Backoff> {
        Some(Backoff::new(std::iter::repeat(RETRY_PAUSE)))
    }
}
