use std::io;
use std::sync::Arc;

use openraft::type_config::alias::SnapshotOf;
use redb::{OwnedRange, ReadableTable};

use super::format::{self, Applied};
use super::{SnapshotMeta, Types};
use crate::disk::{APPLIED, Disk, INCOMING, META, ROWS};
use crate::{Revision, Row, StoreError};

/// An address and its row as it is stored, checksum included.
type StoredRow = (Vec<u8>, Vec<u8>);

/// Every row at one revision, as a stream, so that it can be sent in chunks and is never in memory whole.
pub(crate) struct Snapshot {
    pub(crate) revision: Revision,
    pub(super) rows: Box<dyn Iterator<Item = Result<StoredRow, StoreError>> + Send>,
}

impl Snapshot {
    /// What the database holds now. Its pages cannot be reused until the snapshot is dropped.
    pub(super) fn of(disk: &Arc<Disk>) -> Result<SnapshotOf<Types, Self>, StoreError> {
        let (applied, rows) = disk.read(|view| {
            let applied = view.open_table(META)?.get(APPLIED)?.map(|stored| format::decode::<Applied>(stored.value()));
            Ok((applied, view.open_table(ROWS)?.range_owned(..)?))
        })?;
        let applied = applied.transpose()?.unwrap_or_default();
        let snapshot = Self::new(disk, applied.revision, rows);
        Ok(SnapshotOf::<Types, Self> { meta: applied.position()?, snapshot })
    }

    /// What has been received from the leader.
    pub(super) fn incoming(disk: &Arc<Disk>, revision: Revision) -> Result<Self, StoreError> {
        Ok(Self::new(disk, revision, disk.read(|view| Ok(view.open_table(INCOMING)?.range_owned(..)?))?))
    }

    fn new(disk: &Arc<Disk>, revision: Revision, rows: OwnedRange<&'static [u8], &'static [u8]>) -> Self {
        let disk = disk.clone();
        let rows = Box::new(rows.map(move |pair| {
            let (address, stored) = pair.map_err(|error| disk.error(error))?;
            Ok((address.value().to_vec(), stored.value().to_vec()))
        }));
        Self { revision, rows }
    }

    /// Makes these the database's only rows, in one commit, or changes nothing if one of them is damaged.
    pub(crate) fn replace(self, disk: &Disk, position: &SnapshotMeta) -> Result<(), StoreError> {
        let applied = format::encode(&Applied::new(position, self.revision))?;
        disk.write(|transaction| {
            transaction.delete_table(ROWS)?;
            let mut rows = transaction.open_table(ROWS)?;
            for row in self.rows {
                let (address, stored) = row.map_err(io::Error::from)?;
                Row::decode(&address, &stored).map_err(io::Error::from)?;
                rows.insert(&address[..], &stored[..])?;
            }
            transaction.open_table(META)?.insert(APPLIED, &applied[..])?;
            Ok(())
        })
    }
}
