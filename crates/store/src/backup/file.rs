//! A backup file: gzip around lines of JSON, which are a header, the rows and an end.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{BackupError, Image, place_of};
use crate::{Key, LEVEL, MAX_TRANSACTION_BYTES, Revision};

const FORMAT: u32 = 1;
/// No row is larger than a transaction, and Base64 adds a third.
const MAX_LINE_BYTES: u64 = MAX_TRANSACTION_BYTES as u64 * 3 / 2;

/// What a backup says of itself, and what was found in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    pub taken_epoch_ms: u64,
    pub revision: Revision,
    pub rows_by_table: BTreeMap<String, u64>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    rollcall_backup: u32,
    #[serde(default)]
    level: u16,
    #[serde(default)]
    release: String,
    #[serde(default)]
    taken_epoch_ms: u64,
    #[serde(default)]
    revision: Revision,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Line {
    Row { table: String, key: Vec<String>, value: String },
    End { rows: u64 },
}

impl Image {
    /// Blocks. If it fails, what was written lacks its end, so no reader takes it for whole.
    pub fn write_backup(self, taken_epoch_ms: u64, to: impl Write) -> Result<(), BackupError> {
        fn put(to: &mut impl Write, line: &impl Serialize) -> io::Result<()> {
            serde_json::to_writer(&mut *to, line)?;
            to.write_all(b"\n")
        }
        let mut to = BufWriter::with_capacity(64 << 10, GzEncoder::new(to, Compression::fast()));
        let release = env!("CARGO_PKG_VERSION").into();
        put(
            &mut to,
            &Header { rollcall_backup: FORMAT, level: LEVEL, release, taken_epoch_ms, revision: self.revision },
        )?;
        let mut rows = 0;
        for found in self {
            let (address, row) = found?;
            let (table, key) = place_of(&address);
            put(&mut to, &Line::Row { table: table.into(), key: key.parts(), value: STANDARD.encode(row.value) })?;
            rows += 1;
        }
        put(&mut to, &Line::End { rows })?;
        Ok(to.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?.flush()?)
    }
}

pub(super) struct Reader<R> {
    lines: BufReader<MultiGzDecoder<R>>,
    pub(super) level: u16,
    pub(super) contents: Contents,
}

impl<R: Read> Reader<R> {
    pub(super) fn open(file: R) -> Result<Self, BackupError> {
        let mut lines = BufReader::new(MultiGzDecoder::new(file));
        let header: Header = parse(&mut lines, 4096).map_err(|_| BackupError::NotABackup)?;
        if header.rollcall_backup > FORMAT || header.level > LEVEL {
            return Err(BackupError::Newer(header.release));
        }
        let Header { taken_epoch_ms, revision, level, .. } = header;
        Ok(Self { lines, level, contents: Contents { taken_epoch_ms, revision, rows_by_table: BTreeMap::new() } })
    }

    /// The next address and value. Only `None` says that the file was whole.
    pub(super) fn next_row(&mut self) -> Result<Option<(Bytes, Bytes)>, BackupError> {
        let damaged = |reason: &dyn ToString| BackupError::Damaged(reason.to_string());
        match parse(&mut self.lines, MAX_LINE_BYTES).map_err(|error| damaged(&error))? {
            Line::Row { table, key, value } => {
                let address = [table.as_bytes(), &[0], Key::of(key).as_ref()].concat();
                *self.contents.rows_by_table.entry(table).or_default() += 1;
                Ok(Some((address.into(), STANDARD.decode(value).map_err(|error| damaged(&error))?.into())))
            }
            Line::End { rows } if rows != self.contents.rows_by_table.values().sum::<u64>() => {
                Err(damaged(&format_args!("it does not have the {rows} rows that its last line names")))
            }
            // Reading on also checks gzip's checksum.
            Line::End { .. } => match self.lines.fill_buf().map_err(|error| damaged(&error))? {
                [] => Ok(None),
                _ => Err(damaged(&"something follows its last line")),
            },
        }
    }
}

fn parse<T: DeserializeOwned>(lines: &mut impl BufRead, limit: u64) -> io::Result<T> {
    let mut line = Vec::new();
    if lines.take(limit).read_until(b'\n', &mut line)? == 0 {
        return Err(io::Error::other("it is cut short"));
    }
    Ok(serde_json::from_slice(&line)?)
}

/// Reads a backup to its end.
pub fn verify(file: impl Read) -> Result<Contents, BackupError> {
    let mut reader = Reader::open(file)?;
    while reader.next_row()?.is_some() {}
    Ok(reader.contents)
}
