//! The promises, as conditions on a history.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::history::{Count, Counted, History, Life, Millis, Sight};
use crate::world::{GRACE, SUBJECTS};

/// For a change to reach every subscriber and every checkpoint, while nothing is wrong.
const SPREAD: Millis = 1_500;

type Verdict = Result<(), String>;

pub(crate) fn check(history: &History) -> Verdict {
    if let Some((at, mishap)) = history.mishaps.first() {
        return Err(format!("at {at}, {mishap}"));
    }
    for life in history.lives.iter().filter(|life| life.born.is_some()) {
        no_false_removal(history, life).map_err(|broken| format!("false removal: {broken}"))?;
        no_ghost(history, life).map_err(|broken| format!("ghost: {broken}"))?;
    }
    lists_are_orderly(history)?;
    counter_is_linearizable(history).map_err(|broken| format!("durable state: {broken}"))
}

fn sights_of<'a>(history: &'a History, life: &Life) -> impl Iterator<Item = &'a Sight> + use<'a> {
    let subject = life.subject;
    history.sights.iter().filter(move |sight| sight.subject == subject)
}

/// The end of the first calm stretch of `length` that begins at `from` or later.
fn after_calm(history: &History, from: Millis, length: Millis) -> Millis {
    let starts = std::iter::once(from).chain(history.troubles.iter().map(|trouble| trouble.end.max(from)));
    starts
        .map(|start| start..start + length)
        .find(|stretch| history.is_calm(stretch.clone()))
        .map_or(Millis::MAX, |it| it.end)
}

/// Once every node has had time to hear of a provider, no list lacks it while it lives. Nor does a node take back
/// sooner what it has told a subscriber.
fn no_false_removal(history: &History, life: &Life) -> Verdict {
    let known_to_all = after_calm(history, life.born.unwrap_or(Millis::MAX), SPREAD);
    let excused = |at: Millis| {
        history.long_troubles.iter().any(|long| (long.start..after_calm(history, long.end, SPREAD)).contains(&at))
    };
    let mut told = BTreeMap::new();
    for sight in sights_of(history, life).filter(|sight| life.died.is_none_or(|died| sight.at < died)) {
        let listed = sight.ports.contains(&life.port);
        let was_listed = told.insert((sight.consumer, sight.connection), listed) == Some(true);
        if !listed && (was_listed || sight.at >= known_to_all) && !excused(sight.at) {
            return Err(format!("{} is missing from {sight:?}", life.port));
        }
    }
    Ok(())
}

/// A provider that leaves while nothing is wrong goes at once and for good. Any other goes within the grace period.
fn no_ghost(history: &History, life: &Life) -> Verdict {
    let Some(died) = life.died else { return Ok(()) };
    let gone_by = match life.left_word && history.is_calm(died.saturating_sub(SPREAD)..died + SPREAD) {
        true => died + SPREAD,
        false => after_calm(history, died, GRACE.as_millis() as Millis + 2 * SPREAD),
    };
    if gone_by > history.end {
        return Err(format!("the run ended too soon to judge {}", life.port));
    }
    match sights_of(history, life).find(|sight| sight.at >= gone_by && sight.ports.contains(&life.port)) {
        Some(sight) => Err(format!("{} died at {died}, and is in {sight:?}", life.port)),
        None => Ok(()),
    }
}

/// No provider is listed twice, stamps rise, and consumers of every subject were still looking at the end.
fn lists_are_orderly(history: &History) -> Verdict {
    let mut pushed = BTreeMap::<_, &Sight>::new();
    for sight in &history.sights {
        if !sight.ports.is_sorted_by(|a, b| a < b) {
            return Err(format!("a provider is listed twice in {sight:?}"));
        }
        if let Some(before) = sight.stamp.and_then(|_| pushed.insert((sight.consumer, sight.subject), sight)) {
            let in_contact = before.connection == sight.connection || history.is_calm(before.at..sight.at);
            if in_contact && before.ports != sight.ports && sight.stamp <= before.stamp {
                return Err(format!("the stamp fell from {before:?} to {sight:?}"));
            }
        }
    }
    let is_watched =
        |subject| history.sights.iter().any(|sight| sight.subject == subject && sight.at + SPREAD > history.end);
    if (0..SUBJECTS).all(is_watched) { Ok(()) } else { Err("some subject had no consumer at the end".into()) }
}

/// For a counter it is enough that no value is given out twice, and that none goes back on one that came before it.
fn counter_is_linearizable(history: &History) -> Verdict {
    let value = |count: &Count| match count.outcome {
        Counted::RaisedTo(value) | Counted::Read(value) => Some(value),
        _ => None,
    };
    let is_raise = |count: &&Count| matches!(count.outcome, Counted::RaisedTo(_) | Counted::RaiseFailed);
    for count in &history.counts {
        let Range { start, end } = count.during;
        let before =
            history.counts.iter().filter(|other| other.during.end < start).filter_map(value).max().unwrap_or(0);
        let at_most = history.counts.iter().filter(is_raise).filter(|other| other.during.start <= end).count() as u64;
        let equals = history.counts.iter().filter(|other| other.outcome == count.outcome);
        let holds = match count.outcome {
            Counted::RaisedTo(value) => before < value && value <= at_most && equals.count() == 1,
            Counted::Read(value) => before <= value && value <= at_most,
            Counted::ReadOwnCopy(value) if value > at_most => false,
            _ => start + 4 * SPREAD > history.end || !history.is_calm(start..end),
        };
        if !holds {
            return Err(format!("{count:?} came after {before}, and after {at_most} tries to raise it"));
        }
    }
    let is_late_raise =
        |count: &Count| matches!(count.outcome, Counted::RaisedTo(_)) && count.during.end + 4 * SPREAD > history.end;
    if history.counts.iter().any(is_late_raise) { Ok(()) } else { Err("nothing was written at the end".into()) }
}
