//! Sends changes to Rollcall, in batches.

use http::Method;
use rollcall_migration::item::Item;
use rollcall_migration::{Batch, Change, Verdict};
use rollcall_operations::Code;

use crate::client::{Client, ClientError};

/// A batch ends with the change that takes it past either.
const BATCH_BYTES: usize = 4 << 20;
const BATCH_CHANGES: usize = 1000;

pub(super) struct Destination<'a> {
    pub(super) client: &'a Client,
    pub(super) overwrite: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Write,
    Compare,
}

pub(super) fn addition(item: Item) -> Change {
    Change { item, before: None, gone: false }
}

impl Destination<'_> {
    /// A verdict for each change, in order.
    pub(super) async fn send(
        &self,
        changes: &[Change],
        mode: Mode,
        progress: &dyn Fn(usize, usize),
    ) -> Result<Vec<Verdict>, ClientError> {
        let mut verdicts = Vec::with_capacity(changes.len());
        while verdicts.len() < changes.len() {
            let mut bytes = 0;
            let fitting = changes[verdicts.len()..].iter().take(BATCH_CHANGES).take_while(|change| {
                let has_room = bytes < BATCH_BYTES;
                bytes += serde_json::to_vec(change).map_or(0, |json| json.len());
                has_room
            });
            let batch = Batch {
                compare_only: mode == Mode::Compare,
                overwrite: self.overwrite,
                changes: fitting.cloned().collect(),
            };
            let given: Vec<Verdict> = self.client.send(Method::POST, "/migration", &[], &batch).await?;
            if given.len() != batch.changes.len() {
                return Err(Code::Unavailable.because("the server did not give a verdict for each item").into());
            }
            verdicts.extend(given);
            progress(verdicts.len(), changes.len());
        }
        Ok(verdicts)
    }
}
