//! This node's journal with its past. Requests write to memory only, and a task here moves that to disk.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rollcall_node::Node;
use rollcall_registry::journal::{Entry, Journal, SubjectKind};
use tokio::time::sleep;

use super::files::Files;

const SAVE_EVERY: Duration = Duration::from_secs(1);
/// Entries are saved out of an allowance, so that a storm that goes on does not cost its requests any speed. While the
/// allowance is spent they wait in memory, where newer ones may push them out. Only routine ones count.
const ALLOWANCE: i64 = 150_000;
const ALLOWANCE_PER_SAVE: i64 = 2000;

pub(crate) struct Archive {
    journal: Arc<Journal>,
    /// Held while entries move, so that a reader finds each either on disk or unsaved. `None` without a data directory.
    files: Option<Mutex<Files>>,
}

impl Archive {
    /// The task ends with a last save when the node stops.
    pub(crate) fn start(node: &Node, data_dir: Option<&Path>) -> Arc<Self> {
        let files = data_dir.map(|directory| Mutex::new(Files::new(directory.join("journal"))));
        let archive = Arc::new(Self { journal: Arc::clone(node.journal()), files });
        if data_dir.is_some() {
            node.tasks().spawn(Arc::clone(&archive).keep_saving(node.tasks().stopping()));
        }
        archive
    }

    /// Runs `work` where it may wait for the disk.
    pub(super) async fn consult<R: Default + Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&Self) -> R + Send + 'static,
    ) -> R {
        tokio::task::spawn_blocking(move || work(&self)).await.unwrap_or_default()
    }

    /// Oldest first.
    pub(super) fn about(&self, kind: SubjectKind, subject: &str) -> Vec<Entry> {
        self.with_the_past(|files| files.about(kind, subject), || self.journal.about(kind, subject))
    }

    /// Oldest first.
    pub(super) fn audit_trail(&self) -> Vec<Entry> {
        self.with_the_past(Files::audit_trail, || self.journal.unsaved_audit())
    }

    fn with_the_past(
        &self,
        saved: impl FnOnce(&Files) -> Vec<Entry>,
        unsaved: impl FnOnce() -> Vec<Entry>,
    ) -> Vec<Entry> {
        let files = self.files.as_ref().map(Mutex::lock);
        let mut entries = files.as_deref().map(saved).unwrap_or_default();
        entries.extend(unsaved());
        entries.sort_by_key(|entry| (entry.epoch_ms, entry.trail()));
        entries
    }

    /// Returns how many routine entries were saved. Those that the disk refuses are lost.
    fn save(&self, has_allowance: bool) -> io::Result<usize> {
        let Some(mut files) = self.files.as_ref().map(Mutex::lock) else { return Ok(0) };
        let routine = has_allowance.then(|| self.journal.take_routine()).into_iter().flatten();
        let mut count = 0;
        files.append(self.journal.take_reserved().chain(routine.inspect(|_| count += 1)))?;
        Ok(count)
    }

    async fn keep_saving(self: Arc<Self>, stopping: impl Future<Output = ()>) {
        let (mut stopping, mut allowance, mut failing) = (std::pin::pin!(stopping), ALLOWANCE, false);
        loop {
            let is_last = tokio::select! {
                () = sleep(SAVE_EVERY) => false,
                () = &mut stopping => true,
            };
            allowance = ALLOWANCE.min(allowance + ALLOWANCE_PER_SAVE);
            if self.journal.has_unsaved() {
                let has_allowance = allowance > 0 || is_last;
                let outcome = Arc::clone(&self).consult(move |archive| Some(archive.save(has_allowance))).await;
                match &outcome {
                    Some(Ok(count)) => allowance -= *count as i64,
                    Some(Err(error)) if !failing => tracing::warn!(%error, "the journal cannot be saved"),
                    _ => {}
                }
                failing = matches!(outcome, Some(Err(_)));
            }
            if is_last {
                return;
            }
        }
    }
}
