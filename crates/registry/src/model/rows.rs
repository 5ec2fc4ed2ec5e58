//! The registry's ephemeral state as rows that replace one another, for checkpoints and for other nodes.

use std::mem;

use foldhash::HashSet;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::edit::Effects;
use super::registry::Shard;
use super::{Address, ClientKind, Family, Item, Record, Registry, Seen, Standing, Subject};
use crate::journal::{Actor, Event};
use crate::{Name, Now, Tick};

/// The newest row for a name and address, and the newest memo for a name, tell the whole state.
#[derive(Serialize, Deserialize)]
#[serde(bound = "", remote = "Self")]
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
    /// In a checkpoint: what the rows before it reflect.
    Seen(Seen),
}

impl<F: Family> Serialize for Row<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

/// Views and keys trust what a registry holds, so a row that no registry could have written counts as unreadable.
impl<'de, F: Family> Deserialize<'de> for Row<F> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Some(Self::deserialize(deserializer)?).filter(Self::is_sound).ok_or_else(|| de::Error::custom("unsound row"))
    }
}

impl<F: Family> Row<F> {
    fn is_sound(&self) -> bool {
        match self {
            Self::Records { name, address, records } => {
                let belongs = |Record { item, owner, .. }: &Record<F::Item>| {
                    item.address() == address && owner.kind != ClientKind::Durable && item.is_sound()
                };
                F::can_name_a_subject(name) && records.iter().all(belongs)
            }
            Self::Memo { name, .. } => F::can_name_a_subject(name),
            Self::Seen(_) => true,
        }
    }

    /// Rows with the same key replace one another.
    pub fn key(&self) -> (Name, Option<Address>) {
        (self.name(), self.address().cloned())
    }

    pub fn name(&self) -> Name {
        match self {
            Self::Records { name, .. } | Self::Memo { name, .. } => Name::clone(name),
            Self::Seen(_) => "".into(),
        }
    }

    pub fn address(&self) -> Option<&Address> {
        match self {
            Self::Records { address, .. } => Some(address),
            Self::Memo { .. } | Self::Seen(_) => None,
        }
    }

    pub fn is_removal(&self) -> bool {
        match self {
            Self::Records { records, .. } => records.is_empty(),
            Self::Memo { memo, .. } => memo.is_none(),
            Self::Seen(_) => false,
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
        self.note_records(name, &effects.addresses);
        self.0.extend(effects.memo_changed.then(|| (Name::clone(name), None)));
    }

    pub(super) fn note_records(&mut self, name: &Name, addresses: &[Address]) {
        self.0.extend(addresses.iter().map(|address| (Name::clone(name), Some(address.clone()))));
    }

    pub(super) fn into_rows<F: Family>(self, shard: &Shard<F>) -> impl Iterator<Item = Row<F>> {
        self.0.into_iter().map(|(name, address)| {
            let subject = shard.subjects.get(&name).map(|subject| &**subject);
            Row::of(name, address, subject)
        })
    }
}

impl<F: Family> Shard<F> {
    pub(super) fn add_rows_to(&self, rows: &mut Vec<Row<F>>) {
        for subject in self.subjects.values() {
            let runs = subject.records.chunk_by(|a, b| a.item.address() == b.item.address());
            let keys = runs.map(|run| Some(run[0].item.address().clone())).chain([None]);
            let all = keys.map(|address| Row::of(Name::clone(&subject.name), address, Some(subject)));
            rows.extend(all.filter(|row| !row.is_removal()));
        }
    }
}

impl<F: Family> Registry<F> {
    /// Hands over the rows that changed since the last call, outside any lock. The cost follows the changes.
    pub fn take_changes(&self, each: impl FnMut(Row<F>)) {
        self.take_rows(each, |shard, changes| changes.into_rows(shard).collect());
    }

    /// Hands over every row, outside any lock. Changes up to then are in them, and are not handed over again.
    pub fn take_all(&self, each: impl FnMut(Row<F>)) {
        self.take_rows(each, |shard, _| {
            let mut rows = Vec::new();
            shard.add_rows_to(&mut rows);
            rows
        });
    }

    fn take_rows(&self, mut each: impl FnMut(Row<F>), rows_of: impl Fn(&Shard<F>, Changes) -> Vec<Row<F>>) {
        let (seen, mut any) = (self.seen(), false);
        for mut shard in self.shards.each() {
            let changes = mem::take(&mut shard.changes);
            let rows = rows_of(&shard, changes);
            drop(shard);
            any |= !rows.is_empty();
            rows.into_iter().for_each(&mut each);
        }
        if any {
            each(Row::Seen(seen));
        }
    }

    /// Takes in a row of an earlier run, whose clock stood at `then` when it ended. A live record gets the whole
    /// grace period, and one that was provisional already gets what it had left.
    pub fn restore(&self, row: Row<F>, then: Tick, now: Now) {
        match row {
            Row::Memo { name, memo: Some(memo) } => self.edit(&name, now, |edit| self.family().recall(edit, memo)),
            Row::Memo { memo: None, .. } => {}
            Row::Seen(seen) => self.sharing.seen.lock().absorb(&seen),
            Row::Records { name, address, records } => self.edit(&name, now, |edit| {
                for record in records {
                    let left = match record.standing {
                        Standing::Live { .. } => self.grace_for(&record),
                        Standing::Provisional { until } => until - then,
                    };
                    if !left.is_zero() {
                        let until = now.tick + left;
                        edit.note(Actor::client(&record.owner), Event::Restored(address.clone()));
                        let standing = Standing::Provisional { until };
                        edit.insert(Record { standing, ..record });
                        edit.track_provisional(address.clone(), until);
                    }
                }
                edit.keep_private();
            }),
        }
    }
}
