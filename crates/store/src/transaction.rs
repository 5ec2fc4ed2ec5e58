use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{StoreError, Table};

pub const MAX_KEY_BYTES: usize = 16 << 10;
pub const MAX_TRANSACTION_BYTES: usize = 256 << 20;

/// What a step is taken to cost beyond its bytes, so that tiny ones also count towards limits.
const STEP_OVERHEAD_BYTES: usize = 128;

/// The number of a committed transaction, counted from 1. A row carries that of its last write.
pub type Revision = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use = "a conflict means that nothing was written"]
pub enum Outcome {
    Committed(Revision),
    /// A condition did not hold, and nothing was written.
    Conflict,
}

/// Conditions and writes that take effect together or not at all, across any tables.
///
/// Conditions look at the state before the transaction. Writes are made in the order given.
#[derive(Clone, Debug, Default)]
pub struct Transaction {
    pub(crate) steps: Vec<Step>,
    /// Of all the steps.
    weight: usize,
    /// The first thing that went wrong while building, which the commit reports.
    pub(crate) fault: Option<StoreError>,
    /// The highest [`Record::LEVEL`](crate::Record::LEVEL) in it.
    pub(crate) level: u16,
}

/// Part of the stored format: add variants at the end only.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Step {
    Require { address: Bytes, revision: Option<Revision> },
    Put { address: Bytes, value: Bytes },
    Delete { address: Bytes },
}

impl Step {
    pub(crate) fn weight(&self) -> usize {
        STEP_OVERHEAD_BYTES
            + match self {
                Self::Require { address, .. } | Self::Delete { address } => address.len(),
                Self::Put { address, value } => address.len() + value.len(),
            }
    }
}

impl Transaction {
    pub fn new() -> Self {
        Self::default()
    }

    /// Requires the key to be at `revision`, or to be absent if that is `None`.
    pub fn require(self, table: Table, key: impl AsRef<[u8]>, revision: Option<Revision>) -> Self {
        self.with(Step::Require { address: table.address(key.as_ref()), revision })
    }

    pub fn put(mut self, table: Table, key: impl AsRef<[u8]>, value: impl Into<Bytes>) -> Self {
        let key = key.as_ref();
        if key.len() > MAX_KEY_BYTES {
            self.fault.get_or_insert(StoreError::TooLarge { what: "key", bytes: key.len(), limit: MAX_KEY_BYTES });
        }
        self.with(Step::Put { address: table.address(key), value: value.into() })
    }

    pub fn delete(self, table: Table, key: impl AsRef<[u8]>) -> Self {
        self.with(Step::Delete { address: table.address(key.as_ref()) })
    }

    pub(crate) fn with(mut self, step: Step) -> Self {
        self.weight += step.weight();
        self.steps.push(step);
        self
    }

    /// It will be refused, so whoever is building it can stop.
    pub fn is_too_large(&self) -> bool {
        self.weight > MAX_TRANSACTION_BYTES
    }

    /// The size that counts towards [`MAX_TRANSACTION_BYTES`].
    pub fn weight(&self) -> usize {
        self.weight
    }
}
