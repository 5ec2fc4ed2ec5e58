use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Address, Edit, Record, Subject};
use crate::Tick;
use crate::journal::SubjectKind;

/// What one record holds.
///
/// The order must sort by address first; it is the order of views. The serde form is stored in checkpoints.
pub trait Item: Ord + Serialize + DeserializeOwned + Send + Sync + 'static {
    fn address(&self) -> &Address;

    /// About how many bytes it adds to a push.
    fn push_bytes(&self) -> usize;

    /// Whether one that was read from a file or from another node has the shape that the code relies on.
    /// Limits and rules for names are no part of that, since another release may have other ones.
    fn is_sound(&self) -> bool;
}

/// What sets one kind of subject apart. Every method runs under the lock of the subject's shard.
pub trait Family: Sized + Send + Sync + 'static {
    const KIND: SubjectKind;

    type Item: Item;
    /// What is kept for each subject beside its records: settings, overrides and cached views.
    type State: Default + Send + 'static;
    /// The part of the state that a checkpoint keeps.
    type Memo: Serialize + DeserializeOwned + Send + 'static;
    /// Work that falls due but needs I/O, such as a durable delete.
    type Chore: Send + 'static;

    /// As [`Item::is_sound`], for the name of a row.
    fn can_name_a_subject(_name: &str) -> bool {
        true
    }

    /// Whether lists show the subject.
    fn is_listed(subject: &Subject<Self>) -> bool;

    /// Whether the state holds nothing to keep. A subject like that is dropped with its last record and subscriber.
    fn is_blank(state: &Self::State) -> bool;

    /// Brings the state into line after an edit that changed something, here the records at `addresses`.
    fn changed(&self, edit: &mut Edit<'_, Self>, addresses: &[Address]);

    /// Does what is due at a time asked for with [`Edit::review_at`], and asks for the next review if one is needed.
    fn review(&self, edit: &mut Edit<'_, Self>, chores: &mut Vec<Self::Chore>);

    /// Tells the watchers of names that a subject gained its first record or lost its last.
    fn occupancy_changed(&self, _subject: &Subject<Self>) {}

    /// How long the record's client may rightly say nothing. After a restart it is given at least that long.
    fn longest_silence(_record: &Record<Self::Item>) -> Duration {
        Duration::ZERO
    }

    /// Another node has ended `before` and has `after` at its address. Whatever that node's state did on that occasion
    /// is to be done here too. Called before the records change.
    fn succeeded(&self, _edit: &mut Edit<'_, Self>, _before: &Record<Self::Item>, _after: &Record<Self::Item>) {}

    /// Ends the [`Doubt`](super::Doubt) by `latest`, as when a node that has none has told all. Returns when it ends.
    fn limit_doubt(&self, _latest: Tick) -> Tick {
        Tick::START
    }

    fn memo(_state: &Self::State) -> Option<Self::Memo> {
        None
    }

    fn recall(&self, _edit: &mut Edit<'_, Self>, _memo: Self::Memo) {}
}
