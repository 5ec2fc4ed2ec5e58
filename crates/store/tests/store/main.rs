#![allow(clippy::unwrap_used, clippy::panic)]

mod directory;
mod faults;
mod format;
mod members;
mod records;
mod simulated_disk;
mod transactions;

use rollcall_store::{Outcome, Revision, Scan, Store, Table, Transaction};

const FRUIT: Table = Table::new("fruit");

async fn put(store: &Store, key: &str, value: impl Into<Vec<u8>>) -> Revision {
    match store.commit(Transaction::new().put(FRUIT, key, value.into())).await.unwrap() {
        Outcome::Committed(revision) => revision,
        Outcome::Conflict => panic!("a transaction without conditions conflicted"),
    }
}

fn value(store: &Store, key: &str) -> Option<Vec<u8>> {
    store.get(FRUIT, key).unwrap().map(|row| row.value.to_vec())
}

fn keys(store: &Store, scan: &Scan) -> Vec<String> {
    store.scan(FRUIT, scan).unwrap().iter().map(|(key, _)| String::from_utf8(key.to_vec()).unwrap()).collect()
}
