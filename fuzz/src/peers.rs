//! What nodes send each other: streams of rows, cards and Raft's messages.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use rollcall_node::fuzzing::{Batch, read_batch};
use rollcall_peer::{Card, Roster, decode, encode};
use rollcall_registry::services::Services;
use rollcall_registry::topics::Topics;
use rollcall_registry::{Report, Row};
use rollcall_store::fuzzing::{MESSAGES, Rewrite};
use serde::Serialize;

use crate::families::{Fuzzed, START, examine, samples};
use crate::input::{parts, seed};

const RUN: u64 = 1;

pub(crate) fn check(input: &[u8]) -> bool {
    match input {
        [0, frames @ ..] => follow::<Services>(frames),
        [1, frames @ ..] => follow::<Topics>(frames),
        [2, card @ ..] => settles(|bytes| Some(bytes_of(&decode::<Card>(bytes).ok()?)), card),
        [kind, message @ ..] => MESSAGES.get(usize::from(kind - 3)).is_some_and(|rewrite| settles(*rewrite, message)),
        [] => false,
    }
}

fn bytes_of(message: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(message).unwrap()
}

/// What a node has read, it can pass on, and the next node reads the same.
fn settles(rewrite: Rewrite, message: &[u8]) -> bool {
    rewrite(message).inspect(|written| assert_eq!(rewrite(written).as_ref(), Some(written))).is_some()
}

/// Takes batches into a registry that has clients of its own, as a follower does, and then loses their senders.
fn follow<F: Fuzzed>(frames: &[u8]) -> bool {
    let batches: Option<Vec<_>> = parts(frames).into_iter().map(read_batch::<F>).collect();
    let Some(batches) = batches else { return false };
    let (registry, mut followed) = (F::registry(RUN), BTreeSet::new());
    F::act(&registry);
    for Batch { mut rows, seen, sent, stamps: [theirs, ours] } in batches {
        assert!(ours >= theirs.min(u64::MAX / 1000), "stamps fell from {theirs} to {ours}");
        let Some(run) = seen.latest().filter(|run| *run != RUN) else { return false };
        let is_snapshot = followed.insert(run);
        let merge = registry.merge(Report { run, seen: &seen, then: sent, followed: &followed });
        if is_snapshot {
            rows.extend(merge.gaps_in(&rows));
            rows.sort_by_key(|row| !matches!(row, Row::Records { .. }));
        }
        rows.into_iter().for_each(|row| merge.take(row, START));
        merge.finish(is_snapshot);
    }
    followed.into_iter().for_each(|run| registry.lose(run, START.tick, START));
    examine(&registry);
    true
}

fn sample<F: Fuzzed>(first: u8) -> [Vec<u8>; 3] {
    let frame = |rows: Vec<Row<F>>, seen: &[(u64, u64)]| {
        let part = (rows, Some((seen, START.tick, Duration::ZERO)), START.epoch_ms);
        encode(&part).unwrap().split_off(4)
    };
    let ([live, later], [other, _]) = (samples(2), samples(3));
    let (live, later, other) =
        (frame(live, &[(2, 9)]), frame(later, &[(2, 12)]), frame(other, &[(3, 9), (2, 9), (1, 9)]));
    [seed(first, &[&live]), seed(first, &[&live, &later]), seed(first, &[&live, &other])]
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let (voters, addresses) = (vec![BTreeSet::from([1_u64])], BTreeMap::from([(1_u64, "h:1".to_owned())]));
    let (place, ballot, members) = ((1_u64, 1_u64, 7_u64), (1_u64, 1_u64, true), (voters.clone(), addresses.clone()));
    let card = Card { cluster: Some(1), roster: Roster { edition: 1, addresses, voters }, ..Card::default() };
    let applied = (3_u64, Some(place), Some(place), &members);
    // The format's number, a place, and the number of the variant.
    let put = bytes_of(&(1_u8, place, 2_u8, vec![vec![(1_u8, "table\0key\0", "value")]]));
    let others = [
        seed(2, &[bytes_of(&card)]),
        seed(3, &[bytes_of(&(1_u8, place, 1_u8, &members))]),
        seed(3, &[&put]),
        seed(4, &[bytes_of(&applied)]),
        seed(5, &[bytes_of(&(ballot, Some(place), vec![&put], Some(place)))]),
        seed(6, &[bytes_of(&(1_u8, place, Some(vec![place])))]),
        seed(7, &[bytes_of(&(true, ballot, Some(place), Some(ballot)))]),
        seed(8, &[bytes_of(&(ballot, true, Some(place)))]),
        seed(9, &[bytes_of(&(ballot, 2_u64, Some(place)))]),
        seed(10, &[bytes_of(&(ballot, applied))]),
    ];
    [&sample::<Services>(0)[..], &sample::<Topics>(1), &others].concat()
}
