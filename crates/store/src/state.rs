//! The applied state: its rows, its place in the log, and those who follow it.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::backup::Image;
use crate::disk::{APPLIED, Disk, META, ROWS};
use crate::raft::format::{self, Applied};
use crate::raft::{Batch, Entry, Payload, Snapshot, SnapshotMeta, StoredMembership, time_for};
use crate::rows::{Rows, Write};
use crate::{Outcome, Revision, Row, Scan, StoreError, Table};

/// How much log may build up before it is compacted. It bounds memory and the replay after a crash.
const COMPACT_AFTER_BYTES: usize = 4 << 20;

/// One row's change, as an observer is told of it.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    pub table: Table,
    pub key: &'a [u8],
    /// `None` when the row was deleted.
    pub row: Option<&'a Row>,
    /// The row was already there when the observer was added.
    pub replayed: bool,
}

pub(crate) type Callback = Box<dyn FnMut(Change<'_>) -> Result<(), StoreError> + Send>;

struct Observer {
    tables: Vec<Table>,
    callback: Callback,
}

/// Locked for the whole of a change, so that a new observer joins between two of them.
struct Progress {
    position: SnapshotMeta,
    observers: Vec<Observer>,
    unflushed_bytes: usize,
}

impl Progress {
    fn tell(&mut self, writes: &[Write]) {
        for (address, row) in writes {
            for Observer { tables, callback } in &mut self.observers {
                if let Some((table, key)) = tables.iter().find_map(|table| Some((*table, table.key_of(address)?)))
                    && let Err(error) = callback(Change { table, key, row: row.as_ref(), replayed: false })
                {
                    tracing::error!(%error, table = table.name(), "a committed change could not be followed");
                }
            }
        }
    }
}

pub(crate) struct State {
    pub(crate) disk: Arc<Disk>,
    pub(crate) compaction_due: Notify,
    progress: Mutex<Progress>,
    rows: RwLock<Rows>,
    busy_until: Mutex<Instant>,
}

impl State {
    pub(crate) fn load(disk: Arc<Disk>) -> Result<Arc<Self>, StoreError> {
        let applied: Applied = disk.meta(APPLIED)?.unwrap_or_default();
        let rows = RwLock::new(Rows::at(applied.revision));
        let progress = Progress { position: applied.position()?, observers: Vec::new(), unflushed_bytes: 0 };
        Ok(Arc::new(Self {
            disk,
            compaction_due: Notify::new(),
            progress: Mutex::new(progress),
            rows,
            busy_until: Mutex::new(Instant::now()),
        }))
    }

    pub(crate) fn get(&self, table: Table, key: &[u8]) -> Result<Option<Row>, StoreError> {
        self.rows.read().get(&self.disk, &table.address(key))
    }

    pub(crate) fn scan(&self, table: Table, scan: &Scan) -> Result<Vec<(Bytes, Row)>, StoreError> {
        self.rows.read().scan(&self.disk, table, scan)
    }

    pub(crate) fn image(&self) -> Result<Image, StoreError> {
        // A snapshot that is being installed reaches the database before it reaches `rows`.
        let _between_changes = self.progress.lock();
        Image::of(&self.rows.read(), &self.disk)
    }

    pub(crate) fn revision(&self) -> Revision {
        self.rows.read().revision
    }

    /// Until when the slowest disk that is allowed for may be busy with what has been applied. Every member writes an
    /// entry out as rows and then drops it from its log, and the next entry's sync waits behind both.
    pub(crate) fn busy_until(&self) -> Instant {
        *self.busy_until.lock()
    }

    /// Visits a table a page at a time, so that it is never in memory whole. The caller holds `progress`.
    fn visit(
        &self,
        table: Table,
        mut visitor: impl FnMut(&[u8], &Row) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let mut scan = Scan::all().limit(64);
        loop {
            let page = self.scan(table, &scan)?;
            let Some((last, _)) = page.last() else { return Ok(()) };
            scan = scan.after(last);
            page.iter().try_for_each(|(key, row)| visitor(key, row))?;
        }
    }

    pub(crate) fn observe(&self, tables: &[Table], mut callback: Callback) -> Result<(), StoreError> {
        let mut progress = self.progress.lock();
        for &table in tables {
            self.visit(table, |key, row| callback(Change { table, key, row: Some(row), replayed: true }))?;
        }
        progress.observers.push(Observer { tables: tables.to_vec(), callback });
        Ok(())
    }

    /// Observers often hold the store, which would otherwise never be freed.
    pub(crate) fn drop_observers(&self) {
        let observers = std::mem::take(&mut self.progress.lock().observers);
        drop(observers);
    }

    pub(crate) fn position(&self) -> SnapshotMeta {
        self.progress.lock().position.clone()
    }

    /// `None` while a change is under way, which for a snapshot may be long.
    pub(crate) fn members_if_at_rest(&self) -> Option<StoredMembership> {
        Some(self.progress.try_lock()?.position.last_membership.clone())
    }

    pub(crate) fn apply(&self, entry: Entry) -> Result<Vec<Outcome>, StoreError> {
        let mut progress = self.progress.lock();
        let mut outcomes = Vec::new();
        match entry.payload {
            Payload::Blank => {}
            Payload::Membership(members) => {
                progress.position.last_membership = StoredMembership::new(Some(entry.log_id), members);
            }
            Payload::Normal(batch) => outcomes = self.execute(&mut progress, &batch)?,
        }
        progress.position.last_log_id = Some(entry.log_id);
        Ok(outcomes)
    }

    fn execute(&self, progress: &mut Progress, batch: &Batch) -> Result<Vec<Outcome>, StoreError> {
        let mut outcomes = Vec::with_capacity(batch.0.len());
        let mut writes = Vec::new();
        for steps in batch.0.iter() {
            let tables = progress.observers.iter().flat_map(|observer| &observer.tables);
            let observed = |address: &[u8]| tables.clone().any(|table| table.key_of(address).is_some());
            outcomes.push(self.rows.write().execute(&self.disk, steps, observed, &mut writes)?);
            progress.tell(&writes);
            writes.clear();
        }
        let weight = batch.weight();
        let was_due = progress.unflushed_bytes >= COMPACT_AFTER_BYTES;
        progress.unflushed_bytes += weight;
        let busy_until = self.busy_until().max(Instant::now() + 2 * time_for(weight));
        *self.busy_until.lock() = busy_until;
        if !was_due && progress.unflushed_bytes >= COMPACT_AFTER_BYTES {
            self.compaction_due.notify_one();
        }
        Ok(outcomes)
    }

    /// Writes the recent changes to the database, which makes it the current snapshot. Runs on the writer.
    pub(crate) fn flush(&self) -> Result<(), StoreError> {
        let (position, revision, writes) = {
            let mut progress = self.progress.lock();
            progress.unflushed_bytes = 0;
            let rows = self.rows.read();
            (progress.position.clone(), rows.revision, rows.unflushed())
        };
        let applied = format::encode(&Applied::new(&position, revision))?;
        self.disk.write(|transaction| {
            let mut rows = transaction.open_table(ROWS)?;
            let mut stored = Vec::new();
            for (address, row) in &writes {
                match row {
                    Some(row) => {
                        row.encode(address, &mut stored);
                        rows.insert(&address[..], &stored[..])?
                    }
                    None => rows.remove(&address[..])?,
                };
            }
            transaction.open_table(META)?.insert(APPLIED, &applied[..])?;
            Ok(())
        })?;
        self.rows.write().flushed(revision);
        Ok(())
    }

    /// Replaces everything by a snapshot and tells observers the difference. Runs on the writer.
    pub(crate) fn install(&self, position: SnapshotMeta, snapshot: Snapshot) -> Result<(), StoreError> {
        // With no recent changes on top, readers go from the old state to the new in the database's one commit.
        self.flush()?;
        let mut progress = self.progress.lock();
        let mut tables: Vec<Table> = progress.observers.iter().flat_map(|observer| observer.tables.clone()).collect();
        tables.sort_by_key(|table| table.name());
        tables.dedup();
        let mut before = BTreeMap::new();
        for &table in &tables {
            self.visit(table, |key, row| {
                before.insert(table.address(key), row.clone());
                Ok(())
            })?;
        }

        let revision = snapshot.revision;
        snapshot.replace(&self.disk, &position)?;
        *self.rows.write() = Rows::at(revision);
        progress.position = position;

        let mut changed = Vec::new();
        for &table in &tables {
            self.visit(table, |key, row| {
                let address = table.address(key);
                if before.remove(&address).as_ref() != Some(row) {
                    changed.push((address, Some(row.clone())));
                }
                Ok(())
            })?;
        }
        changed.sort_by_key(|(_, row)| row.as_ref().map(|row| row.revision));
        let deleted = before.into_keys().map(|address| (address, None));
        progress.tell(&deleted.chain(changed).collect::<Vec<_>>());
        self.disk.health()
    }
}
