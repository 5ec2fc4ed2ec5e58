//! Keeps the database readable when the disk refuses a write.
//!
//! After one failed write redb refuses everything, reads included. So it is never told: the failed operation and all
//! later ones are held in memory, in order, and the file stays as a crash at that moment would have left it. The store
//! sees the failure here and stops writing, which bounds what is held.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;
use redb::{BackendError, StorageBackend};

use crate::StoreError;

#[derive(Clone, Copy, Debug)]
enum Operation<D> {
    Write { offset: u64, data: D },
    SetLen(u64),
    Sync,
}

#[derive(Debug)]
struct Backlog {
    cause: StoreError,
    operations: VecDeque<Operation<Vec<u8>>>,
}

#[derive(Debug)]
pub(super) struct Spill {
    file: Box<dyn StorageBackend>,
    path: PathBuf,
    backlog: RwLock<Option<Backlog>>,
}

impl Spill {
    pub(super) fn new(file: impl StorageBackend, path: &Path) -> Self {
        Self { file: Box::new(file), path: path.into(), backlog: RwLock::new(None) }
    }

    pub(super) fn health(&self) -> Result<(), StoreError> {
        self.backlog.read().as_ref().map_or(Ok(()), |backlog| Err(backlog.cause.clone()))
    }

    /// Retries what was held back. Only a full disk is retried: any other failure may have lost earlier writes.
    pub(super) fn resume(&self) -> Result<(), StoreError> {
        let mut guard = self.backlog.write();
        let Some(backlog) = guard.as_mut() else { return Ok(()) };
        if !matches!(backlog.cause, StoreError::DiskFull { .. }) {
            return Err(backlog.cause.clone());
        }
        while let Some(operation) = backlog.operations.front() {
            self.perform(operation).inspect_err(|cause| backlog.cause = cause.clone())?;
            backlog.operations.pop_front();
        }
        *guard = None;
        Ok(())
    }

    fn perform(&self, operation: &Operation<impl AsRef<[u8]>>) -> Result<(), StoreError> {
        let result = match operation {
            Operation::Write { offset, data } => self.file.write(*offset, data.as_ref()),
            Operation::SetLen(len) => self.file.set_len(*len),
            Operation::Sync => self.file.sync_data(),
        };
        result.map_err(|error| match error {
            // A failed sync may have dropped the pages it was to write, so it is final even when space was the cause.
            BackendError::Io(error) if !matches!(operation, Operation::Sync) => StoreError::io(&self.path, &error),
            other => StoreError::Io { path: self.path.clone(), reason: other.to_string() },
        })
    }

    fn perform_or_hold(&self, operation: Operation<&[u8]>) -> Result<(), BackendError> {
        if let Err(cause) = self.health().and_then(|()| self.perform(&operation)) {
            let mut backlog = self.backlog.write();
            let backlog = backlog.get_or_insert_with(|| Backlog { cause, operations: VecDeque::new() });
            backlog.operations.push_back(match operation {
                Operation::Write { offset, data } => Operation::Write { offset, data: data.to_vec() },
                Operation::SetLen(len) => Operation::SetLen(len),
                Operation::Sync => Operation::Sync,
            });
        }
        Ok(())
    }
}

#[derive(Debug)]
pub(super) struct SpillBackend(pub(super) Arc<Spill>);

impl StorageBackend for SpillBackend {
    fn len(&self) -> Result<u64, BackendError> {
        let backlog = self.0.backlog.read();
        let held = backlog.iter().flat_map(|backlog| &backlog.operations);
        Ok(held.fold(self.0.file.len()?, |len, operation| match operation {
            Operation::SetLen(len) => *len,
            _ => len,
        }))
    }

    fn read(&self, start: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let backlog = self.0.backlog.read();
        let Some(backlog) = backlog.as_ref() else { return self.0.file.read(start, out) };
        let end = start + out.len() as u64;
        let within = |offset: u64| (offset.clamp(start, end) - start) as usize;
        let (on_disk, beyond) = out.split_at_mut(within(self.0.file.len()?));
        beyond.fill(0);
        if !on_disk.is_empty() {
            self.0.file.read(start, on_disk)?;
        }
        for operation in &backlog.operations {
            match operation {
                Operation::Write { offset, data } => {
                    let overlap = &mut out[within(*offset)..within(offset + data.len() as u64)];
                    if !overlap.is_empty() {
                        let skipped = start.saturating_sub(*offset) as usize;
                        overlap.copy_from_slice(&data[skipped..skipped + overlap.len()]);
                    }
                }
                Operation::SetLen(len) => out[within(*len)..].fill(0),
                Operation::Sync => {}
            }
        }
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.0.perform_or_hold(Operation::SetLen(len))
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.0.perform_or_hold(Operation::Sync)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.0.perform_or_hold(Operation::Write { offset, data })
    }

    fn close(&self) -> Result<(), BackendError> {
        self.0.file.close()
    }
}
