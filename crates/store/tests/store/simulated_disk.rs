use std::io::{self, ErrorKind};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use rollcall_store::{BackendError, StorageBackend};

const SECTOR: usize = 512;

#[derive(Debug, Default)]
pub(crate) struct Platter {
    /// What reads see.
    pub(crate) cached: Vec<u8>,
    synced: Vec<u8>,
    unsynced: Vec<(usize, Vec<u8>)>,
    pub(crate) syncs: usize,
    /// How many more operations succeed, and how those after them fail.
    pub(crate) fails_after: Option<(usize, ErrorKind)>,
}

impl Platter {
    fn operate(&mut self) -> io::Result<()> {
        match &mut self.fails_after {
            Some((0, kind)) => return Err((*kind).into()),
            Some((left, _)) => *left -= 1,
            None => {}
        }
        Ok(())
    }
}

/// A disk that can fill up, break, and lose power.
#[derive(Clone, Debug, Default)]
pub(crate) struct SimulatedDisk(Arc<Mutex<Platter>>);

impl SimulatedDisk {
    pub(crate) fn platter(&self) -> MutexGuard<'_, Platter> {
        self.0.lock()
    }

    /// The disk as it is found after a power cut now, with the unsynced sectors for which `survives` says so.
    pub(crate) fn after_power_cut(&self, mut survives: impl FnMut() -> bool) -> Self {
        let platter = self.platter();
        let mut found = platter.synced.clone();
        if survives() {
            found.resize(platter.cached.len(), 0);
        }
        for (offset, data) in &platter.unsynced {
            for (start, sector) in (*offset..).step_by(SECTOR).zip(data.chunks(SECTOR)) {
                if let Some(target) = found.get_mut(start..start + sector.len()).filter(|_| survives()) {
                    target.copy_from_slice(sector);
                }
            }
        }
        Self(Arc::new(Mutex::new(Platter { cached: found.clone(), synced: found, ..Platter::default() })))
    }
}

impl StorageBackend for SimulatedDisk {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.platter().cached.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let platter = self.platter();
        let data = platter.cached.get(offset as usize..offset as usize + out.len());
        out.copy_from_slice(data.ok_or(io::Error::from(ErrorKind::UnexpectedEof))?);
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        let mut platter = self.platter();
        platter.operate()?;
        resize(&mut platter.cached, len as usize);
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        let platter = &mut *self.platter();
        // Space is claimed by writes, so a full disk still syncs.
        if !matches!(platter.fails_after, Some((_, ErrorKind::StorageFull))) {
            platter.operate()?;
        }
        platter.synced.clone_from(&platter.cached);
        platter.unsynced.clear();
        platter.syncs += 1;
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let mut platter = self.platter();
        platter.operate()?;
        platter.cached[offset as usize..][..data.len()].copy_from_slice(data);
        platter.unsynced.push((offset as usize, data.to_vec()));
        Ok(())
    }
}

/// `Vec::resize` goes byte by byte in a debug build.
fn resize(bytes: &mut Vec<u8>, len: usize) {
    bytes.truncate(len);
    bytes.extend_from_slice(&vec![0; len - bytes.len()]);
}
