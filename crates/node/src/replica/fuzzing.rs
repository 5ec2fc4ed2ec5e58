use rollcall_peer::Refusal;
use rollcall_registry::{Family, Row, Seen, Tick};

use super::Part;
use crate::{Clock, TimeOfDay};

/// A message that ends a snapshot or a batch of changes.
pub struct Batch<F: Family> {
    pub rows: Vec<Row<F>>,
    pub seen: Seen,
    pub sent: Tick,
    /// The sender's, and what a clock that has heard of it gives out.
    pub stamps: [u64; 2],
}

pub fn read_batch<F: Family>(frame: &[u8]) -> Option<Batch<F>> {
    let Part { rows, end, stamp } = rollcall_peer::decode::<Result<_, Refusal>>(frame).ok()?.ok()?;
    let (end, clock) = (end?, Clock::start(TimeOfDay::default()));
    clock.keep_stamps_above(stamp);
    Some(Batch { rows, seen: end.seen, sent: end.tick, stamps: [stamp, clock.now_for_stamps().epoch_ms] })
}
