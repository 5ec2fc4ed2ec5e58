//! Backups, in a form that owes nothing to the database. `docs/backup.md` describes it.

mod file;
mod image;
mod restore;

use std::io;
use std::path::PathBuf;

pub use file::{Contents, verify};
pub use image::Image;
pub use restore::{Backup, Fate, Restoration, restore_directory};

use crate::{Key, MAX_TRANSACTION_BYTES, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("this is not a backup of Rollcall; give the file as `rollcall backup` wrote it, still compressed")]
    NotABackup,
    #[error("the backup is damaged: {0}")]
    Damaged(String),
    #[error("the backup was made by the newer release {0:?}; restore it with that one")]
    Newer(String),
    #[error(
        "a running server restores up to {} MiB; make a new data directory with `rollcall restore --data-dir`",
        MAX_TRANSACTION_BYTES >> 20
    )]
    TooLarge,
    #[error("{} holds a server's data already; name a new directory", .0.display())]
    DirectoryInUse(PathBuf),
    #[error("cannot write the backup: {0}")]
    Write(#[from] io::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The table and the key of an address.
fn place_of(address: &[u8]) -> (&str, Key) {
    let mut halves = address.splitn(2, |&byte| byte == 0);
    let table = halves.next().and_then(|table| str::from_utf8(table).ok());
    (table.unwrap_or_default(), Key::from(halves.next().unwrap_or_default()))
}
