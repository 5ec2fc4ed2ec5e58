use std::io::ErrorKind;

use rollcall_store::{Scan, Store, StoreError, Table, Transaction};

use crate::simulated_disk::SimulatedDisk;
use crate::{FRUIT, keys, put, value};

const TWIN: Table = Table::new("twin");

fn content(number: usize, size: usize) -> Vec<u8> {
    vec![number as u8; size]
}

/// Writes numbered rows to two tables until a commit fails, and returns how many were acknowledged.
async fn write_until_failure(store: &Store, first: usize, size: usize) -> (usize, StoreError) {
    for number in first..first + 10_000 {
        let key = format!("{number:05}");
        let both = Transaction::new().put(FRUIT, &key, content(number, size)).put(TWIN, &key, "twin");
        if let Err(error) = store.commit(both).await {
            return (number, error);
        }
    }
    panic!("the disk never failed");
}

fn assert_holds(store: &Store, count: usize, size: usize) {
    for number in 0..count {
        assert!(value(store, &format!("{number:05}")) == Some(content(number, size)), "row {number} of {count}");
    }
    let twins = store.scan(TWIN, &Scan::all()).unwrap();
    assert_eq!(twins.len(), keys(store, &Scan::all()).len(), "a transaction was applied in part");
}

/// Large rows bring compaction, and so faults during it, within a few commits.
fn row_size(seed: u64) -> usize {
    if seed.is_multiple_of(4) { 900_000 } else { 700 }
}

#[tokio::test]
async fn s24_acknowledged_writes_survive_power_cuts() {
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut disk, mut acknowledged, size) = (SimulatedDisk::default(), 0, row_size(seed));
        for _ in 0..3 {
            let store = Store::on_backend(disk.clone(), None).await.unwrap();
            assert_holds(&store, acknowledged, size);
            disk.platter().fails_after = Some((random.usize(..60), ErrorKind::Other));
            acknowledged = write_until_failure(&store, acknowledged, size).await.0;
            let survival = [0.0, 0.5, 0.95, 1.0][random.usize(..4)];
            disk = disk.after_power_cut(|| random.f64() < survival);
        }
        assert_holds(&Store::on_backend(disk, None).await.unwrap(), acknowledged, size);
    }
}

#[tokio::test]
async fn s24_a_power_cut_during_recovery_loses_nothing() {
    let disk = SimulatedDisk::default();
    let store = Store::on_backend(disk.clone(), None).await.unwrap();
    put(&store, "apple", "red").await;
    let mut random = fastrand::Rng::with_seed(7);
    for operations in 0.. {
        let crashed = disk.after_power_cut(|| false);
        crashed.platter().fails_after = Some((operations, ErrorKind::Other));
        let recovered = Store::on_backend(crashed.clone(), None).await.is_ok();
        let store = Store::on_backend(crashed.after_power_cut(|| random.bool()), None).await.unwrap();
        assert_eq!(value(&store, "apple").unwrap(), b"red");
        if recovered {
            break;
        }
    }
}

#[tokio::test]
async fn a_full_disk_refuses_writes_serves_reads_and_recovers_when_there_is_room() {
    for seed in 0..16 {
        let (disk, size) = (SimulatedDisk::default(), row_size(seed));
        let store = Store::on_backend(disk.clone(), None).await.unwrap();
        disk.platter().fails_after = Some((5 + seed as usize * 3, ErrorKind::StorageFull));
        let (acknowledged, error) = write_until_failure(&store, 0, size).await;
        assert!(matches!(error, StoreError::DiskFull { .. }), "{error}");
        assert_eq!(write_until_failure(&store, acknowledged, size).await, (acknowledged, error));
        assert_holds(&store, acknowledged, size);
        assert_holds(&Store::on_backend(disk.after_power_cut(|| true), None).await.unwrap(), acknowledged, size);

        disk.platter().fails_after = None;
        put(&store, "later", "fits").await;
        for store in [store, Store::on_backend(disk.after_power_cut(|| false), None).await.unwrap()] {
            assert_eq!(keys(&store, &Scan::all()).len(), acknowledged + 1, "a refused write took effect");
            assert_eq!(value(&store, "later").unwrap(), b"fits");
        }
    }
}

#[tokio::test]
async fn a_full_disk_at_the_start_is_named() {
    let disk = SimulatedDisk::default();
    Store::on_backend(disk.clone(), None).await.unwrap().shutdown().await;
    for disk in [disk, SimulatedDisk::default()] {
        disk.platter().fails_after = Some((0, ErrorKind::StorageFull));
        assert!(matches!(Store::on_backend(disk, None).await, Err(StoreError::DiskFull { .. })));
    }
}

#[tokio::test]
async fn a_broken_disk_is_not_trusted_again() {
    let disk = SimulatedDisk::default();
    let store = Store::on_backend(disk.clone(), None).await.unwrap();
    disk.platter().fails_after = Some((20, ErrorKind::Other));
    let (acknowledged, error) = write_until_failure(&store, 0, 10).await;
    assert!(matches!(error, StoreError::Io { .. }), "{error}");
    disk.platter().fails_after = None;
    assert_eq!(write_until_failure(&store, acknowledged, 10).await, (acknowledged, error));
    assert_holds(&store, acknowledged, 10);
}

#[tokio::test]
async fn a_value_damaged_while_running_is_an_error() {
    let disk = SimulatedDisk::default();
    let store = Store::on_backend(disk.clone(), None).await.unwrap();
    // Larger than the cache, so that it is read from the disk again.
    put(&store, "apple", vec![b'a'; 5 << 20]).await;
    put(&store, "after the compaction", "").await;
    let rotten = |sector: &&mut [u8]| sector[..] == [b'a'; 512];
    disk.platter().cached.chunks_mut(512).filter(rotten).for_each(|sector| sector[0] ^= 1);
    assert!(matches!(store.get(FRUIT, "apple"), Err(StoreError::Damaged { .. })));
}

#[tokio::test]
async fn concurrent_commits_share_a_sync() {
    let disk = SimulatedDisk::default();
    let store = Store::on_backend(disk.clone(), None).await.unwrap();
    let before = disk.platter().syncs;
    let commits: Vec<_> = (0..64).map(|key| store.commit(Transaction::new().put(FRUIT, [key], "ripe"))).collect();
    for commit in commits {
        let _ = commit.await.unwrap();
    }
    assert!((1..=2).contains(&(disk.platter().syncs - before)));
}

#[tokio::test]
async fn compaction_bounds_the_file() {
    let disk = SimulatedDisk::default();
    let store = Store::on_backend(disk.clone(), None).await.unwrap();
    for round in 0..120 {
        put(&store, "apple", content(round, 500_000)).await;
    }
    assert!(disk.platter().cached.len() < 20 << 20, "{} bytes", disk.platter().cached.len());
}
