//! The redb database and the files around it.

mod directory;
mod spill;
mod writer;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;
use redb::{
    Database, Durability, ReadTransaction, ReadableDatabase, ReadableTable, StorageBackend, TableDefinition,
    WriteTransaction,
};
use serde::de::DeserializeOwned;

pub(crate) use self::directory::{DATABASE, IDENTITY, open_directory};
use self::spill::{Spill, SpillBackend};
pub(crate) use self::writer::Writer;
use crate::StoreError;
use crate::member::Lineage;
use crate::raft::format::{self, FORMAT};

pub(crate) const ROWS: TableDefinition<&[u8], &[u8]> = TableDefinition::new("rows");
pub(crate) const LOG: TableDefinition<u64, &[u8]> = TableDefinition::new("log");
pub(crate) const META: TableDefinition<&str, &[u8]> = TableDefinition::new("meta");
/// The rows of a snapshot that is being received.
pub(crate) const INCOMING: TableDefinition<&[u8], &[u8]> = TableDefinition::new("incoming");

const CLUSTER: &str = "cluster";
const NODE: &str = "node";
pub(crate) const VOTE: &str = "vote";
pub(crate) const PURGED: &str = "purged";
pub(crate) const COMMITTED: &str = "committed";
pub(crate) const APPLIED: &str = "applied";

/// Small, because hot state is kept in memory by its owners and the kernel caches the file.
const CACHE_BYTES: usize = 4 << 20;

pub(crate) struct Disk {
    path: PathBuf,
    spill: Arc<Spill>,
    /// `None` once closed. The directory's lock comes second so that it is released last.
    open: RwLock<Option<(Database, Option<File>)>>,
}

impl Disk {
    /// Verifies the database that `backend` holds, or makes one for a new node if it is empty.
    pub(crate) fn open(backend: impl StorageBackend, path: &Path, lock: Option<File>) -> Result<Self, StoreError> {
        let spill = Arc::new(Spill::new(backend, path));
        let is_new = SpillBackend(spill.clone()).len().is_ok_and(|len| len == 0);
        let database = Database::builder()
            .set_cache_size(CACHE_BYTES)
            .set_check_integrity_on_open(!is_new)
            .create_with_backend(SpillBackend(spill.clone()))
            .map_err(|error| StoreError::database(path, error.into()))?;
        let disk = Self { path: path.into(), spill, open: RwLock::new(Some((database, lock))) };
        if is_new {
            let node = format::encode(&fastrand::u64(1..))?;
            disk.write(|transaction| {
                transaction.open_table(ROWS)?;
                transaction.open_table(LOG)?;
                transaction.open_table(META)?.insert(NODE, &node[..])?;
                Ok(())
            })?;
        }
        disk.health()?;
        Ok(disk)
    }

    pub(crate) fn node(&self) -> Result<u64, StoreError> {
        self.meta(NODE)?.ok_or_else(|| StoreError::damaged(self.path.display(), "it names no node"))
    }

    pub(crate) fn lineage(&self) -> Result<Option<Lineage>, StoreError> {
        self.meta(CLUSTER)
    }

    pub(crate) fn set_lineage(&self, lineage: &Lineage) -> Result<(), StoreError> {
        let stored = format::encode(lineage)?;
        self.write(|transaction| Ok(transaction.open_table(META)?.insert(CLUSTER, &stored[..]).map(drop)?))?;
        self.health()
    }

    pub(crate) fn error(&self, error: impl Into<redb::Error>) -> StoreError {
        StoreError::database(&self.path, error.into())
    }

    fn with_database<T>(&self, action: impl FnOnce(&Database) -> Result<T, redb::Error>) -> Result<T, StoreError> {
        let open = self.open.read_recursive();
        let (database, _) = open.as_ref().ok_or(StoreError::Closed)?;
        action(database).map_err(|error| self.error(error))
    }

    pub(crate) fn read<T>(
        &self,
        reader: impl FnOnce(&ReadTransaction) -> Result<T, redb::Error>,
    ) -> Result<T, StoreError> {
        self.with_database(|database| reader(&database.begin_read()?))
    }

    pub(crate) fn meta<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, StoreError> {
        let stored = self.read(|view| Ok(view.open_table(META)?.get(name)?.map(|stored| stored.value().to_vec())))?;
        stored.map(|stored| format::decode(&stored)).transpose()
    }

    /// Commits and syncs. The change is on disk only if [`Disk::health`] is still good afterwards.
    pub(crate) fn write(
        &self,
        change: impl FnOnce(&WriteTransaction) -> Result<(), redb::Error>,
    ) -> Result<(), StoreError> {
        self.commit(Durability::Immediate, change)
    }

    /// Commits a change that may be lost until the next [`Disk::write`].
    pub(crate) fn write_lazily(
        &self,
        change: impl FnOnce(&WriteTransaction) -> Result<(), redb::Error>,
    ) -> Result<(), StoreError> {
        self.commit(Durability::None, change)
    }

    fn commit(
        &self,
        durability: Durability,
        change: impl FnOnce(&WriteTransaction) -> Result<(), redb::Error>,
    ) -> Result<(), StoreError> {
        self.with_database(|database| {
            let mut transaction = database.begin_write()?;
            transaction.set_durability(durability)?;
            change(&transaction)?;
            Ok(transaction.commit()?)
        })
    }

    /// Fails while the file lags behind what has been committed, because the disk refused a write.
    pub(crate) fn health(&self) -> Result<(), StoreError> {
        self.spill.health()
    }

    /// Brings the file up to date, if the disk has room again.
    pub(crate) fn resume(&self) -> Result<(), StoreError> {
        self.spill.resume()
    }

    pub(crate) fn close(&self) -> Result<(), StoreError> {
        let Some((database, lock)) = self.open.write().take() else { return Ok(()) };
        let closed = database.close().map_err(|error| self.error(error));
        drop(lock);
        closed.and(self.health())
    }
}

pub(crate) fn check_format(what: impl ToString, found: u32) -> Result<(), StoreError> {
    let supported = FORMAT.into();
    match found {
        0 => Err(StoreError::damaged(what, "there is no format 0")),
        _ if found > supported => Err(StoreError::NewerFormat { what: what.to_string(), found, supported }),
        _ => Ok(()),
    }
}
