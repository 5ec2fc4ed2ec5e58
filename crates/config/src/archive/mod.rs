//! Nacos's zip archives: each config is the file `group/dataId`, and an index beside the groups says more about them.

mod index;
mod unzip;

use std::io::{Cursor, Write};

use crate::{ConfigKey, Format, Invalid, Publication, Served};
use foldhash::HashMap;
use tokio::sync::Semaphore;
use tokio::task::JoinError;
use zip::ZipWriter;
use zip::result::ZipResult;
use zip::write::SimpleFileOptions;

pub use self::index::Layout;
use self::index::Listed;
pub(crate) use self::unzip::MAX_UNPACKED_BYTES;
use self::unzip::{File, MAX_ENTRIES, is_litter, unzip};

pub const MAX_ARCHIVE_BYTES: usize = 32 << 20;

/// An archive takes many times its size in memory, so the process works on one at a time, off the runtime's threads.
pub async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, JoinError> {
    static ARCHIVES: Semaphore = Semaphore::const_new(1);
    let turn = ARCHIVES.acquire().await;
    tokio::task::spawn_blocking(move || (work(), turn).0).await
}

#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error("the file is not a readable zip archive: {0}")]
    NotZip(zip::result::ZipError),
    #[error("the archive has more than {MAX_ENTRIES} entries")]
    TooManyEntries,
    #[error("at entry '{0}' the archive unpacks to more than {mib} MiB", mib = MAX_UNPACKED_BYTES >> 20)]
    TooLarge(String),
    #[error("entry '{name}' cannot be imported: {reason}")]
    Entry { name: String, reason: String },
    #[error("entry '{name}' is not a valid index: {reason}")]
    Index { name: &'static str, reason: String },
}

impl ArchiveError {
    fn entry(name: &str, reason: impl ToString) -> Self {
        Self::Entry { name: name.into(), reason: reason.to_string() }
    }
}

#[derive(Debug, Default)]
pub struct Unpacked {
    pub configs: Vec<(ConfigKey, Publication)>,
    /// The names of what is no config, or is in only one of the index and the archive.
    pub unrecognised: Vec<String>,
}

impl Unpacked {
    fn add(&mut self, namespace: &str, listed: Listed, file: File) -> Result<(), ArchiveError> {
        let key = ConfigKey::new(namespace, &listed.group, &listed.data_id);
        let key = key.map_err(|cause: Invalid| ArchiveError::entry(&file.path, cause))?;
        let format = Format::named(&listed.format);
        let publication = Publication { format, details: listed.details(), ..Publication::of(file.text()?) };
        self.configs.push((key, publication));
        Ok(())
    }
}

pub fn read(archive: &[u8], namespace: &str) -> Result<Unpacked, ArchiveError> {
    let (mut files, outside) = unzip(archive)?;
    let mut take = |layout: Layout| Some(files.remove(files.iter().position(|file| file.path == layout.index_name())?));
    let (listing, apps) = (take(Layout::Listing), take(Layout::Apps));
    let mut unpacked = Unpacked { unrecognised: outside, ..Unpacked::default() };
    let left_over = match listing {
        Some(listing) => read_listed(index::read_listing(listing.text()?)?, files, namespace, &mut unpacked)?,
        None => read_all(apps.as_ref().map_or(Ok(""), File::text)?, files, namespace, &mut unpacked)?,
    };
    unpacked.unrecognised.extend(left_over.into_iter().map(|file| file.path).filter(|path| !is_litter(path)));
    Ok(unpacked)
}

/// Takes the files that the listing names, in its order, and returns the others.
fn read_listed(
    listing: Vec<Listed>,
    files: Vec<File>,
    namespace: &str,
    unpacked: &mut Unpacked,
) -> Result<Vec<File>, ArchiveError> {
    let mut by_path: HashMap<_, _> = files.into_iter().map(|file| (file.path.clone(), file)).collect();
    let exact: Vec<_> = listing.iter().map(|listed| by_path.remove(&listed.path())).collect();
    // Windows cannot have a colon in a name, and neither it nor macOS keeps folders apart by case.
    let as_saved = |path: &str| path.replace([':', '\u{f03a}'], "_").to_ascii_lowercase();
    let mut renamed: HashMap<_, _> = by_path.keys().map(|path| (as_saved(path), path.clone())).collect();
    for (listed, file) in listing.into_iter().zip(exact) {
        match file.or_else(|| by_path.remove(&renamed.remove(&as_saved(&listed.path()))?)) {
            Some(file) => unpacked.add(namespace, listed, file)?,
            None => unpacked.unrecognised.push(listed.path()),
        }
    }
    let mut left_over: Vec<_> = by_path.into_values().collect();
    left_over.sort_by(|left, right| left.path.cmp(&right.path));
    Ok(left_over)
}

/// Takes every file that lies in a group's folder, and returns the others.
fn read_all(apps: &str, files: Vec<File>, namespace: &str, unpacked: &mut Unpacked) -> Result<Vec<File>, ArchiveError> {
    let apps = index::read_apps(apps)?;
    let mut left_over = Vec::new();
    for file in files {
        match file.path.split_once('/').filter(|(_, data_id)| !data_id.contains('/') && !is_litter(&file.path)) {
            Some((group, data_id)) => {
                let listed = Listed {
                    app_name: apps.get(index::app_key(group, data_id).as_str()).map(|&app| app.into()),
                    format: data_id.rsplit_once('.').map_or("", |(_, extension)| extension).into(),
                    group: group.into(),
                    data_id: data_id.into(),
                    ..Listed::default()
                };
                unpacked.add(namespace, listed, file)?;
            }
            None => left_over.push(file),
        }
    }
    Ok(left_over)
}

pub fn write(layout: Layout, configs: &[(ConfigKey, Served)]) -> ZipResult<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, content: &str| {
        archive.start_file(name, SimpleFileOptions::default())?;
        ZipResult::Ok(archive.write_all(content.as_bytes())?)
    };
    let listing: Vec<_> = configs.iter().map(|(key, main)| Listed::of(key, &main.config)).collect();
    for (listed, (_, main)) in listing.iter().zip(configs) {
        add(&listed.path(), &main.version().content)?;
    }
    let index = layout.write(listing)?;
    if !index.is_empty() {
        add(layout.index_name(), &index)?;
    }
    Ok(archive.finish()?.into_inner())
}
