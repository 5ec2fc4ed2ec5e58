use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::Path;
use std::time::Duration;

use foldhash::HashMap;
use rollcall_registry::{Family, Name, Now, Row};

use super::format::{MAGIC, Mark, read_frame};
use crate::owners::Owners;

pub(crate) struct Saved<F: Family> {
    /// In the order of their keys, which is the cheapest to restore.
    pub(crate) rows: Vec<Row<F>>,
    /// Of the last frame that could be read.
    pub(crate) mark: Mark,
    /// If not, the rows may lack the newest changes.
    pub(crate) whole: bool,
}

/// What can be used of a checkpoint. A bad one is logged and never stops the server: clients bring it all back.
pub(crate) fn load<F: Family>(path: &Path, now: Now, max_age: Duration) -> Option<Saved<F>> {
    let shown = path.display();
    let mut file = match File::open(path) {
        Ok(file) => BufReader::new(file),
        Err(error) if error.kind() == ErrorKind::NotFound => return None,
        Err(error) => {
            tracing::warn!(path = %shown, %error, "the checkpoint cannot be read, and is ignored");
            return None;
        }
    };
    let mut magic = [0; MAGIC.len()];
    let is_ours = file.read_exact(&mut magic).is_ok() && magic == MAGIC;
    let Some(saved) = is_ours.then_some(file).and_then(decode) else {
        tracing::warn!(path = %shown, "the checkpoint is damaged or of an unknown format, and is ignored");
        return None;
    };
    let age = Duration::from_millis(now.epoch_ms.abs_diff(saved.mark.epoch_ms));
    if age > max_age {
        tracing::info!(path = %shown, ?age, "the checkpoint is too old, and is ignored");
        return None;
    }
    if !saved.whole {
        tracing::warn!(path = %shown, "the checkpoint is cut short or damaged; what comes before that is used");
    }
    Some(saved)
}

pub(crate) fn decode<F: Family>(mut frames: impl BufRead) -> Option<Saved<F>> {
    let mut subjects = Subjects::<F> { rows: HashMap::default(), owners: Owners::default() };
    let (mut mark, mut frame) = (None, Vec::new());
    let mut take_in = |frames: &mut _| {
        read_frame(frames, &mut frame)?;
        let (found, mut payload) = postcard::take_from_bytes(&frame).ok()?;
        while !payload.is_empty() {
            let (row, rest) = postcard::take_from_bytes(payload).ok()?;
            subjects.add(row);
            payload = rest;
        }
        mark = Some(found);
        Some(())
    };
    let mut whole = true;
    while whole && !frames.fill_buf().is_ok_and(<[u8]>::is_empty) {
        whole = take_in(&mut frames).is_some();
    }
    Some(Saved { rows: subjects.into_newest(), mark: mark?, whole })
}

/// Rows by subject, in the order of the file. Sorting within each subject stays in the processor's cache, where one
/// table or one sort of a million rows would not.
struct Subjects<F: Family> {
    rows: HashMap<Name, Vec<Row<F>>>,
    owners: Owners,
}

impl<F: Family> Subjects<F> {
    fn add(&mut self, mut row: Row<F>) {
        self.owners.share_in(&mut row);
        let entry = self.rows.entry(row.name());
        if let Row::Records { name, .. } = &mut row {
            *name = Name::clone(entry.key());
        }
        entry.or_default().push(row);
    }

    fn into_newest(self) -> Vec<Row<F>> {
        let mut subjects = Vec::from_iter(self.rows);
        subjects.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        let newest = subjects.into_iter().flat_map(|(_, mut rows)| {
            // The sort is stable, so the newest row of each key comes first and stays.
            rows.reverse();
            rows.sort_by(|a, b| a.address().cmp(&b.address()));
            rows.dedup_by(|a, b| a.address() == b.address());
            rows
        });
        newest.filter(|row| !row.is_removal()).collect()
    }
}
