use std::sync::mpsc;

use rollcall_store::{Key, Record, Scan, Store, StoreError, Table, Transaction, Versioned};
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Count(u32);

impl Record for Count {
    const TABLE: Table = Table::new("counts");
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct CountWithUnit(u32, String);

impl Record for CountWithUnit {
    const TABLE: Table = Count::TABLE;
    const VERSION: u8 = 2;

    fn upgrade(_: u8, bytes: &[u8]) -> postcard::Result<Self> {
        postcard::from_bytes(bytes).map(|Count(count)| Self(count, "pieces".into()))
    }
}

async fn set(store: &Store, key: &Key, count: Option<u32>) {
    store.update(key, |_| Ok::<_, StoreError>(count.map(Count))).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_updates_all_count() {
    let store = Store::in_memory().await.unwrap();
    let mut racers = tokio::task::JoinSet::new();
    for _ in 0..32 {
        let store = store.clone();
        let increment = |old: Option<Count>| Ok::<_, StoreError>(Some(Count(old.map_or(1, |old| old.0 + 1))));
        racers.spawn(async move { store.update(&Key::of(["apples"]), increment).await.unwrap() });
    }
    racers.join_all().await;
    assert_eq!(store.load(&Key::of(["apples"])), Ok(Some(Versioned { record: Count(32), revision: 32 })));
}

#[tokio::test]
async fn a_follower_sees_real_changes_only() {
    let store = Store::in_memory().await.unwrap();
    let key = Key::of(["shop", "apples"]);
    set(&store, &key, Some(1)).await;
    let (sink, seen) = mpsc::channel();
    store.follow::<Count>(move |key, count| sink.send((key, count.map(|count| count.record.0))).unwrap()).unwrap();
    for count in [Some(1), Some(2), None, None] {
        set(&store, &key, count).await;
    }
    assert_eq!(Vec::from_iter(seen.try_iter()), [Some(1), Some(2), None].map(|count| (key.clone(), count)));
}

#[tokio::test]
async fn older_records_are_upgraded_and_newer_ones_refused() {
    let store = Store::in_memory().await.unwrap();
    let (old, new) = (Key::of(["old"]), Key::of(["new"]));
    let both = Transaction::new().save(&old, &Count(3)).save(&new, &CountWithUnit(4, "kg".into()));
    let _ = store.commit(both).await.unwrap();

    let listed = store.list::<CountWithUnit>(&Scan::prefix(&old)).unwrap();
    assert_eq!(listed, [(old, Versioned { record: CountWithUnit(3, "pieces".into()), revision: 1 })]);
    assert!(matches!(store.load::<Count>(&new), Err(StoreError::NewerFormat { found: 2, supported: 1, .. })));
    assert!(matches!(store.follow::<Count>(|_, _| {}), Err(StoreError::NewerFormat { .. })));
}
