//! Logins that were ended before their tokens ran out.

use std::collections::BTreeMap;

use rollcall_store::{Record, Table};
use serde::{Deserialize, Serialize};

const MAX_REMEMBERED: usize = 1000;
const RANDOM_BITS: u32 = 20;

/// Tells a login from the user's others, and is higher for a later one.
pub(crate) fn new_serial(epoch_ms: u64) -> u64 {
    epoch_ms << RANDOM_BITS | fastrand::u64(..1 << RANDOM_BITS)
}

/// One user's, keyed by the name. Its shape is part of the stored format.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Logouts {
    /// Every login with a lower serial has ended. It rises when there are too many to name, which bounds the row.
    ended_below: u64,
    /// By serial, with the epoch ms at which each token runs out anyway.
    ended: BTreeMap<u64, u64>,
}

impl Record for Logouts {
    const TABLE: Table = Table::new("access.logouts");
}

/// Whether the table records logouts. A restore keeps those, or it would bring ended logins back.
pub fn holds_logouts(table: &str) -> bool {
    table == Logouts::TABLE.name()
}

impl Logouts {
    pub(crate) fn include(&self, serial: u64) -> bool {
        serial < self.ended_below || self.ended.contains_key(&serial)
    }

    pub(crate) fn with(mut self, serial: u64, expires_epoch_ms: u64, now_epoch_ms: u64) -> Self {
        self.ended.insert(serial, expires_epoch_ms);
        self.ended.retain(|_, expires| *expires > now_epoch_ms);
        if self.ended.len() > MAX_REMEMBERED
            && let Some((oldest, _)) = self.ended.pop_first()
        {
            self.ended_below = self.ended_below.max(oldest + 1);
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_limit_older_logins_end_too_and_none_comes_back() {
        let full = (10..).take(MAX_REMEMBERED).fold(Logouts::default(), |all, serial| all.with(serial, 100, 0));
        assert_eq!([9, 10].map(|serial| full.include(serial)), [false, true]);

        let past = full.with(5000, 100, 0);
        assert_eq!(past.ended.len(), MAX_REMEMBERED);
        assert_eq!([9, 10, 11, 4999, 5000].map(|serial| past.include(serial)), [true, true, true, false, true]);
        assert_eq!(past.with(5001, 200, 100).ended, [(5001, 200)].into());
    }

    #[test]
    fn format_1_is_read() {
        let stored = Logouts::decode(b"\x01\x03\x01\x07\x09").unwrap();
        assert_eq!((stored.ended_below, stored.ended), (3, [(7, 9)].into()));
    }
}
