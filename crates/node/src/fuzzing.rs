//! The private decoders, for the fuzz targets. `None` is a refusal.

use rollcall_registry::{Family, Row, Tick};

pub use crate::replica::fuzzing::*;

pub struct Checkpoint<F: Family> {
    pub rows: Vec<Row<F>>,
    pub written: Tick,
    pub whole: bool,
}

/// `frames` is what follows the file's magic.
pub fn read_checkpoint<F: Family>(frames: &[u8]) -> Option<Checkpoint<F>> {
    let saved = crate::checkpoint::reader::decode(frames)?;
    Some(Checkpoint { rows: saved.rows, written: saved.mark.tick, whole: saved.whole })
}
