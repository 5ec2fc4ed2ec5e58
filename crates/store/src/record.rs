//! Typed rows: a version byte, then the value in postcard.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Key, Outcome, Revision, Row, Scan, Store, StoreError, Table, Transaction};

/// The newest kind of durable data that this release reads. A release that adds a version of a record, or a kind of
/// log entry, raises it.
pub const LEVEL: u16 = 1;

/// A type whose values are the rows of one table.
///
/// Postcard stores fields by position and variants by number, so the type's shape is part of the stored format. It
/// cannot read `flatten`, `skip_serializing_if`, untagged enums or `serde_json::Value`. To change the shape, raise
/// `VERSION` and read the earlier ones in `upgrade`.
pub trait Record: Serialize + DeserializeOwned {
    const TABLE: Table;
    const VERSION: u8 = 1;
    /// The [`LEVEL`] of the release that brought this version. A cluster takes it once every member has that level.
    const LEVEL: u16 = 1;

    /// Reads the postcard bytes of a version below `VERSION`.
    fn upgrade(_version: u8, _bytes: &[u8]) -> postcard::Result<Self> {
        Err(postcard::Error::DeserializeBadEncoding)
    }

    fn decode(value: &[u8]) -> Result<Self, StoreError> {
        let what = || format!("a row of the table {}", Self::TABLE.name());
        let (&version, bytes) = value.split_first().ok_or_else(|| StoreError::damaged(what(), "it is empty"))?;
        if version > Self::VERSION {
            return Err(StoreError::NewerFormat {
                what: what(),
                found: version.into(),
                supported: Self::VERSION.into(),
            });
        }
        let decoded =
            if version == Self::VERSION { postcard::from_bytes(bytes) } else { Self::upgrade(version, bytes) };
        decoded.map_err(|error| StoreError::damaged(what(), error))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Versioned<R> {
    pub record: R,
    pub revision: Revision,
}

impl<R: Record> Versioned<R> {
    fn decode(row: &Row) -> Result<Self, StoreError> {
        Ok(Self { record: R::decode(&row.value)?, revision: row.revision })
    }
}

/// Encodes into a buffer of just the right size, since the store keeps it in memory for a while.
pub(crate) fn encode(version: u8, value: &impl Serialize) -> postcard::Result<Vec<u8>> {
    let mut bytes = vec![0; encoded_size(value)?];
    encode_into(&mut bytes, version, value).map(|()| bytes)
}

pub(crate) fn encoded_size(value: &impl Serialize) -> postcard::Result<usize> {
    Ok(1 + postcard::serialize_with_flavor(value, postcard::ser_flavors::Size::default())?)
}

pub(crate) fn encode_into(room: &mut [u8], version: u8, value: &impl Serialize) -> postcard::Result<()> {
    postcard::to_slice(&(version, value), room).map(drop)
}

impl Transaction {
    pub fn save<R: Record>(mut self, key: &Key, record: &R) -> Self {
        self.level = self.level.max(R::LEVEL);
        match encode(R::VERSION, record) {
            Ok(value) => self.put(R::TABLE, key, value),
            Err(error) => {
                self.fault.get_or_insert(StoreError::Unencodable { table: R::TABLE.name(), reason: error.to_string() });
                self
            }
        }
    }
}

impl Store {
    pub fn load<R: Record>(&self, key: &Key) -> Result<Option<Versioned<R>>, StoreError> {
        self.get(R::TABLE, key)?.as_ref().map(Versioned::decode).transpose()
    }

    pub fn list<R: Record>(&self, scan: &Scan) -> Result<Vec<(Key, Versioned<R>)>, StoreError> {
        let rows = self.scan(R::TABLE, scan)?;
        rows.iter().map(|(key, row)| Ok((Key::from(&key[..]), Versioned::decode(row)?))).collect()
    }

    /// Replaces a record by what `edit` makes of it, where `None` is no record, and returns that.
    ///
    /// `edit` runs again whenever another write got in between. If it changes nothing, nothing is written.
    pub async fn update<R, E>(
        &self,
        key: &Key,
        mut edit: impl FnMut(Option<R>) -> Result<Option<R>, E>,
    ) -> Result<Option<R>, E>
    where
        R: Record,
        E: From<StoreError>,
    {
        self.catch_up_to_write().await?;
        loop {
            let before = self.get(R::TABLE, key)?;
            let after = edit(before.as_ref().map(|row| R::decode(&row.value)).transpose()?)?;
            let guarded = Transaction::new().require(R::TABLE, key, before.as_ref().map(|row| row.revision));
            let transaction = match (&before, &after) {
                (None, None) => return Ok(None),
                (Some(row), Some(record)) if encode(R::VERSION, record).is_ok_and(|value| value == row.value) => {
                    return Ok(after);
                }
                (_, Some(record)) => guarded.save(key, record),
                (Some(_), None) => guarded.delete(R::TABLE, key),
            };
            if self.commit(transaction).await? != Outcome::Conflict {
                return Ok(after);
            }
        }
    }

    /// [`Store::observe`] for one table of records. A deletion comes as `None`.
    pub fn follow<R: Record>(
        &self,
        mut follower: impl FnMut(Key, Option<Versioned<R>>) + Send + 'static,
    ) -> Result<(), StoreError> {
        self.observe(&[R::TABLE], move |change| {
            follower(Key::from(change.key), change.row.map(Versioned::decode).transpose()?);
            Ok(())
        })
    }
}
