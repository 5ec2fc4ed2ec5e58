//! What the store answers to other nodes.

use std::sync::Arc;

use rollcall_peer::{Caller, Refusal, Request};

use super::leader::{Forward, ReadPoint};
use super::operations::Amend;
use super::{Lineage, Member};
use crate::StoreError;
use crate::raft::messages::{Append, Canvass, HandOver};
use crate::raft::{Raft, transfer};

fn unable(error: StoreError) -> Refusal {
    Refusal::Unable(error.to_string())
}

impl Member {
    pub(super) fn serve(self: &Arc<Self>) {
        self.pass_to_raft(Append::deliver);
        self.pass_to_raft(Canvass::deliver);
        self.pass_to_raft(HandOver::deliver);
        self.reply(|member, Forward(batch)| async move { member.write_as_leader(crate::raft::Batch(batch)).await });
        self.reply(|member, ReadPoint| async move { member.read_point_as_leader().await });
        self.reply(|member, amend: Amend| async move { member.amend_as_leader(amend).await });
        let member = Arc::clone(self);
        self.peers.converse(transfer::NAME, move |caller, offer, mut channel| {
            let member = Arc::clone(&member);
            async move {
                let _turn = member.receiving.lock().await;
                match member.raft_for(caller).await {
                    Ok(raft) => transfer::receive(&member.engine, raft, offer, &mut channel).await?,
                    Err(error) => channel.refuse(unable(error)).await?,
                }
                Ok(channel)
            }
        });
    }

    fn reply<R: Request, F>(self: &Arc<Self>, reply: fn(Arc<Self>, R) -> F)
    where
        F: Future<Output = R::Reply> + Send + 'static,
    {
        let member = Arc::clone(self);
        self.peers.handle(move |_, request| {
            let reply = reply(Arc::clone(&member), request);
            async move { Ok(reply.await) }
        });
    }

    fn pass_to_raft<R: Request, F>(self: &Arc<Self>, deliver: fn(R, Raft) -> F)
    where
        F: Future<Output = Result<R::Reply, StoreError>> + Send + 'static,
    {
        let member = Arc::clone(self);
        self.peers.handle(move |caller, request| {
            let member = Arc::clone(&member);
            async move { deliver(request, member.raft_for(caller).await.map_err(unable)?).await.map_err(unable) }
        });
    }

    /// A blank node joins the first cluster whose Raft calls it, and takes part in no other from then on.
    async fn raft_for(&self, caller: Caller) -> Result<Raft, StoreError> {
        let own = || self.lineage.borrow().as_ref().map(|lineage| lineage.cluster);
        if let (None, Some(cluster)) = (own(), caller.cluster) {
            self.settle(|known| known.is_none().then(|| Lineage { cluster, ..Lineage::default() })).await?;
        }
        if caller.cluster.is_none() || caller.cluster != own() {
            return Err(StoreError::unavailable(Refusal::OtherCluster));
        }
        self.engine.running().ok_or_else(|| self.engine.failure("Raft is not running"))
    }
}
