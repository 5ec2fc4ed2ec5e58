use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rollcall_store::{MAX_KEY_BYTES, MAX_TRANSACTION_BYTES, Outcome, Scan, Store, StoreError, Table, Transaction};

use crate::{FRUIT, keys, put, value};

const FRUITS: Table = Table::new("fruits");

#[tokio::test]
async fn a_failed_condition_writes_nothing_in_any_table() {
    let store = Store::in_memory().await.unwrap();
    let revision = put(&store, "apple", "green").await;
    let attempt = |expected| {
        let writes = Transaction::new().put(FRUITS, "basket", "full").delete(FRUIT, "apple");
        store.commit(writes.require(FRUIT, "apple", expected))
    };
    for stale in [None, Some(revision + 1)] {
        assert_eq!(attempt(stale).await, Ok(Outcome::Conflict));
        assert_eq!(store.get(FRUITS, "basket"), Ok(None));
    }
    assert_eq!(attempt(Some(revision)).await, Ok(Outcome::Committed(revision + 1)));
    assert_eq!(store.get(FRUITS, "basket").unwrap().unwrap().revision, revision + 1);
    assert_eq!(keys(&store, &Scan::all()), [""; 0]);
}

#[tokio::test]
async fn scans_agree_with_a_model_across_compactions() {
    let store = Store::in_memory().await.unwrap();
    let mut random = fastrand::Rng::with_seed(5);
    let any_key = |random: &mut fastrand::Rng| -> Vec<u8> {
        (0..random.usize(..4)).map(|_| [0, 1, 254, 255][random.usize(..4)]).collect()
    };
    let mut model = BTreeMap::new();
    for round in 1..=400_u64 {
        let key = any_key(&mut random);
        let mut transaction = Transaction::new().put(FRUITS, "", vec![0; if round % 100 == 50 { 4 << 20 } else { 0 }]);
        if random.u8(..3) == 0 {
            transaction = transaction.delete(FRUIT, &key);
            model.remove(&key);
        } else {
            transaction = transaction.put(FRUIT, &key, "");
            model.insert(key, round);
        }
        assert_eq!(store.commit(transaction).await, Ok(Outcome::Committed(round)));

        let prefix = Vec::from_iter(any_key(&mut random).into_iter().take(1));
        let (after, before, limit) = (any_key(&mut random), any_key(&mut random), random.usize(..30));
        let mut scan = Scan::prefix(&prefix).limit(limit);
        let mut expected: Vec<_> = model.clone().into_iter().filter(|(key, _)| key.starts_with(&prefix)).collect();
        if random.bool() {
            scan = scan.after(&after).before(&before);
            expected.retain(|(key, _)| *key > after && *key < before);
        }
        if random.bool() {
            scan = scan.descending();
            expected.reverse();
        }
        expected.truncate(limit);
        let found = store.scan(FRUIT, &scan).unwrap();
        assert_eq!(Vec::from_iter(found.iter().map(|(key, row)| (key.to_vec(), row.revision))), expected);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_observer_that_joins_during_writes_misses_nothing() {
    let store = Store::in_memory().await.unwrap();
    let writer = store.clone();
    let writing = tokio::spawn(async move {
        for number in 0..300 {
            put(&writer, &format!("{number:03}"), "").await;
        }
    });
    while value(&store, "100").is_none() {
        tokio::task::yield_now().await;
    }
    let seen = Arc::new(Mutex::new(Vec::new()));
    let sink = seen.clone();
    let observed = store.observe(&[FRUIT], move |change| {
        sink.lock().push(change.row.map(|row| row.revision));
        Ok(())
    });
    observed.unwrap();
    writing.await.unwrap();
    let unseen = Transaction::new().put(FRUITS, "other table", "").delete(FRUIT, "never there");
    let _ = store.commit(unseen.delete(FRUIT, "000")).await.unwrap();
    assert_eq!(*seen.lock(), Vec::from_iter((1..=300).map(Some).chain([None])));
}

#[tokio::test]
async fn a_commit_outlives_its_future_and_precedes_shutdown() {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(directory.path()).await.unwrap();
    drop(store.commit(Transaction::new().put(FRUIT, "apple", "red")));
    store.shutdown().await;
    assert_eq!(store.commit(Transaction::new()).await, Err(StoreError::Closed));
    assert_eq!(store.get(FRUIT, "apple"), Err(StoreError::Closed));
    assert_eq!(value(&Store::open(directory.path()).await.unwrap(), "apple").unwrap(), b"red");
}

#[tokio::test]
async fn oversized_keys_and_transactions_are_refused() {
    let store = Store::in_memory().await.unwrap();
    let long_key = Transaction::new().put(FRUIT, vec![0; MAX_KEY_BYTES + 1], "");
    assert!(matches!(store.commit(long_key).await, Err(StoreError::TooLarge { what: "key", .. })));
    let heavy = Transaction::new().put(FRUIT, "apple", vec![0; MAX_TRANSACTION_BYTES]);
    assert!(matches!(store.commit(heavy).await, Err(StoreError::TooLarge { what: "transaction", .. })));
    assert_eq!(put(&store, &"k".repeat(MAX_KEY_BYTES), "").await, 1);
}

#[tokio::test]
async fn writes_are_refused_once_512_mib_wait_for_the_disk() {
    let store = Store::in_memory().await.unwrap();
    let overhead = Transaction::new().put(FRUIT, "apple", "").weight();
    let eighth = Transaction::new().put(FRUIT, "apple", vec![0; (64 << 20) - overhead]);
    // Nothing is awaited that would let the store take them off its queue.
    let mut waiting: Vec<_> = (0..8).map(|_| Box::pin(store.commit(eighth.clone()))).collect();
    assert!(futures_util::FutureExt::now_or_never(&mut waiting[7]).is_none());
    assert_eq!(store.commit(Transaction::new().put(FRUIT, "pear", "")).await, Err(StoreError::Busy));
}
