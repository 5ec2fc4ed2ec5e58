//! Stores that are members of one cluster, over TLS on loopback.

use std::time::Duration;

use futures_util::future::join_all;
use redb::backends::InMemoryBackend;
use rollcall_peer::{Network, SILENCE, TlsWire};
use rollcall_store::{Freshness, Key, Record, Store, StoreError, Table, Transaction};
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use tokio::task::block_in_place;

use crate::{FRUIT, put, value};

/// As a later release would declare it.
#[derive(Serialize, Deserialize)]
struct Novelty;

impl Record for Novelty {
    const TABLE: Table = Table::new("novelties");
    const LEVEL: u16 = 2;
}

async fn cluster(levels: [u16; 3]) -> Vec<Store> {
    let listeners = join_all(levels.map(async |_| TcpListener::bind("127.0.0.1:0").await.unwrap())).await;
    let seeds: Vec<_> = listeners.iter().map(|listener| listener.local_addr().unwrap().to_string()).collect();
    let start = async |(listener, level): (TcpListener, u16)| {
        let address = listener.local_addr().unwrap().to_string();
        let wire = Box::new(TlsWire::new(listener, &["secret".parse().unwrap()]).unwrap());
        let network = Network { wire, address, seeds: seeds.clone(), level };
        let store = Store::on_backend(InMemoryBackend::new(), Some(network)).await.unwrap();
        store.member().unwrap().peers().open();
        store.member().unwrap().join().await;
        store
    };
    join_all(listeners.into_iter().zip(levels).map(start)).await
}

#[tokio::test]
async fn a_new_kind_of_data_waits_until_every_member_can_read_it() {
    let novelty = || Transaction::new().save(&Key::default(), &Novelty);
    let mixed = cluster([2, 2, 1]).await;
    assert!(matches!(mixed[0].commit(novelty()).await, Err(StoreError::AwaitsUpgrade { .. })));
    put(&mixed[0], "apple", "green").await;
    assert_eq!((mixed[2].catch_up().await, value(&mixed[2], "apple")), (Ok(Freshness::Current), Some("green".into())));

    assert!(cluster([2, 2, 2]).await[0].commit(novelty()).await.is_ok());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_small_write_outwaits_a_leader_that_a_large_one_has_left_busy() {
    let stores = cluster([1; 3]).await;
    put(&stores[0], "apple", "green").await;
    let [leader, follower] = [true, false].map(|leads| stores.iter().find(|store| store.leads() == leads).unwrap());
    // It weighs as much as the largest config with its history, and costs the test far less.
    let large = (0..160_000).fold(Transaction::new(), |large, _| large.delete(Table::new("ballast"), ""));
    assert!(follower.commit(large).await.is_ok());

    let stall = || std::thread::sleep(SILENCE + Duration::from_millis(200));
    leader
        .observe(&[FRUIT], move |change| {
            if !change.replayed {
                block_in_place(stall);
            }
            Ok(())
        })
        .unwrap();
    put(follower, "apple", "red").await;
    assert_eq!(value(follower, "apple"), Some("red".into()));
}
