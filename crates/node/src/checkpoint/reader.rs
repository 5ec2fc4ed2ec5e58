use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use rollcall_registry::{Address, Family, Name, Now, Profile, Row};

use super::format::{MAGIC, Mark, take_frame};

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
    let bytes = match std::fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound => return None,
        Err(error) => {
            tracing::warn!(path = %shown, %error, "the checkpoint cannot be read, and is ignored");
            return None;
        }
    };
    let Some(saved) = bytes.strip_prefix(MAGIC).and_then(decode::<F>) else {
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

pub(crate) fn decode<F: Family>(mut bytes: &[u8]) -> Option<Saved<F>> {
    let mut newest = HashMap::<(Name, Option<Address>), Row<F>>::default();
    let mut mark = None;
    let mut read_frame = |bytes: &mut &[u8]| {
        let (found, mut payload) = postcard::take_from_bytes(take_frame(bytes)?).ok()?;
        while !payload.is_empty() {
            let (row, rest): (Row<F>, _) = postcard::take_from_bytes(payload).ok()?;
            if row.is_removal() {
                newest.remove(&row.key())
            } else {
                newest.insert(row.key(), row)
            };
            payload = rest;
        }
        mark = Some(found);
        Some(())
    };
    let mut whole = true;
    while whole && !bytes.is_empty() {
        whole = read_frame(&mut bytes).is_some();
    }
    let mut rows: Vec<_> = newest.into_iter().collect();
    rows.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    let mut rows: Vec<_> = rows.into_iter().map(|(_, row)| row).collect();
    share_owners(&mut rows);
    Some(Saved { rows, mark: mark?, whole })
}

/// The file repeats a client's profile with each of its records.
fn share_owners<F: Family>(rows: &mut [Row<F>]) {
    let mut owners = HashMap::<Arc<str>, Arc<Profile>>::default();
    for row in rows {
        let Row::Records { records, .. } = row else { continue };
        for record in records {
            record.owner =
                Arc::clone(owners.entry(Arc::clone(&record.owner.id)).or_insert_with(|| record.owner.clone()));
        }
    }
}
