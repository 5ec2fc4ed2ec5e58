use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Why the store could not do something. `docs/storage.md` says what to do about each.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    #[error("the data directory {} is in use by another process", .directory.display())]
    InUse { directory: PathBuf },
    #[error("{what} has format {found}, but this release reads up to {supported}; run the newer release that wrote it")]
    NewerFormat { what: String, found: u32, supported: u32 },
    #[error("the disk that holds {} is full; writes fail until space is freed", .path.display())]
    DiskFull { path: PathBuf },
    #[error("{what} is damaged ({reason}); restore the data directory from a backup")]
    Damaged { what: String, reason: String },
    #[error("{} is missing from a data directory that has been used; restore it from a backup", .path.display())]
    Missing { path: PathBuf },
    #[error("cannot use {}: {reason}", .path.display())]
    Io { path: PathBuf, reason: String },
    #[error("a {what} of {bytes} bytes is over the limit of {limit}")]
    TooLarge { what: &'static str, bytes: usize, limit: usize },
    #[error("a value for the table {table} cannot be encoded: {reason}")]
    Unencodable { table: &'static str, reason: String },
    #[error("too many writes are waiting for the disk; try again")]
    Busy,
    #[error("the store cannot take writes: {0}")]
    Unavailable(String),
    #[error("no leader with a majority of the cluster can be reached; try again")]
    NoQuorum,
    #[error("contact with the cluster's majority was lost during the write, which may or may not take effect")]
    Unconfirmed,
    #[error("the member at {address} may run a release that cannot read this; upgrade every member first")]
    AwaitsUpgrade { address: String },
    #[error("the data directory belongs to a member of a cluster; start it with --peers")]
    Clustered,
    #[error("the store has been shut down")]
    Closed,
}

impl StoreError {
    pub(crate) fn damaged(what: impl ToString, reason: impl ToString) -> Self {
        Self::Damaged { what: what.to_string(), reason: reason.to_string() }
    }

    pub(crate) fn unavailable(reason: impl ToString) -> Self {
        Self::Unavailable(reason.to_string())
    }

    pub(crate) fn io(path: &Path, error: &io::Error) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => {
                Self::DiskFull { path: path.into() }
            }
            ErrorKind::InvalidData | ErrorKind::UnexpectedEof => Self::damaged(path.display(), error),
            _ => Self::Io { path: path.into(), reason: error.to_string() },
        }
    }

    pub(crate) fn database(path: &Path, error: redb::Error) -> Self {
        match error {
            redb::Error::Io(error) => Self::io(path, &error),
            redb::Error::DatabaseClosed => Self::Closed,
            redb::Error::PreviousIo | redb::Error::Backend(_) => {
                Self::Io { path: path.into(), reason: error.to_string() }
            }
            other => Self::damaged(path.display(), other),
        }
    }
}

impl From<StoreError> for io::Error {
    fn from(error: StoreError) -> Self {
        Self::other(error)
    }
}
