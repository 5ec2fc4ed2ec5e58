//! The receiving end of `rollcall migrate`: compares items of another registry with what is here, and writes them
//! through the ordinary operations, so that they are checked, journalled and replicated like any other change.

mod accounts;
mod configs;
pub mod item;
mod services;

use std::mem::discriminant;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt, stream};
use rollcall_access::{Action, Caller, Resource};
use rollcall_operations::{Code, Failure, Operations};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::item::{Item, LiveInstances};

/// Writes that are under way together share a sync.
const AT_ONCE: usize = 128;

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MigrationBatch")]
pub struct Batch {
    /// Write nothing.
    pub compare_only: bool,
    /// Also replace what differs here from both `before` and `item`.
    pub overwrite: bool,
    pub changes: Vec<Change>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MigrationChange")]
pub struct Change {
    pub item: Item,
    /// What was copied last time. If that is still here, it is replaced.
    pub before: Option<Item>,
    /// The item has gone from the source.
    pub gone: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "MigrationVerdict")]
pub enum Verdict {
    Same,
    /// The same, for a user who cannot log in until given a password.
    SameWithoutPassword,
    /// It was written, or would have been.
    Written,
    /// Something else is here, and was left.
    Differs,
    Refused(String),
}

struct Destination<'a> {
    operations: &'a Operations,
    caller: &'a Caller,
}

/// Gives a verdict for each change. It fails as a whole if the store takes no writes; sending it again is safe.
pub async fn receive(operations: &Operations, caller: &Caller, batch: Batch) -> Result<Vec<Verdict>, Failure> {
    caller.require(Action::Write, Resource::Server)?;
    if batch.changes.iter().any(|change| !matches!(change.item, Item::LiveInstances(_))) {
        operations.node().store().catch_up_to_write().await?;
    }
    let (destination, mut verdicts) = (Destination { operations, caller }, Vec::new());
    for alike in batch.changes.chunk_by(|a, b| discriminant(&a.item) == discriminant(&b.item)) {
        let judged: Vec<_> = alike.iter().map(|change| destination.judge(change, &batch)).collect();
        verdicts.extend(stream::iter(judged).buffered(AT_ONCE).try_collect::<Vec<_>>().await?);
    }
    Ok(verdicts)
}

/// An item that is stored.
trait Durable {
    /// Whether what is in the item's place equals it, or `None` if nothing is there.
    fn is_at(&self, here: &Destination<'_>) -> Result<Option<bool>, Failure>;

    fn write<'a>(&'a self, here: &'a Destination<'_>) -> Done<'a>;

    /// By default it stays: the settings of a service leave the source with its last provider, which has moved here.
    fn remove<'a>(&'a self, _here: &'a Destination<'_>) -> Option<Done<'a>> {
        None
    }
}

type Done<'a> = BoxFuture<'a, Result<(), Failure>>;

/// The error is the one kind of item that is not stored.
fn durable(item: &Item) -> Result<&(dyn Durable + Sync), &LiveInstances> {
    Ok(match item {
        Item::Namespace(it) => it,
        Item::Config(it) => it,
        Item::Service(it) => it,
        Item::Cluster(it) => it,
        Item::PersistentInstance(it) => it,
        Item::User(it) => it,
        Item::Permission(it) => it,
        Item::LiveInstances(live) => return Err(live),
    })
}

impl Destination<'_> {
    async fn judge(&self, change: &Change, batch: &Batch) -> Result<Verdict, Failure> {
        match self.settle(change, batch).await {
            Err(failure) if failure.code != Code::Unavailable => Ok(Verdict::Refused(failure.message)),
            settled => settled,
        }
    }

    async fn settle(&self, Change { item, before, gone }: &Change, batch: &Batch) -> Result<Verdict, Failure> {
        let stored = match durable(item) {
            Ok(stored) => stored,
            Err(live) => return live.hold(self, batch.compare_only || *gone),
        };
        let before = before.as_ref().and_then(|before| durable(before).ok());
        let (action, is_free) = match (stored.is_at(self)?, gone) {
            (None, true) => return Ok(Verdict::Same),
            (Some(is_same), true) => (stored.remove(self), is_same),
            (Some(true), false) if accounts::lacks_password(item, self)? => return Ok(Verdict::SameWithoutPassword),
            (Some(true), false) => return Ok(Verdict::Same),
            (None, false) => (Some(stored.write(self)), true),
            (Some(false), false) => {
                (Some(stored.write(self)), before.map(|before| before.is_at(self)).transpose()? == Some(Some(true)))
            }
        };
        match action {
            None => Ok(Verdict::Same),
            Some(_) if !is_free && !batch.overwrite => Ok(Verdict::Differs),
            Some(_) if batch.compare_only => Ok(Verdict::Written),
            Some(action) => action.await.map(|()| Verdict::Written),
        }
    }
}
