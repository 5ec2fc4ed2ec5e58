//! Checkpoints. The input is the frames' payloads, which are sealed here so that their checksums hold.

use std::time::Duration;

use rollcall_node::fuzzing::{Checkpoint, read_checkpoint};
use rollcall_registry::services::Services;
use rollcall_registry::topics::Topics;
use rollcall_registry::{Doubt, Row};

use crate::families::{Fuzzed, START, examine, samples};
use crate::input::{parts, seed};

/// Random in a server, so no file can name it.
const RUN: u64 = 0x5eed_5eed_5eed_5eed;

pub(crate) fn check(input: &[u8]) -> bool {
    match input {
        [0, payloads @ ..] => restore::<Services>(payloads),
        [1, payloads @ ..] => restore::<Topics>(payloads),
        _ => false,
    }
}

fn sealed(payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_le_bytes(), &crc32fast::hash(payload).to_le_bytes(), payload].concat()
}

fn payload<F: Fuzzed>(rows: &[Row<F>]) -> Vec<u8> {
    let mark = postcard::to_stdvec(&(START.epoch_ms, START.tick + Duration::from_secs(1), Doubt::default())).unwrap();
    rows.iter().fold(mark, |payload, row| postcard::to_extend(row, payload).unwrap())
}

fn restore<F: Fuzzed>(payloads: &[u8]) -> bool {
    let file: Vec<u8> = parts(payloads).into_iter().flat_map(sealed).collect();
    let Some(Checkpoint { rows, written, whole }) = read_checkpoint::<F>(&file) else { return false };
    let rewritten = payload(&rows);
    let read = |file: &[u8]| read_checkpoint::<F>(file).map(|read| (payload(&read.rows), read.whole));
    assert_eq!(read(&sealed(&rewritten)), Some((rewritten.clone(), true)));
    // A frame that a crash has torn takes nothing with it.
    let next = sealed(payloads);
    assert_eq!(read(&[&file, &next[..next.len() - 1]].concat()), Some((rewritten, false)));

    let registry = F::registry(RUN);
    rows.into_iter().for_each(|row| registry.restore(row, written, START));
    if payloads.len().is_multiple_of(2) {
        F::act(&registry);
    }
    examine(&registry);
    whole
}

fn sample<F: Fuzzed>(first: u8) -> [Vec<u8>; 3] {
    let [live, mut later] = samples::<F>(2);
    later.push(Row::Seen(F::registry(2).seen()));
    let frames = [payload(&live), payload(&later)];
    [seed(first, &frames[..1]), seed(first, &frames[1..]), seed(first, &frames)]
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    [sample::<Services>(0), sample::<Topics>(1)].concat()
}
