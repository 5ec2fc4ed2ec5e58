//! The data directory: one owner at a time, and no way for a used one to pass for new.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use redb::backends::FileBackend;

use super::{Disk, check_format};
use crate::StoreError;
use crate::raft::format::FORMAT;

const LOCK: &str = "lock";
pub(crate) const IDENTITY: &str = "identity";
pub(crate) const DATABASE: &str = "store.redb";

/// Long enough for a process that has just been stopped to let go.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

/// Each file gets its name only once it is complete, and the identity comes last, so a crash at any point of the first
/// start leaves a directory that the next one can finish.
pub(crate) fn open_directory(directory: &Path) -> Result<Disk, StoreError> {
    at(directory, create_directory(directory))?;
    let lock = lock(directory)?;
    let (identity, database) = (directory.join(IDENTITY), directory.join(DATABASE));
    let known_node = read_identity(&identity)?;

    let disk = match File::options().read(true).write(true).open(&database) {
        Ok(file) if at(&database, file.metadata())?.len() == 0 => {
            return Err(StoreError::damaged(database.display(), "the file is empty"));
        }
        Ok(file) => Disk::open(FileBackend::new(file), &database, Some(lock))?,
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(StoreError::io(&database, &error)),
        Err(_) if known_node.is_some() => return Err(StoreError::Missing { path: database }),
        Err(_) => create(&database, |file| Disk::open(FileBackend::new(file), &database, Some(lock)))?,
    };

    let node = disk.node()?;
    match known_node {
        None => create(&identity, |mut file| {
            at(&identity, write!(file, "format {FORMAT}\nnode {node:016x}\n").and_then(|()| file.sync_all()))
        })?,
        Some(known) if known != node => {
            let reason = format!("it names node {known:016x}, but {DATABASE} belongs to node {node:016x}");
            return Err(StoreError::damaged(identity.display(), reason));
        }
        Some(_) => {}
    }
    Ok(disk)
}

fn at<T>(path: &Path, result: io::Result<T>) -> Result<T, StoreError> {
    result.map_err(|error| StoreError::io(path, &error))
}

fn create_directory(directory: &Path) -> io::Result<()> {
    if directory.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(directory)?;
    sync_parent(directory)
}

/// Makes a new name durable. Windows neither needs nor allows this.
fn sync_parent(path: &Path) -> io::Result<()> {
    match std::path::absolute(path)?.parent() {
        Some(parent) if cfg!(unix) => File::open(parent)?.sync_all(),
        _ => Ok(()),
    }
}

fn lock(directory: &Path) -> Result<File, StoreError> {
    let path = directory.join(LOCK);
    let file = at(&path, File::options().create(true).append(true).read(true).open(&path))?;
    let deadline = Instant::now() + LOCK_PATIENCE;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(StoreError::io(&path, &error)),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => {
                return Err(StoreError::InUse { directory: directory.into() });
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}

/// Has `fill` write and sync a file under a temporary name, then gives it its own.
fn create<T>(path: &Path, fill: impl FnOnce(File) -> Result<T, StoreError>) -> Result<T, StoreError> {
    let draft = path.with_added_extension("new");
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(true);
    // Configs hold passwords.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let filled = fill(at(&draft, options.open(&draft))?)?;
    at(path, fs::rename(&draft, path).and_then(|()| sync_parent(path)))?;
    Ok(filled)
}

fn read_identity(path: &Path) -> Result<Option<u64>, StoreError> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        other => at(path, other)?,
    };
    let unreadable = |name| StoreError::damaged(path.display(), format!("it has no readable line \"{name}\""));
    let field = |name| text.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let format = field("format").and_then(|text| text.parse().ok()).ok_or_else(|| unreadable("format"))?;
    check_format(path.display(), format)?;
    let node = field("node").and_then(|text| u64::from_str_radix(text, 16).ok()).ok_or_else(|| unreadable("node"))?;
    Ok(Some(node))
}
