//! Getting at the files of an archive, however it was zipped.

use std::io::{Cursor, Read};

use crate::MAX_CONTENT_BYTES;
use foldhash::HashSet;
use zip::ZipArchive;

use super::{ArchiveError, Layout};

pub(super) const MAX_ENTRIES: usize = 50_000;
pub(crate) const MAX_UNPACKED_BYTES: usize = 64 << 20;

pub(super) struct File {
    /// With `/` between its parts.
    pub(super) path: String,
    bytes: Vec<u8>,
}

impl File {
    pub(super) fn text(&self) -> Result<&str, ArchiveError> {
        str::from_utf8(&self.bytes)
            .map_err(|error| ArchiveError::entry(&self.path, format!("it is not UTF-8 ({error})")))
    }
}

fn split_name(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

/// What Finder and Explorer leave in folders, and all that is in `__MACOSX`. A listing may still name it as a config.
pub(super) fn is_litter(path: &str) -> bool {
    let (_, name) = split_name(path);
    name.starts_with("._")
        || [".DS_Store", "Thumbs.db", "desktop.ini"].iter().any(|litter| name.eq_ignore_ascii_case(litter))
}

fn is_index(path: &str) -> bool {
    [Layout::Listing, Layout::Apps].iter().any(|layout| split_name(path).1 == layout.index_name())
}

/// The files, without the folders that were wrapped around the export, and the names of those outside of it.
pub(super) fn unzip(bytes: &[u8]) -> Result<(Vec<File>, Vec<String>), ArchiveError> {
    let files = files(bytes)?;
    let root = root(&files).to_owned();
    let (mut inside, outside): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| file.path.starts_with(&root));
    inside.iter_mut().for_each(|file| file.path.replace_range(..root.len(), ""));
    Ok((inside, outside.into_iter().map(|file| file.path).filter(|path| !is_litter(path)).collect()))
}

/// The folder of the index, or without one the folder above the groups, if every file lies within that.
fn root(files: &[File]) -> &str {
    let paths = files.iter().map(|file| file.path.as_str()).filter(|path| !is_litter(path));
    let depth = |path: &&str| path.matches('/').count();
    if let Some(index) = paths.clone().filter(|path| is_index(path)).min_by_key(depth) {
        return split_name(index).0;
    }
    let group = paths.clone().min_by_key(depth).map_or("", |path| split_name(path).0);
    let above = split_name(group.trim_end_matches('/')).0;
    if paths.clone().all(|path| path.starts_with(above)) { above } else { "" }
}

fn files(bytes: &[u8]) -> Result<Vec<File>, ArchiveError> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(ArchiveError::NotZip)?;
    if archive.len() > MAX_ENTRIES {
        return Err(ArchiveError::TooManyEntries);
    }
    if archive.has_duplicate_names() {
        let directory = bytes.get(archive.central_directory_start() as usize..).unwrap_or_default();
        return Err(ArchiveError::entry(&repeated_name(directory).unwrap_or_default(), "it is there twice"));
    }
    let names: Vec<_> = archive.file_names_raw().map(|name| String::from_utf8_lossy(name).replace('\\', "/")).collect();
    let (mut files, mut paths, mut room) = (Vec::new(), HashSet::default(), MAX_UNPACKED_BYTES);
    for (place, name) in names.iter().enumerate() {
        let parts: Vec<_> = name.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if name.ends_with('/') {
            continue;
        }
        let path = parts.join("/");
        if parts.contains(&"..") {
            return Err(ArchiveError::entry(name, "its path leads out of the archive"));
        }
        if !paths.insert(path.clone()) {
            return Err(ArchiveError::entry(name, "it is there twice"));
        }
        let entry = archive.by_index(place).map_err(|error| ArchiveError::entry(name, error))?;
        if entry.is_symlink() {
            return Err(ArchiveError::entry(name, "it is a symbolic link"));
        }
        // The size that an entry declares may be a lie.
        let (limit, mut bytes) = (if is_index(&path) { room } else { room.min(MAX_CONTENT_BYTES) }, Vec::new());
        entry.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(|error| ArchiveError::entry(name, error))?;
        room = room.checked_sub(bytes.len()).ok_or_else(|| ArchiveError::TooLarge(name.clone()))?;
        if bytes.len() > limit {
            return Err(ArchiveError::entry(name, format!("it is over the limit of {MAX_CONTENT_BYTES} bytes")));
        }
        files.push(File { path, bytes });
    }
    Ok(files)
}

/// The library keeps one entry of each name and cannot say which name it was, so the central directory is asked.
fn repeated_name(mut directory: &[u8]) -> Option<String> {
    let mut seen = HashSet::default();
    loop {
        let (header, rest) = directory.split_first_chunk::<46>()?;
        let [name, extra, comment] =
            [28, 30, 32].map(|at| usize::from(u16::from_le_bytes([header[at], header[at + 1]])));
        if !seen.insert(rest.get(..name)?) {
            return Some(String::from_utf8_lossy(&rest[..name]).into_owned());
        }
        directory = rest.get(name + extra + comment..)?;
    }
}
