//! Raft's log. Compaction keeps it short, so all of it is in memory and the database is read at the start only.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::io;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;
use std::time::Duration;

use openraft::storage::{IOFlushed, RaftLogStorage};
use openraft::{LogState, RaftLogReader};
use parking_lot::Mutex;
use redb::ReadableTable;

use super::format::{self, Ballot, Place};
use super::{Entry, LogId, Payload, Types, Vote};
use crate::StoreError;
use crate::disk::{COMMITTED, Disk, LOG, META, PURGED, VOTE, Writer};

/// What is sent to a follower at once.
const APPEND_BYTES: usize = 2 << 20;
/// How long the newest commit waits for an append whose sync it can share.
const COMMITTED_LAG: Duration = Duration::from_millis(10);

struct Contents {
    vote: Option<Vote>,
    purged: Option<LogId>,
    entries: BTreeMap<u64, Entry>,
    /// The last committed entry, until it has been handed to the writer.
    unsaved: Option<LogId>,
}

#[derive(Clone)]
pub(super) struct Log {
    contents: Arc<Mutex<Contents>>,
    disk: Arc<Disk>,
    writer: Writer,
    /// A node that starts without a leader applies the log as far as it knows it to be committed.
    /// A standalone server has no need of that.
    notes_commits: bool,
}

impl Log {
    pub(super) fn load(disk: Arc<Disk>, writer: Writer, notes_commits: bool) -> Result<Self, StoreError> {
        let entries = disk.read(|view| {
            let log = view.open_table(LOG)?;
            let decoded = log.iter()?.map(|pair| pair.map(|(_, stored)| format::decode_entry(stored.value())));
            Ok(decoded.collect::<Result<Result<Vec<_>, _>, _>>()?)
        })??;
        let contents = Contents {
            vote: disk.meta::<Ballot>(VOTE)?.map(Vote::from),
            purged: disk.meta::<Place>(PURGED)?.map(LogId::from),
            entries: entries.into_iter().map(|entry| (entry.log_id.index, entry)).collect(),
            unsaved: None,
        };
        Ok(Self { contents: Arc::new(Mutex::new(contents)), disk, writer, notes_commits })
    }

    /// Appends an entry while Raft is not running.
    pub(super) async fn force(self, entry: Entry) -> Result<(), StoreError> {
        self.writer.run(move || persist(&self.disk, &[entry], None)).await
    }
}

fn persist(disk: &Disk, entries: &[Entry], committed: Option<LogId>) -> Result<(), StoreError> {
    disk.health()?;
    if entries.is_empty() && committed.is_none() {
        return Ok(());
    }
    let committed = committed.map(|last| format::encode(&Place::from(last))).transpose()?;
    disk.write(|transaction| {
        let mut log = transaction.open_table(LOG)?;
        entries.iter().try_for_each(|entry| format::insert_entry(&mut log, entry))?;
        if let Some(committed) = &committed {
            transaction.open_table(META)?.insert(COMMITTED, &committed[..])?;
        }
        Ok(())
    })?;
    let Some(first) = entries.first() else { return Ok(()) };
    // These writes are about to be reported as failed, so they must not take effect once the disk has room again.
    disk.health().or_else(|cause| remove_from(disk, first.log_id.index).and(Err(cause)))
}

fn remove_from(disk: &Disk, first: u64) -> Result<(), StoreError> {
    disk.write(|transaction| Ok(transaction.open_table(LOG)?.retain_in(first.., |_, _| false)?))
}

impl RaftLogReader<Types> for Log {
    async fn try_get_log_entries<R: RangeBounds<u64> + Clone + Debug + Send>(
        &mut self,
        range: R,
    ) -> io::Result<Vec<Entry>> {
        let contents = self.contents.lock();
        let onwards = contents.entries.range((range.start_bound(), Bound::Unbounded));
        Ok(onwards.take_while(|(index, _)| range.contains(index)).map(|(_, entry)| entry.clone()).collect())
    }

    async fn limited_get_log_entries(&mut self, start: u64, end: u64) -> io::Result<Vec<Entry>> {
        let (contents, mut bytes) = (self.contents.lock(), 0);
        let fits = |entry: &&Entry| {
            let weight = if let Payload::Normal(batch) = &entry.payload { batch.weight() } else { 0 };
            bytes += weight;
            bytes - weight < APPEND_BYTES
        };
        Ok(contents.entries.range(start..end.max(start)).map(|(_, entry)| entry).take_while(fits).cloned().collect())
    }

    async fn read_vote(&mut self) -> io::Result<Option<Vote>> {
        Ok(self.contents.lock().vote)
    }
}

impl RaftLogStorage<Types> for Log {
    type LogReader = Self;

    async fn get_log_state(&mut self) -> io::Result<LogState<Types>> {
        let contents = self.contents.lock();
        let last = contents.entries.last_key_value().map(|(_, entry)| entry.log_id);
        Ok(LogState { last_purged_log_id: contents.purged, last_log_id: last.or(contents.purged) })
    }

    async fn get_log_reader(&mut self) -> Self {
        self.clone()
    }

    async fn save_vote(&mut self, vote: &Vote) -> io::Result<()> {
        let (disk, ballot) = (self.disk.clone(), format::encode(&Ballot::from(*vote))?);
        let save = move || {
            disk.write(|transaction| Ok(transaction.open_table(META)?.insert(VOTE, &ballot[..]).map(drop)?))?;
            disk.health()
        };
        self.writer.run(save).await?;
        self.contents.lock().vote = Some(*vote);
        Ok(())
    }

    /// The task ends after [`COMMITTED_LAG`].
    async fn save_committed(&mut self, committed: Option<LogId>) -> io::Result<()> {
        if self.notes_commits && std::mem::replace(&mut self.contents.lock().unsaved, committed).is_none() {
            let Self { contents, disk, writer, .. } = self.clone();
            tokio::spawn(async move {
                tokio::time::sleep(COMMITTED_LAG).await;
                let unsaved = contents.lock().unsaved.take();
                // If this fails, so does the next append.
                let _ = writer.submit(move || drop(persist(&disk, &[], unsaved)));
            });
        }
        Ok(())
    }

    async fn read_committed(&mut self) -> io::Result<Option<LogId>> {
        let committed = self.disk.meta::<Place>(COMMITTED)?.map(LogId::from);
        // A leader commits what a majority has, which need not include itself.
        let is_held =
            |last: &LogId| self.contents.lock().entries.get(&last.index).is_some_and(|entry| entry.log_id == *last);
        Ok(committed.filter(is_held))
    }

    async fn append<I>(&mut self, entries: I, flushed: IOFlushed<Types>) -> io::Result<()>
    where
        I: IntoIterator<Item = Entry> + Send,
    {
        let (disk, entries) = (self.disk.clone(), Vec::from_iter(entries));
        self.contents.lock().entries.extend(entries.iter().map(|entry| (entry.log_id.index, entry.clone())));
        let committed = self.contents.lock().unsaved.take();
        let append = move || flushed.io_completed(persist(&disk, &entries, committed).map_err(io::Error::from));
        Ok(self.writer.submit(append)?)
    }

    async fn truncate_after(&mut self, last: Option<LogId>) -> io::Result<()> {
        let (disk, first) = (self.disk.clone(), last.map_or(0, |last| last.index + 1));
        self.contents.lock().entries.split_off(&first);
        Ok(self.writer.run(move || remove_from(&disk, first).and(disk.health())).await?)
    }

    async fn purge(&mut self, through: LogId) -> io::Result<()> {
        {
            let mut contents = self.contents.lock();
            contents.entries = contents.entries.split_off(&(through.index + 1));
            contents.purged = Some(through);
        }
        let (disk, place) = (self.disk.clone(), format::encode(&Place::from(through))?);
        let purge = move || {
            disk.write_lazily(|transaction| {
                transaction.open_table(LOG)?.retain_in(..=through.index, |_, _| false)?;
                transaction.open_table(META)?.insert(PURGED, &place[..])?;
                Ok(())
            })
        };
        Ok(self.writer.run(purge).await?)
    }
}
