use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::Path;

use bytes::Bytes;

use super::file::Reader;
use super::{BackupError, Contents, Image, place_of};
use crate::disk::{DATABASE, IDENTITY};
use crate::transaction::Step;
use crate::{Key, MAX_TRANSACTION_BYTES, Store, StoreError, Transaction};

const BYTES_PER_COMMIT: usize = 16 << 20;
const UNFINISHED: &str = "unfinished-restore";

/// A whole backup that one transaction can hold.
pub struct Backup {
    pub contents: Contents,
    level: u16,
    rows: BTreeMap<Bytes, Bytes>,
}

/// What a restore does about a row that the store holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It is replaced or deleted, and counts as lost.
    Lost,
    /// It is replaced or deleted, and will not be missed.
    Spare,
    /// As `Spare`, but it stays if the backup has no such row.
    Kept,
}

pub struct Restoration {
    /// It conflicts if a row that it replaces has changed since it was planned.
    pub transaction: Transaction,
    pub lost_by_table: BTreeMap<String, u64>,
}

impl Backup {
    /// Blocks.
    pub fn read(file: impl Read) -> Result<Self, BackupError> {
        let (mut reader, mut rows, mut bytes) = (Reader::open(file)?, BTreeMap::new(), 0);
        while let Some((address, value)) = reader.next_row()? {
            bytes += Step::Put { address: address.clone(), value: value.clone() }.weight();
            if bytes > MAX_TRANSACTION_BYTES {
                return Err(BackupError::TooLarge);
            }
            rows.insert(address, value);
        }
        Ok(Self { contents: reader.contents, level: reader.level, rows })
    }

    /// Plans how to make the store that `present` shows hold this backup instead. Blocks.
    pub fn restoration(&self, present: Image, fate: impl Fn(&str, &Key) -> Fate) -> Result<Restoration, BackupError> {
        let (mut steps, mut lost_by_table) = (Vec::new(), BTreeMap::<_, u64>::new());
        let mut revisions: BTreeMap<_, _> = self.rows.keys().map(|address| (address.clone(), None)).collect();
        for found in present {
            let (address, row) = found?;
            let (table, key) = place_of(&address);
            let fate = fate(table, &key);
            if fate == Fate::Lost {
                *lost_by_table.entry(table.into()).or_default() += 1;
            }
            if fate != Fate::Kept && !self.rows.contains_key(&address) {
                steps.push(Step::Delete { address: address.clone() });
            }
            revisions.insert(address, Some(row.revision));
        }
        steps.extend(revisions.into_iter().map(|(address, revision)| Step::Require { address, revision }));
        steps.extend(self.rows.clone().into_iter().map(|(address, value)| Step::Put { address, value }));
        let mut transaction = steps.into_iter().fold(Transaction::new(), Transaction::with);
        transaction.level = self.level;
        if transaction.is_too_large() {
            return Err(BackupError::TooLarge);
        }
        Ok(Restoration { transaction, lost_by_table })
    }
}

/// Makes a data directory from a backup of any size. The database appears there in one step, once it is complete.
/// It blocks between commits, so it is for a program that does nothing else.
pub async fn restore_directory(file: impl Read, directory: &Path) -> Result<Contents, BackupError> {
    let mut reader = Reader::open(file)?;
    let failed = |error| StoreError::io(directory, &error);
    if [DATABASE, IDENTITY].iter().any(|name| directory.join(name).exists()) {
        return Err(BackupError::DirectoryInUse(directory.into()));
    }
    let unfinished = directory.join(UNFINISHED);
    let clear =
        || fs::remove_dir_all(&unfinished).or_else(|e| if e.kind() == ErrorKind::NotFound { Ok(()) } else { Err(e) });
    clear().map_err(failed)?;
    let store = Store::open(&unfinished).await?;
    let filled = fill(&store, &mut reader).await;
    store.shutdown().await;
    let placed = filled.and_then(|()| {
        // Unlike a rename, a link replaces nothing.
        fs::hard_link(unfinished.join(DATABASE), directory.join(DATABASE)).map_err(failed)?;
        fs::rename(unfinished.join(IDENTITY), directory.join(IDENTITY)).map_err(failed)?;
        Ok(File::open(directory).and_then(|directory| directory.sync_all()).map_err(failed)?)
    });
    clear().map_err(failed)?;
    placed.map(|()| reader.contents)
}

async fn fill(store: &Store, reader: &mut Reader<impl Read>) -> Result<(), BackupError> {
    let mut transaction = Transaction::new();
    while let Some((address, value)) = reader.next_row()? {
        transaction = transaction.with(Step::Put { address, value });
        if transaction.weight() >= BYTES_PER_COMMIT {
            store.commit(std::mem::take(&mut transaction)).await.map(drop)?;
        }
    }
    Ok(store.commit(transaction).await.map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_running_store_takes_a_backup_up_to_the_limit() {
        let (store, address) = (Store::in_memory().await.unwrap(), Bytes::from_static(b"t\0k\0"));
        let plan = |value_bytes| {
            let contents = Contents { taken_epoch_ms: 0, revision: 1, rows_by_table: BTreeMap::new() };
            let backup = Backup { contents, level: 1, rows: [(address.clone(), vec![0; value_bytes].into())].into() };
            backup.restoration(store.image().unwrap(), |_, _| Fate::Lost)
        };
        let room = MAX_TRANSACTION_BYTES - 256 - 2 * address.len();
        assert_eq!(plan(room).unwrap().transaction.weight(), MAX_TRANSACTION_BYTES);
        assert!(matches!(plan(room + 1), Err(BackupError::TooLarge)));
    }
}
