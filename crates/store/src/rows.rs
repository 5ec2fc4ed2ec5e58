//! The rows as readers see them: recent changes in memory, laid over the database.
//!
//! The log already makes a change durable. Writing rows out in bulk later spares each commit their scattered pages.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use bytes::Bytes;
use redb::ReadableTable;

use crate::disk::{Disk, ROWS};
use crate::transaction::Step;
use crate::{Outcome, Revision, Scan, StoreError, Table};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub value: Bytes,
    pub revision: Revision,
}

impl Row {
    pub(crate) fn encode(&self, address: &[u8], stored: &mut Vec<u8>) {
        let revision = self.revision.to_be_bytes();
        stored.clear();
        stored.extend(checksum(address, &revision, &self.value));
        stored.extend(revision);
        stored.extend_from_slice(&self.value);
    }

    pub(crate) fn decode(address: &[u8], stored: &[u8]) -> Result<Self, StoreError> {
        if let Some((sum, rest)) = stored.split_first_chunk()
            && let Some((revision, value)) = rest.split_first_chunk()
            && *sum == checksum(address, revision, value)
        {
            return Ok(Self { value: Bytes::copy_from_slice(value), revision: u64::from_be_bytes(*revision) });
        }
        Err(StoreError::damaged(format!("the row {}", address.escape_ascii()), "its checksum does not match"))
    }
}

/// redb checks its own checksums on opening only. This one catches damage done while the server runs.
fn checksum(address: &[u8], revision: &[u8; 8], value: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    for part in [address, revision, value] {
        hasher.update(part);
    }
    hasher.finalize().to_be_bytes()
}

/// An address and its new row, or `None` if it was deleted.
pub(crate) type Write = (Bytes, Option<Row>);

pub(crate) struct Rows {
    /// Every change that the database may lack, with the revision that made it.
    recent: BTreeMap<Bytes, (Revision, Option<Bytes>)>,
    pub(crate) revision: Revision,
}

fn row_of((revision, value): &(Revision, Option<Bytes>)) -> Option<Row> {
    value.clone().map(|value| Row { value, revision: *revision })
}

impl Rows {
    pub(crate) fn at(revision: Revision) -> Self {
        Self { recent: BTreeMap::new(), revision }
    }

    pub(crate) fn get(&self, disk: &Disk, address: &[u8]) -> Result<Option<Row>, StoreError> {
        if let Some(recent) = self.recent.get(address) {
            return Ok(row_of(recent));
        }
        let stored = disk.read(|view| Ok(view.open_table(ROWS)?.get_owned(address)?))?;
        stored.map(|stored| Row::decode(address, stored.value())).transpose()
    }

    pub(crate) fn scan(&self, disk: &Disk, table: Table, scan: &Scan) -> Result<Vec<(Bytes, Row)>, StoreError> {
        let span = scan.span(table);
        let rows = disk.read(|view| Ok(view.open_table(ROWS)?))?;
        let stored = rows.range(span.bounds()).map_err(|error| disk.error(error))?.map(|pair| {
            let (address, stored) = pair.map_err(|error| disk.error(error))?;
            Ok((Bytes::copy_from_slice(address.value()), Some(Row::decode(address.value(), stored.value())?)))
        });
        let recent = self.recent.range::<[u8], _>(span.bounds()).map(|(address, row)| (address.clone(), row_of(row)));
        let mut found =
            if scan.descending { merge(recent.rev(), stored.rev(), scan)? } else { merge(recent, stored, scan)? };
        for (address, _) in &mut found {
            *address = address.slice(table.name().len() + 1..);
        }
        Ok(found)
    }

    /// Runs a transaction, and adds to `writes` what it changed at the addresses that are `observed`.
    pub(crate) fn execute(
        &mut self,
        disk: &Disk,
        steps: &[Step],
        observed: impl Fn(&[u8]) -> bool,
        writes: &mut Vec<Write>,
    ) -> Result<Outcome, StoreError> {
        for step in steps {
            if let Step::Require { address, revision } = step
                && self.get(disk, address)?.map(|row| row.revision) != *revision
            {
                return Ok(Outcome::Conflict);
            }
        }
        self.revision += 1;
        for step in steps {
            let (address, value) = match step {
                Step::Require { .. } => continue,
                Step::Put { address, value } => (address, Some(value.clone())),
                Step::Delete { address } => (address, None),
            };
            let change = (self.revision, value);
            // A row that cannot be read is there, and deleting it must not fail halfway through a transaction.
            if observed(address) && (change.1.is_some() || self.get(disk, address) != Ok(None)) {
                writes.push((address.clone(), row_of(&change)));
            }
            self.recent.insert(address.clone(), change);
        }
        Ok(Outcome::Committed(self.revision))
    }

    pub(crate) fn unflushed(&self) -> Vec<Write> {
        self.recent.iter().map(|(address, row)| (address.clone(), row_of(row))).collect()
    }

    /// Forgets the changes that the database now has.
    pub(crate) fn flushed(&mut self, through: Revision) {
        self.recent.retain(|_, (revision, _)| *revision > through);
    }
}

/// Joins two sequences that are ordered in the scan's direction. Where both have an address, `recent` wins.
fn merge(
    recent: impl Iterator<Item = Write>,
    mut stored: impl Iterator<Item = Result<Write, StoreError>>,
    scan: &Scan,
) -> Result<Vec<(Bytes, Row)>, StoreError> {
    let mut recent = recent.peekable();
    let mut next_stored = None;
    let mut found = Vec::new();
    while found.len() < scan.limit {
        if next_stored.is_none() {
            next_stored = stored.next().transpose()?;
        }
        let order = match (recent.peek(), &next_stored) {
            (None, None) => break,
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (Some(recent), Some(stored)) if scan.descending => stored.0.cmp(&recent.0),
            (Some(recent), Some(stored)) => recent.0.cmp(&stored.0),
        };
        let from_stored = next_stored.take_if(|_| order != Ordering::Less);
        if let Some((address, Some(row))) = recent.next_if(|_| order != Ordering::Greater).or(from_stored) {
            found.push((address, row));
        }
    }
    Ok(found)
}
