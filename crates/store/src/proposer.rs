//! The one way into the log: gathers waiting transactions into a batch and hands it to Raft.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};
use tokio::time::Instant;

use crate::raft::{Batch, Engine};
use crate::transaction::Step;
use crate::{Member, Outcome, StoreError};

/// A batch takes no further transaction once it is this large.
const BATCH_BYTES: usize = 1 << 20;

pub(crate) struct Proposal {
    pub(crate) steps: Vec<Step>,
    pub(crate) reply: oneshot::Sender<Result<Outcome, StoreError>>,
    /// Its bytes of the queue's allowance.
    pub(crate) room: OwnedSemaphorePermit,
    pub(crate) since: Instant,
}

pub(crate) enum Request {
    Commit(Proposal),
    Shutdown,
}

pub(crate) struct Proposer {
    pub(crate) engine: Arc<Engine>,
    pub(crate) member: Option<Arc<Member>>,
}

impl Proposer {
    /// Ends, closing the database, at a shutdown request or when the last `Store` is dropped.
    pub(crate) async fn run(self, mut requests: mpsc::UnboundedReceiver<Request>) {
        let state = self.engine.state.clone();
        let mut stopping = false;
        while !stopping {
            let mut next = tokio::select! {
                biased;
                () = state.compaction_due.notified() => {
                    self.engine.compact().await;
                    continue;
                }
                request = requests.recv() => request.or(Some(Request::Shutdown)),
            };
            let (mut proposals, mut bytes) = (Vec::new(), 0);
            while let Some(Request::Commit(proposal)) = next {
                bytes += proposal.room.num_permits();
                proposals.push(proposal);
                next = if bytes < BATCH_BYTES { requests.try_recv().ok() } else { None };
            }
            stopping = next.is_some();
            if !proposals.is_empty() {
                self.propose(proposals).await;
            }
        }
        self.close().await;
    }

    async fn propose(&self, mut proposals: Vec<Proposal>) {
        let batch = Batch(proposals.iter_mut().map(|proposal| std::mem::take(&mut proposal.steps)).collect());
        let outcomes = match &self.member {
            Some(member) => member.write(batch, proposals[0].since).await,
            None => self.write_alone(batch).await,
        };
        for (index, proposal) in proposals.into_iter().enumerate() {
            // The caller may have stopped waiting.
            let _ = proposal.reply.send(outcomes.as_ref().map(|outcomes| outcomes[index]).map_err(Clone::clone));
        }
    }

    async fn write_alone(&self, batch: Batch) -> Result<Vec<Outcome>, StoreError> {
        match self.engine.revive().await?.client_write(batch).await {
            Ok(response) => Ok(response.data),
            Err(error) => {
                let error = self.engine.failure(error);
                self.engine.halt(&error).await;
                Err(error)
            }
        }
    }

    async fn close(self) {
        if let Some(member) = &self.member {
            member.peers().close();
        }
        self.engine.compact().await;
        self.engine.stop().await;
        self.engine.state.drop_observers();
        let disk = self.engine.state.disk.clone();
        if let Err(error) = self.engine.writer.run(move || disk.close()).await {
            tracing::warn!(%error, "the store did not close cleanly; the next start recovers it");
        }
    }
}
