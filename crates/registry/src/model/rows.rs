//! The registry's ephemeral state as rows that replace one another, for checkpoints.

use std::mem;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::edit::Effects;
use super::{Address, ClientKind, Family, Item, Record, Registry, Standing, Subject};
use crate::journal::{Actor, Event};
use crate::{Name, Now, Tick};

/// The newest row for a name and address, and the newest memo for a name, tell the whole state.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub enum Row<F: Family> {
    /// No records means that the address has left.
    Records {
        name: Name,
        address: Address,
        records: Vec<Record<F::Item>>,
    },
    Memo {
        name: Name,
        memo: Option<F::Memo>,
    },
}

impl<F: Family> Row<F> {
    /// Rows with the same key replace one another.
    pub fn key(&self) -> (Name, Option<Address>) {
        match self {
            Self::Records { name, address, .. } => (Name::clone(name), Some(address.clone())),
            Self::Memo { name, .. } => (Name::clone(name), None),
        }
    }

    pub fn is_removal(&self) -> bool {
        match self {
            Self::Records { records, .. } => records.is_empty(),
            Self::Memo { memo, .. } => memo.is_none(),
        }
    }

    fn of(name: Name, address: Option<Address>, subject: Option<&Subject<F>>) -> Self {
        let Some(address) = address else {
            return Self::Memo { name, memo: subject.and_then(|subject| F::memo(&subject.state)) };
        };
        let records = subject.into_iter().flat_map(|subject| subject.records_at(&address));
        let records = records.filter(|record| record.owner.kind != ClientKind::Durable).cloned().collect();
        Self::Records { name, address, records }
    }
}

/// The keys of the rows of one shard that changed since they were last taken.
#[derive(Default)]
pub(super) struct Changes(HashSet<(Name, Option<Address>)>);

impl Changes {
    pub(super) fn note(&mut self, name: &Name, effects: &Effects) {
        let addresses = effects.addresses.iter().cloned().map(Some).chain(effects.memo_changed.then_some(None));
        self.0.extend(addresses.map(|address| (Name::clone(name), address)));
    }
}

impl<F: Family> Registry<F> {
    /// Hands over the rows that changed since the last call, outside any lock. The cost follows the changes.
    pub fn take_changes(&self, mut each: impl FnMut(Row<F>)) {
        for mut shard in self.shards.each() {
            let Changes(keys) = mem::take(&mut shard.changes);
            let rows: Vec<_> = keys
                .into_iter()
                .map(|(name, address)| {
                    let subject = shard.subjects.get(&name).map(|subject| &**subject);
                    Row::of(name, address, subject)
                })
                .collect();
            drop(shard);
            rows.into_iter().for_each(&mut each);
        }
    }

    /// Hands over every row, outside any lock. Changes up to then are in them, and are not handed over again.
    pub fn take_all(&self, mut each: impl FnMut(Row<F>)) {
        for mut shard in self.shards.each() {
            shard.changes = Changes::default();
            let mut rows = Vec::new();
            for subject in shard.subjects.values() {
                let runs = subject.records.chunk_by(|a, b| a.item.address() == b.item.address());
                let keys = runs.map(|run| Some(run[0].item.address().clone())).chain([None]);
                rows.extend(keys.map(|address| Row::of(Name::clone(&subject.name), address, Some(subject))));
            }
            drop(shard);
            rows.into_iter().filter(|row| !row.is_removal()).for_each(&mut each);
        }
    }

    /// Takes in a row of an earlier run, whose clock stood at `then` when it ended. A live record gets the whole
    /// grace period, and one that was provisional already gets what it had left.
    pub fn restore(&self, row: Row<F>, then: Tick, now: Now) {
        let grace = self.rules().grace_period;
        match row {
            Row::Memo { name, memo: Some(memo) } => self.edit(&name, now, |edit| self.family().recall(edit, memo)),
            Row::Memo { memo: None, .. } => {}
            Row::Records { name, address, records } => self.edit(&name, now, |edit| {
                for record in records {
                    let left = match record.standing {
                        Standing::Live { .. } => grace.max(F::longest_silence(&record)),
                        Standing::Provisional { until } => until - then,
                    };
                    if !left.is_zero() {
                        let until = now.tick + left;
                        edit.note(Actor::client(&record.owner), Event::Restored(address.clone()));
                        let standing = Standing::Provisional { until };
                        edit.insert(Record { standing, sequence: self.next_sequence(), ..record });
                        edit.track_provisional(address.clone(), until);
                    }
                }
            }),
        }
    }
}
