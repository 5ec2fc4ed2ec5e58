use std::cmp::Ordering;
use std::iter::Peekable;
use std::sync::Arc;

use bytes::Bytes;

use crate::disk::{Disk, ROWS};
use crate::rows::{Rows, Write};
use crate::{Revision, Row, StoreError};

type Found = Result<(Bytes, Row), StoreError>;

/// Every address and row as of one revision, in order. Commits go on while it is read, but the database cannot reuse
/// its pages until it is dropped.
pub struct Image {
    pub(super) revision: Revision,
    recent: Peekable<std::vec::IntoIter<Write>>,
    stored: Peekable<Box<dyn Iterator<Item = Found> + Send>>,
}

impl Image {
    /// The caller holds the lock on `rows`, so the database has nothing newer than they have.
    pub(crate) fn of(rows: &Rows, disk: &Arc<Disk>) -> Result<Self, StoreError> {
        let (stored, disk) = (disk.read(|view| Ok(view.open_table(ROWS)?.range_owned(..)?))?, Arc::clone(disk));
        let stored: Box<dyn Iterator<Item = Found> + Send> = Box::new(stored.map(move |pair| {
            let (address, stored) = pair.map_err(|error| disk.error(error))?;
            Ok((Bytes::copy_from_slice(address.value()), Row::decode(address.value(), stored.value())?))
        }));
        Ok(Self { revision: rows.revision, recent: rows.unflushed().into_iter().peekable(), stored: stored.peekable() })
    }
}

impl Iterator for Image {
    type Item = Found;

    fn next(&mut self) -> Option<Found> {
        loop {
            let order = match (self.recent.peek(), self.stored.peek()) {
                (Some((recent, _)), Some(Ok((stored, _)))) => recent.cmp(stored),
                (Some(_), None) => Ordering::Less,
                (None, _) | (_, Some(Err(_))) => Ordering::Greater,
            };
            let stored = self.stored.next_if(|_| order != Ordering::Less);
            match self.recent.next_if(|_| order != Ordering::Greater) {
                None => return stored,
                Some((address, Some(row))) => return Some(Ok((address, row))),
                Some((_, None)) => {}
            }
        }
    }
}
