use std::fs;
use std::path::Path;

use rollcall_store::{Store, StoreError};
use tempfile::TempDir;

use crate::{put, value};

const MARK: &str = "a value that is easy to find";

async fn used_directory() -> TempDir {
    let directory = TempDir::new().unwrap();
    let store = Store::open(directory.path()).await.unwrap();
    put(&store, "apple", MARK).await;
    store.shutdown().await;
    directory
}

fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

#[tokio::test]
async fn s25_a_second_opener_is_refused_and_harms_nothing() {
    let directory = used_directory().await;
    let first = Store::open(directory.path()).await.unwrap();
    let error = Store::open(directory.path()).await.unwrap_err();
    assert_eq!(error, StoreError::InUse { directory: directory.path().into() });
    assert_eq!(put(&first, "pear", "ripe").await, 2);
}

#[tokio::test]
async fn s25_stopping_and_starting_in_a_tight_loop_keeps_data_and_identity() {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("made/on/demand");
    let mut node = None;
    for round in 1..=20_u8 {
        let store = Store::open(&path).await.unwrap();
        assert_eq!(*node.get_or_insert(store.node_id()), store.node_id());
        assert_eq!(value(&store, "round"), (round > 1).then(|| vec![round - 1]));
        assert_eq!(put(&store, "round", [round]).await, u64::from(round));
        // On other rounds the next start overlaps with this store's closing.
        if round % 2 == 0 {
            store.shutdown().await;
        }
    }
}

#[tokio::test]
async fn a_newer_format_is_refused_untouched() {
    let directory = used_directory().await;
    fs::write(directory.path().join("identity"), "format 2\nsomething else\n").unwrap();
    let before = fs::read(directory.path().join("store.redb")).unwrap();
    let error = Store::open(directory.path()).await.unwrap_err();
    assert!(matches!(error, StoreError::NewerFormat { found: 2, supported: 1, .. }), "{error}");
    assert!(fs::read(directory.path().join("store.redb")).unwrap() == before);
}

#[tokio::test]
async fn damaged_files_are_refused_every_time() {
    type Damage = fn(&mut Vec<u8>);
    let flip_the_value: Damage = |bytes| {
        let copies: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(MARK.as_bytes())).collect();
        copies.into_iter().for_each(|at| bytes[at + 3] ^= 0x10);
    };
    let damages: [(&str, Damage); 10] = [
        ("store.redb", Vec::clear),
        ("store.redb", |bytes| bytes.fill(0)),
        ("store.redb", |bytes| fastrand::Rng::with_seed(1).fill(bytes)),
        ("store.redb", |bytes| fastrand::Rng::with_seed(1).fill(&mut bytes[4096..])),
        ("store.redb", |bytes| bytes.truncate(bytes.len() / 2)),
        ("store.redb", |bytes| bytes.truncate(4096)),
        ("store.redb", |bytes| bytes.truncate(100)),
        ("store.redb", flip_the_value),
        ("identity", Vec::clear),
        ("identity", |bytes| *bytes = b"format 1\nnode 0000000000000000\n".to_vec()),
    ];
    for (case, (file, damage)) in damages.into_iter().enumerate() {
        let directory = used_directory().await;
        edit(&directory.path().join(file), damage);
        for _ in 0..2 {
            let opened = Store::open(directory.path()).await;
            assert!(matches!(opened, Err(StoreError::Damaged { .. })), "case {case}: {opened:?}");
        }
    }
}

#[tokio::test]
async fn a_flipped_byte_anywhere_is_refused_or_harmless() {
    let directory = used_directory().await;
    let database = directory.path().join("store.redb");
    let intact = fs::read(&database).unwrap();
    let mut random = fastrand::Rng::with_seed(3);
    let in_use: Vec<_> = (320..intact.len()).filter(|&at| intact[at] != 0).collect();
    for at in (0..320).step_by(3).chain(random.choose_multiple(in_use, 60)) {
        let mut flipped = intact.clone();
        flipped[at] ^= 1 << random.u8(..8);
        fs::write(&database, flipped).unwrap();
        match Store::open(directory.path()).await {
            Ok(store) => {
                assert_eq!(value(&store, "apple").unwrap(), MARK.as_bytes(), "byte {at}");
                store.shutdown().await;
            }
            Err(error) => assert!(matches!(error, StoreError::Damaged { .. }), "byte {at}: {error}"),
        }
    }
}

#[tokio::test]
async fn a_vanished_database_is_not_made_anew() {
    let directory = used_directory().await;
    let path = directory.path().join("store.redb");
    fs::remove_file(&path).unwrap();
    assert_eq!(Store::open(directory.path()).await.unwrap_err(), StoreError::Missing { path: path.clone() });
    assert!(!path.exists());
}

#[tokio::test]
async fn a_first_start_that_crashed_is_finished_by_the_next() {
    let before_the_database = TempDir::new().unwrap();
    fs::write(before_the_database.path().join("lock"), "").unwrap();
    fs::write(before_the_database.path().join("store.redb.new"), "half of a header").unwrap();
    assert_eq!(put(&Store::open(before_the_database.path()).await.unwrap(), "apple", "red").await, 1);

    let before_the_identity = used_directory().await;
    let identity = before_the_identity.path().join("identity");
    let complete = fs::read(&identity).unwrap();
    fs::remove_file(&identity).unwrap();
    fs::write(before_the_identity.path().join("identity.new"), "form").unwrap();
    let store = Store::open(before_the_identity.path()).await.unwrap();
    assert_eq!(value(&store, "apple").unwrap(), MARK.as_bytes());
    assert_eq!(fs::read(&identity).unwrap(), complete);
}
