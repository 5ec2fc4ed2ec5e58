//! The one way into the log: gathers waiting transactions into a batch and hands it to Raft.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use crate::disk::Writer;
use crate::raft::{self, Batch, Raft};
use crate::state::State;
use crate::transaction::Step;
use crate::{Outcome, StoreError};

/// A batch takes no further transaction once it is this large.
const BATCH_BYTES: usize = 1 << 20;

pub(crate) struct Proposal {
    pub(crate) steps: Vec<Step>,
    pub(crate) reply: oneshot::Sender<Result<Outcome, StoreError>>,
    /// Its bytes of the queue's allowance.
    pub(crate) room: OwnedSemaphorePermit,
}

pub(crate) enum Request {
    Commit(Proposal),
    Shutdown,
}

pub(crate) struct Proposer {
    state: Arc<State>,
    writer: Writer,
    /// `None` after a failure, since openraft cannot go on once its storage has failed.
    raft: Option<Raft>,
}

impl Proposer {
    pub(crate) async fn start(state: Arc<State>, writer: Writer) -> Result<Self, StoreError> {
        let raft = raft::start(&state, &writer).await?;
        Ok(Self { state, writer, raft: Some(raft) })
    }

    /// Ends, closing the database, at a shutdown request or when the last `Store` is dropped.
    pub(crate) async fn run(mut self, mut requests: mpsc::UnboundedReceiver<Request>) {
        let state = self.state.clone();
        let mut stopping = false;
        while !stopping {
            let mut next = tokio::select! {
                biased;
                () = state.compaction_due.notified() => {
                    self.compact().await;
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

    async fn propose(&mut self, mut proposals: Vec<Proposal>) {
        let batch = Batch(proposals.iter_mut().map(|proposal| std::mem::take(&mut proposal.steps)).collect());
        let outcomes = self.write(batch).await;
        for (index, proposal) in proposals.into_iter().enumerate() {
            // The caller may have stopped waiting.
            let _ = proposal.reply.send(outcomes.as_ref().map(|outcomes| outcomes[index]).map_err(Clone::clone));
        }
    }

    async fn write(&mut self, batch: Batch) -> Result<Vec<Outcome>, StoreError> {
        let raft = match &self.raft {
            Some(raft) => raft,
            None => {
                let disk = self.state.disk.clone();
                self.writer.run(move || disk.resume()).await?;
                let raft = raft::start(&self.state, &self.writer).await?;
                tracing::info!("the store takes writes again");
                self.raft.insert(raft)
            }
        };
        match raft.client_write(batch).await {
            Ok(response) => Ok(response.data),
            Err(error) => {
                let error = raft::failure(&self.state, error);
                self.halt(&error).await;
                Err(error)
            }
        }
    }

    async fn compact(&mut self) {
        if let Some(raft) = &self.raft
            && let Err(error) = raft::compact(raft, &self.state).await.and(self.state.disk.health())
        {
            self.halt(&error).await;
        }
    }

    async fn halt(&mut self, error: &StoreError) {
        tracing::error!(%error, "the store has stopped taking writes");
        if let Some(raft) = self.raft.take() {
            raft::stop(&raft).await;
        }
    }

    async fn close(mut self) {
        self.compact().await;
        if let Some(raft) = &self.raft {
            raft::stop(raft).await;
        }
        self.state.drop_observers();
        let disk = self.state.disk.clone();
        if let Err(error) = self.writer.run(move || disk.close()).await {
            tracing::warn!(%error, "the store did not close cleanly; the next start recovers it");
        }
    }
}
