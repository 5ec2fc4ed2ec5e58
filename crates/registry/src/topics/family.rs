//! How a topic's state follows its records and the passing of time.

use std::convert::Infallible;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use foldhash::HashSet;
use parking_lot::Mutex;

use super::name::is_ephemeral;
use super::state::{Keep, Key, TopicMemo, TopicState};
use super::{MAX_CHANNELS_PER_TOPIC, MAX_REMEMBERED_TOPICS, Offer, Overview, ROSTER};
use crate::journal::{Actor, Event, SubjectKind};
use crate::{Address, Edit, Family, Record, Subject};

/// How often, within the idle lifetime, a topic is checked for names without a producer.
const SWEEPS_PER_LIFETIME: u8 = 32;

#[derive(Clone, Copy, Debug)]
pub struct Lifetimes {
    /// How long a producer stays listed without a PING.
    pub inactive_producer: Duration,
    pub tombstone: Duration,
    /// How long a name that only producers registered stays listed without one.
    pub idle_name: Duration,
}

/// The family of NSQ topics.
pub struct Topics {
    pub(super) lifetimes: Lifetimes,
    /// The subject under which every producer has a record, whatever topics it has.
    pub(super) roster: crate::Name,
    /// Counts the edits that may have changed the overview.
    pub(super) generation: AtomicU64,
    pub(super) overview: Mutex<Option<(u64, Arc<Overview>)>>,
    /// How many topics have remembered names, and so a sweep ahead.
    remembering: AtomicUsize,
}

impl Topics {
    pub fn new(lifetimes: Lifetimes) -> Self {
        Self {
            lifetimes,
            roster: ROSTER.into(),
            generation: AtomicU64::default(),
            overview: Mutex::default(),
            remembering: AtomicUsize::default(),
        }
    }

    /// Keeps the name listed after its producers have gone, unless too many are kept already.
    pub(super) fn remember(&self, edit: &mut Edit<'_, Self>, key: Key, idle_sweeps: u8) {
        let fresh = Keep::Remembered { idle_sweeps };
        let room = edit.state.names.len() <= MAX_CHANNELS_PER_TOPIC
            && (edit.state.next_sweep.is_some() || self.remembering.load(Relaxed) < MAX_REMEMBERED_TOPICS);
        match edit.state.names.get(&key) {
            Some(keep) if *keep == Keep::Durable || *keep == fresh => return,
            None if !room => return,
            _ => edit.state_mut().names.insert(key, fresh),
        };
        edit.memo_changed();
        if edit.state.next_sweep.is_none() {
            self.remembering.fetch_add(1, Relaxed);
            self.plan_sweep(edit);
        }
    }

    fn plan_sweep(&self, edit: &mut Edit<'_, Self>) {
        let at = edit.now().tick + self.lifetimes.idle_name / SWEEPS_PER_LIFETIME.into();
        edit.state_mut().next_sweep = Some(at);
        edit.review_at(at);
    }

    /// Remembers a lasting name that a record holds. An ephemeral one now depends on its holders alone.
    pub(super) fn follow_name(&self, edit: &mut Edit<'_, Self>, key: Key) {
        if !is_ephemeral(key.as_deref().unwrap_or(edit.name())) {
            self.remember(edit, key, 0);
        } else if edit.state_mut().names.remove(&key).is_some() {
            edit.memo_changed();
        }
    }

    fn follow_records(&self, edit: &mut Edit<'_, Self>, address: &Address) {
        let held = edit.records_at(address).iter().flat_map(|record| edit.state.held_by(record));
        for key in held.map(Option::<&_>::cloned).collect::<Vec<_>>() {
            self.follow_name(edit, key);
        }
    }

    fn lapse_marks(&self, edit: &mut Edit<'_, Self>) {
        let now = edit.now().tick;
        for (owner, mut marks) in mem::take(&mut edit.state_mut().marks) {
            let address = marks.address.clone();
            // A provisional record says nothing about what its nsqd has now.
            let live =
                edit.records_at(&address).iter().any(|record| record.owner.id == owner && !record.is_provisional());
            let orphan = !edit.records_at(&address).iter().any(|record| record.owner.id == owner);
            let untombstoned = marks.lapse_tombstone(now);
            let relisted = (live || orphan) && marks.lapse_withheld(now);
            edit.review_at(marks.next_lapse(now));
            if !marks.is_empty() {
                edit.state_mut().marks.insert(owner, marks);
            }
            if untombstoned {
                edit.note(Actor::Server, Event::Remark(format!("the tombstone of {address} ended").into()));
            }
            if relisted && live {
                let words = format!("{address} still has what was deleted from the directory, so it is listed again");
                edit.note(Actor::Server, Event::Remark(words.into()));
            }
            if untombstoned || relisted {
                edit.view_changed();
                edit.memo_changed();
            }
        }
    }

    fn sweep(&self, edit: &mut Edit<'_, Self>) {
        let (state, records) = edit.parts();
        let held: HashSet<Key> =
            records.iter().flat_map(|record| state.held_by(record)).map(|key| key.cloned()).collect();
        let (mut aged, mut forgotten) = (false, Vec::new());
        state.names.retain(|key, keep| match keep {
            Keep::Remembered { idle_sweeps } if !held.contains(key) => {
                *idle_sweeps = idle_sweeps.saturating_add(1);
                aged = true;
                forgotten.extend((*idle_sweeps > SWEEPS_PER_LIFETIME).then(|| key.clone()));
                *idle_sweeps <= SWEEPS_PER_LIFETIME
            }
            _ => true,
        });
        if state.names.values().any(|keep| *keep != Keep::Durable) {
            self.plan_sweep(edit);
        } else {
            self.stop_sweeping(edit);
        }
        if aged {
            edit.memo_changed();
        }
        for key in forgotten {
            let what = key.map_or("the topic".into(), |channel| format!("channel {channel}"));
            edit.note(
                Actor::Server,
                Event::Remark(format!("{what} was forgotten: it has long had no producer").into()),
            );
            edit.view_changed();
        }
    }

    fn stop_sweeping(&self, edit: &mut Edit<'_, Self>) {
        if edit.state_mut().next_sweep.take().is_some() {
            self.remembering.fetch_sub(1, Relaxed);
        }
    }
}

impl Family for Topics {
    const KIND: SubjectKind = SubjectKind::Topic;

    type Item = Offer;
    type State = TopicState;
    type Memo = TopicMemo;
    type Chore = Infallible;

    fn is_listed(subject: &Subject<Self>) -> bool {
        let held = || subject.records().iter().any(|record| !subject.state.is_withheld(record));
        &**subject.name() != ROSTER && (subject.state.names.contains_key(&None) || held())
    }

    fn is_blank(state: &TopicState) -> bool {
        state.names.is_empty() && state.marks.is_empty()
    }

    fn changed(&self, edit: &mut Edit<'_, Self>, addresses: &[Address]) {
        edit.state_mut().view.take();
        if !mem::take(&mut edit.state_mut().only_channels_changed) {
            self.generation.fetch_add(1, SeqCst);
            if edit.name() == &self.roster {
                return;
            }
            for run in addresses.chunk_by(Address::eq) {
                drop_marks_of_the_departed(edit, &run[0]);
                self.follow_records(edit, &run[0]);
            }
        }
        if edit.state.names.is_empty() {
            self.stop_sweeping(edit);
        }
    }

    fn review(&self, edit: &mut Edit<'_, Self>, _: &mut Vec<Infallible>) {
        let marked: Vec<_> = edit.state.marks.values().map(|marks| marks.address.clone()).collect();
        self.lapse_marks(edit);
        marked.iter().for_each(|address| self.follow_records(edit, address));
        match edit.state.next_sweep {
            Some(at) if at <= edit.now().tick => self.sweep(edit),
            Some(at) => edit.review_at(at),
            None => {}
        }
    }

    fn succeeded(&self, edit: &mut Edit<'_, Self>, before: &Record<Offer>, after: &Record<Offer>) {
        let Some(marks) = edit.state_mut().marks.get_mut(&before.owner.id) else { return };
        if before.owner.id == after.owner.id {
            // A registration lists again what was withheld. An equal offer stands for one that changed nothing, or that
            // undid an unregistration in the same batch. It does not say of which name, and the nsqd has them all.
            let (before, after) = (&before.item, &after.item);
            marks.withheld_topic.take_if(|_| before == after || after.channels.len() > before.channels.len());
            let is_registered =
                |channel: &_| before == after || after.has_channel(channel) && !before.has_channel(channel);
            marks.withheld_channels.retain(|channel, _| !is_registered(channel));
        } else if let Some(tombstone) = marks.tombstone.filter(|_| before.is_provisional()) {
            edit.state_mut().mark(after).tombstone = Some(tombstone);
        }
        edit.view_changed();
        edit.memo_changed();
    }

    fn memo(state: &TopicState) -> Option<TopicMemo> {
        state.memo()
    }

    fn recall(&self, edit: &mut Edit<'_, Self>, memo: TopicMemo) {
        let now = edit.now();
        // Records that were restored first may have listed names that these marks withhold.
        edit.state_mut().names.retain(|_, keep| *keep == Keep::Durable);
        for (key, idle_sweeps) in memo.remembered {
            self.remember(edit, key, idle_sweeps);
        }
        for (owner, mut marks) in memo.marks {
            marks.resume(now, self.lifetimes.tombstone);
            edit.state_mut().marks.insert(owner, marks);
            edit.review_at(now.tick);
        }
        let addresses: Vec<_> = edit.records().iter().map(|record| record.item.producer.address.clone()).collect();
        addresses.iter().for_each(|address| self.follow_records(edit, address));
        edit.view_changed();
    }
}

fn drop_marks_of_the_departed(edit: &mut Edit<'_, Topics>, address: &Address) {
    let (before, places) = (edit.state.marks.len(), edit.places_of(address));
    let (state, records) = edit.parts();
    let stays = |owner: &Arc<str>| records[places.clone()].iter().any(|record| record.owner.id == *owner);
    state.marks.retain(|owner, marks| marks.address != *address || stays(owner));
    if state.marks.len() < before {
        edit.memo_changed();
    }
}
