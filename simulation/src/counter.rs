//! Clients that raise and read one durable counter, on any node.

use std::rc::Rc;

use rollcall_store::{Freshness, Key, Record, Store, StoreError, Table};
use serde::{Deserialize, Serialize};

use crate::history::{Count, Counted};
use crate::world::{World, pause};

#[derive(Serialize, Deserialize)]
struct Counter {
    value: u64,
    /// Makes the log long enough to be compacted, so that a node that was away needs a snapshot.
    padding: String,
}

impl Record for Counter {
    const TABLE: Table = Table::new("counter");
}

pub(crate) async fn count(world: Rc<World>, padding: usize) {
    loop {
        let (node, raises) = (world.any_node().await, fastrand::bool());
        let (began, failed) = (world.now.get(), if raises { Counted::RaiseFailed } else { Counted::ReadFailed });
        // Entered at once, since a raise that is still under way at the end may have been seen.
        let place = world.history.borrow().counts.len();
        world.history.borrow_mut().counts.push(Count { during: began..u64::MAX, node, outcome: failed });
        let outcome = world.visit(node, async move |_, server| match raises {
            true => raise(server.node.store(), padding).await,
            false => read(server.node.store()).await,
        });
        let outcome = outcome.await.and_then(Result::ok).unwrap_or(failed);
        world.history.borrow_mut().counts[place] = Count { during: began..world.now.get(), node, outcome };
        pause(0..1_000).await;
    }
}

async fn raise(store: &Store, padding: usize) -> Result<Counted, StoreError> {
    let raise = |before: Option<Counter>| {
        Ok(Some(Counter { value: before.map_or(0, |before| before.value) + 1, padding: "-".repeat(padding) }))
    };
    store.update(&Key::default(), raise).await.map(|after| Counted::RaisedTo(after.map_or(0, |after| after.value)))
}

async fn read(store: &Store) -> Result<Counted, StoreError> {
    let freshness = store.catch_up().await?;
    let value = store.load::<Counter>(&Key::default())?.map_or(0, |row| row.record.value);
    Ok(if freshness == Freshness::Current { Counted::Read(value) } else { Counted::ReadOwnCopy(value) })
}
