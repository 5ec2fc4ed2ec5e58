use std::io;
use std::sync::Arc;

use futures_util::{Stream, TryStreamExt};
use openraft::RaftSnapshotBuilder;
use openraft::storage::{EntryResponder, RaftStateMachine};
use openraft::type_config::alias::SnapshotOf;

use super::{LogId, Snapshot, SnapshotMeta, StoredMembership, Types};
use crate::disk::Writer;
use crate::state::State;

/// [`State`] as openraft's state machine. The rows in the database are its snapshot; later changes are replayed from
/// the log after a restart.
#[derive(Clone)]
pub(crate) struct Machine {
    pub(super) state: Arc<State>,
    pub(super) writer: Writer,
}

impl RaftStateMachine<Types> for Machine {
    type SnapshotData = Snapshot;
    type SnapshotBuilder = Self;

    async fn applied_state(&mut self) -> io::Result<(Option<LogId>, StoredMembership)> {
        let position = self.state.position();
        Ok((position.last_log_id, position.last_membership))
    }

    async fn apply<S>(&mut self, mut entries: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<Types>>> + Unpin + Send,
    {
        while let Some((entry, responder)) = entries.try_next().await? {
            let outcomes = self.state.apply(entry)?;
            if let Some(responder) = responder {
                responder.send(outcomes);
            }
        }
        Ok(())
    }

    async fn get_snapshot_builder(&mut self) -> Self {
        self.clone()
    }

    async fn install_snapshot(&mut self, meta: &SnapshotMeta, snapshot: Snapshot) -> io::Result<()> {
        let (state, position) = (self.state.clone(), meta.clone());
        Ok(self.writer.run(move || state.install(position, snapshot)).await?)
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<SnapshotOf<Types, Snapshot>>> {
        let current = Snapshot::of(&self.state.disk)?;
        Ok(current.meta.last_log_id.is_some().then_some(current))
    }
}

impl RaftSnapshotBuilder<Types> for Machine {
    type SnapshotData = Snapshot;

    async fn build_snapshot(&mut self) -> io::Result<SnapshotOf<Types, Snapshot>> {
        let state = self.state.clone();
        Ok(self.writer.run(move || state.flush().and_then(|()| Snapshot::of(&state.disk))).await?)
    }
}
