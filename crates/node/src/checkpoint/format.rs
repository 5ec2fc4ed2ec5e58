use std::io::Read;

use rollcall_registry::{Doubt, Tick};
use serde::{Deserialize, Serialize};

/// The last byte is the version.
pub(super) const MAGIC: &[u8] = b"rollcall checkpoint\n\x01";
const PREFIX_BYTES: usize = 8;

/// Opens each frame, and says when it was written. Rows follow it, up to the frame's end.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub(crate) epoch_ms: u64,
    pub(crate) tick: Tick,
    pub(crate) doubt: Doubt,
}

/// A frame being built: its length and CRC-32, both little-endian, and then its values in postcard.
pub(super) struct Frame(Vec<u8>);

impl Frame {
    pub(super) fn new(mark: Mark) -> postcard::Result<Self> {
        let mut frame = Self(vec![0; PREFIX_BYTES]);
        frame.push(&mark)?;
        Ok(frame)
    }

    pub(super) fn push(&mut self, value: &impl Serialize) -> postcard::Result<()> {
        postcard::to_io(value, &mut self.0).map(drop)
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn sealed(&mut self) -> &[u8] {
        let (prefix, payload) = self.0.split_at_mut(PREFIX_BYTES);
        prefix[..4].copy_from_slice(&(payload.len() as u32).to_le_bytes());
        prefix[4..].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
        &self.0
    }
}

/// Puts the next frame's values in `payload`. `None` if that frame is torn or damaged.
pub(super) fn read_frame(file: &mut impl Read, payload: &mut Vec<u8>) -> Option<()> {
    let mut prefix = [[0; 4]; 2];
    file.read_exact(prefix.as_flattened_mut()).ok()?;
    let [length, checksum] = prefix.map(u32::from_le_bytes);
    payload.clear();
    let read = file.take(length.into()).read_to_end(payload).ok()?;
    (read == length as usize && crc32fast::hash(payload) == checksum).then_some(())
}
