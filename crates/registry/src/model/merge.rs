//! Takes in what another node holds. One rule serves changes and snapshots alike, in whatever order they arrive:
//! a record that one side lacks has ended if that side has seen its [`Dot`], and is new to it if not.
//!
//! The exception is the record of an open connection, which only the node that holds the connection can end.

use std::collections::BTreeSet;

use foldhash::HashSet;
use smallvec::SmallVec;

use super::{Address, ClientKind, Dot, Edit, Ending, Family, Item, Record, Registry, Row, Seen, Standing};
use crate::journal::{Actor, Event};
use crate::{Name, Now, Tick};

/// Who sent some rows, and what they reflect.
pub struct Report<'a> {
    pub run: u64,
    pub seen: &'a Seen,
    /// The sender's clock.
    pub then: Tick,
    /// The runs whose changes reach this node, the sender's among them. Only their records can be live here.
    pub followed: &'a BTreeSet<u64>,
}

/// Takes in the rows of one [`Report`]. Only one may be under way at a time.
pub struct Merge<'a, F: Family> {
    registry: &'a Registry<F>,
    report: Report<'a>,
    known: Seen,
}

impl<F: Family> Registry<F> {
    pub fn merge<'a>(&'a self, report: Report<'a>) -> Merge<'a, F> {
        Merge { registry: self, report, known: self.seen() }
    }

    /// Turns the records of a run provisional, having last heard from it at `since`.
    pub fn lose(&self, run: u64, since: Tick, now: Now) {
        let is_cut_off = |record: &Record<F::Item>| record.dot.run == run && !record.is_provisional();
        for (name, address) in self.keys_where(is_cut_off) {
            self.edit(&name, now, |edit| {
                for place in edit.places_of(&address) {
                    let record = &edit.records()[place];
                    if is_cut_off(record) {
                        edit.note(Actor::client(&record.owner), Event::Provisional(address.clone(), Ending::CutOff));
                        edit.limit(place, since + self.grace_for(record));
                    }
                }
                edit.keep_private();
            });
        }
    }

    pub(super) fn keys_where(&self, wanted: impl Fn(&Record<F::Item>) -> bool) -> Vec<(Name, Address)> {
        let mut keys = Vec::new();
        self.for_each(|subject| {
            let records = subject.records().iter().filter(|record| wanted(record));
            keys.extend(records.map(|record| (Name::clone(subject.name()), record.item.address().clone())));
        });
        keys.dedup();
        keys
    }
}

impl<F: Family> Merge<'_, F> {
    /// The rows that a snapshot implies: an empty one for each place at which it has none and this node has records.
    pub fn gaps_in(&self, snapshot: &[Row<F>]) -> Vec<Row<F>> {
        let told: HashSet<_> = snapshot.iter().map(Row::key).collect();
        let held = self.registry.keys_where(|record| record.owner.kind != ClientKind::Durable).into_iter();
        let gaps = held.filter(|(name, address)| !told.contains(&(Name::clone(name), Some(address.clone()))));
        gaps.map(|(name, address)| Row::Records { name, address, records: Vec::new() }).collect()
    }

    pub fn take(&self, row: Row<F>, now: Now) {
        match row {
            Row::Records { name, address, records } => {
                self.registry.edit(&name, now, |edit| self.reconcile(edit, &address, records));
            }
            memo => self.registry.restore(memo, self.report.then, now),
        }
    }

    /// Changes speak for their sender's run alone, and a snapshot for every run that its sender has seen.
    pub fn finish(self, was_snapshot: bool) {
        let Report { run, seen: theirs, .. } = self.report;
        let mut seen = self.registry.sharing.seen.lock();
        if was_snapshot {
            seen.absorb(theirs);
        }
        seen.raise(run, theirs.horizon(run));
    }

    fn reconcile(&self, edit: &mut Edit<'_, F>, address: &Address, mut theirs: Vec<Record<F::Item>>) {
        let is_given_up = |record: &&Record<F::Item>| record.dot.run == self.report.run && record.is_provisional();
        let given_up: SmallVec<[Dot; 1]> = theirs.iter().filter(is_given_up).map(|record| record.dot).collect();
        let mut ended = SmallVec::<[Record<F::Item>; 1]>::new();
        for place in edit.places_of(address) {
            let held = &edit.records()[place];
            match theirs.iter().position(|record| record.dot == held.dot) {
                Some(same) => self.follow_standing(edit, place, &theirs.swap_remove(same)),
                None if self.has_ended(held) => ended.push(held.clone()),
                None => {}
            }
        }
        let written_here =
            |edit: &Edit<'_, F>| edit.records_at(address).iter().filter(|it| self.registry.wrote(it)).count();
        let own_before = written_here(edit);
        for mut record in theirs.into_iter().filter(|record| self.is_new(record)) {
            record.standing = self.standing_here(&record, edit.now().tick);
            ended.iter().for_each(|before| self.registry.family().succeeded(edit, before, &record));
            let twin = ended.iter().position(|before| before.item == record.item);
            edit.adopt(record, twin.map(|twin| ended.swap_remove(twin).dot));
        }
        for record in ended {
            edit.disown(&record);
            edit.remove_where(address, None, |held| held.dot == record.dot);
        }
        // Which of several records is shown depends on which are live.
        if edit.records_at(address).len() > 1 && !edit.effects.addresses.is_empty() {
            edit.view_changed();
        }
        if written_here(edit) == own_before {
            edit.keep_private();
        }
        // The client is here now, and has left its old connection for certain. A record that is provisional only for
        // want of contact is not ended like this: two nodes could do it to each other, and leave nothing.
        if edit.records_at(address).iter().any(|held| is_connected(held) && self.registry.wrote(held)) {
            edit.remove_where(address, None, |held| given_up.contains(&held.dot));
        }
    }

    fn has_ended(&self, held: &Record<F::Item>) -> bool {
        let may_end_it = held.dot.run == self.report.run || !is_connected(held);
        held.owner.kind != ClientKind::Durable && may_end_it && self.report.seen.covers(held.dot)
    }

    fn is_new(&self, theirs: &Record<F::Item>) -> bool {
        !self.known.covers(theirs.dot) && !self.registry.wrote(theirs)
            || theirs.dot.run == self.report.run && is_connected(theirs)
    }

    fn standing_here(&self, theirs: &Record<F::Item>, now: Tick) -> Standing {
        match theirs.standing {
            Standing::Live { .. } if self.report.followed.contains(&theirs.dot.run) => Standing::Live { heard: now },
            Standing::Live { .. } => Standing::Provisional { until: now + self.registry.grace_for(theirs) },
            Standing::Provisional { until } => Standing::Provisional { until: now + (until - self.report.then) },
        }
    }

    /// Only its writer can say whether a record is live. Anyone can shorten the time of a provisional one.
    fn follow_standing(&self, edit: &mut Edit<'_, F>, place: usize, theirs: &Record<F::Item>) {
        let (is_writer, was_provisional) = (theirs.dot.run == self.report.run, edit.records()[place].is_provisional());
        match self.standing_here(theirs, edit.now().tick) {
            live @ Standing::Live { .. } if is_writer && was_provisional => {
                edit.subject.records[place].standing = live;
                edit.effects.addresses.push(theirs.item.address().clone());
            }
            Standing::Provisional { until } if is_writer || was_provisional => edit.limit(place, until),
            _ => {}
        }
    }
}

fn is_connected<I>(record: &Record<I>) -> bool {
    record.owner.kind == ClientKind::Connection && !record.is_provisional()
}

impl<F: Family> Edit<'_, F> {
    /// Adds another node's record. It takes the place of an equal `twin`, so that no view changes.
    fn adopt(&mut self, record: Record<F::Item>, twin: Option<Dot>) {
        let (address, standing) = (record.item.address().clone(), record.standing);
        match twin.and_then(|twin| self.places_of(&address).find(|&place| self.records()[place].dot == twin)) {
            Some(place) => {
                let before = std::mem::replace(&mut self.subject.records[place], record);
                self.disown(&before);
                self.effects.addresses.push(address.clone());
            }
            None => self.insert(record),
        }
        if let Standing::Provisional { until } = standing {
            self.track_provisional(address, until);
        }
    }
}
