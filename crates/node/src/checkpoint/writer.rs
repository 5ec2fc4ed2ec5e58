use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use rollcall_registry::{Doubt, Family, Registry, Row};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::format::{Frame, MAGIC, Mark};
use crate::Clock;

const INTERVAL: Duration = Duration::from_millis(500);
const FRAME_BYTES: usize = 256 * 1024;
/// Below this size a file is never worth rewriting.
const LEAST_REWRITE_BYTES: usize = 1 << 20;

pub(crate) struct Checkpointer<F: Family> {
    path: PathBuf,
    registry: Arc<Registry<F>>,
    clock: Arc<Clock>,
    doubt: Doubt,
    /// `None` at first, at last and after a failure, when the whole file has to be written.
    log: Option<Log>,
    failing: bool,
}

struct Log {
    file: File,
    bytes: usize,
    /// Its size when it was written anew.
    first_bytes: usize,
    /// The registry's [`Registry::push_bytes`] at that time.
    first_push_bytes: usize,
}

impl Log {
    /// Whether about half of it is out of date. A record takes nearly as much here as in a push, so the growth of the
    /// registry tells what a new file would take.
    fn is_worth_rewriting(&self, push_bytes: usize) -> bool {
        let current = (self.first_bytes + push_bytes).saturating_sub(self.first_push_bytes);
        self.bytes >= LEAST_REWRITE_BYTES.max(2 * current)
    }
}

impl<F: Family> Checkpointer<F> {
    pub(crate) fn new(path: PathBuf, registry: Arc<Registry<F>>, clock: Arc<Clock>, doubt: Doubt) -> Self {
        Self { path, registry, clock, doubt, log: None, failing: false }
    }

    /// Ends with one last write once `stopping` completes.
    pub(crate) async fn run(mut self, disk_blocks: bool, stopping: impl Future<Output = ()>) {
        let (mut stopping, mut last) = (pin!(stopping), false);
        loop {
            let save = move || {
                self.save();
                self
            };
            let written = if disk_blocks { spawn_blocking(save).await } else { Ok(save()) };
            match written {
                Ok(this) if !last => self = this,
                _ => return,
            }
            last = timeout(INTERVAL, &mut stopping).await.is_ok();
            // A stop turns every connection's records provisional, so appending would double what the start reads.
            self.log.take_if(|_| last);
        }
    }

    pub(super) fn save(&mut self) {
        let outcome = match self.log.take() {
            Some(log) if !log.is_worth_rewriting(self.registry.push_bytes()) => self.append(log),
            _ => self.rewrite(),
        };
        match (&outcome, self.failing) {
            (Err(error), false) => tracing::error!(path = %self.path.display(), %error, "cannot write the checkpoint"),
            (Ok(_), true) => tracing::info!(path = %self.path.display(), "the checkpoint is being written again"),
            _ => {}
        }
        self.failing = outcome.is_err();
        self.log = outcome.ok();
    }

    /// A frame is written even if nothing changed, to show that the file is current.
    fn append(&self, mut log: Log) -> io::Result<Log> {
        if self.write_rows(&mut log, |each| self.registry.take_changes(each))? > 0 {
            log.file.sync_data()?;
        }
        Ok(log)
    }

    fn rewrite(&self) -> io::Result<Log> {
        let draft = self.path.with_extension("new");
        // Metadata may hold secrets.
        let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        let mut log = Log { file, bytes: 0, first_bytes: 0, first_push_bytes: self.registry.push_bytes() };
        log.file.write_all(MAGIC)?;
        self.write_rows(&mut log, |each| self.registry.take_all(each))?;
        log.file.sync_data()?;
        fs::rename(&draft, &self.path)?;
        log.first_bytes = log.bytes;
        Ok(log)
    }

    /// Returns how many rows `source` gave.
    fn write_rows(&self, log: &mut Log, source: impl FnOnce(&mut dyn FnMut(Row<F>))) -> io::Result<usize> {
        let now = self.clock.now();
        let new_frame = || Frame::new(Mark { epoch_ms: now.epoch_ms, tick: now.tick, doubt: self.doubt });
        let mut flush = |frame: &mut Frame| {
            log.bytes += frame.len();
            log.file.write_all(frame.sealed())
        };
        let mut frame = new_frame().map_err(io::Error::other)?;
        let mut add = |row: Row<F>| {
            if frame.len() > FRAME_BYTES {
                flush(&mut frame)?;
                frame = new_frame().map_err(io::Error::other)?;
            }
            frame.push(&row).map_err(io::Error::other)
        };
        let (mut outcome, mut rows) = (Ok(()), 0);
        source(&mut |row| {
            rows += 1;
            if outcome.is_ok() {
                outcome = add(row);
            }
        });
        outcome?;
        flush(&mut frame)?;
        Ok(rows)
    }
}
