use std::io;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use openraft::impls::leader_id_adv::LeaderId;
use openraft::storage::RaftStateMachine;
use openraft::testing::log::{ApplicationStoreBuilder, ApplicationSuite, StoreBuilder, Suite};
use openraft::{RaftSnapshotBuilder, StorageError};
use parking_lot::Mutex;
use redb::backends::InMemoryBackend;

use super::{Batch, Entry, Log, LogId, Machine, Payload, Types};
use crate::disk::{Disk, Writer};
use crate::state::State;
use crate::{Outcome, Row, Scan, Table, Transaction};

const FRUIT: Table = Table::new("fruit");

fn storage() -> (Log, Machine) {
    let disk = Arc::new(Disk::open(InMemoryBackend::new(), Path::new("memory"), None).unwrap());
    let writer = Writer::thread().unwrap();
    (Log::load(disk.clone(), writer.clone(), true).unwrap(), Machine { state: State::load(disk).unwrap(), writer })
}

fn entry(index: u64, transactions: impl IntoIterator<Item = Transaction>) -> Entry {
    let batch = Batch(transactions.into_iter().map(|transaction| transaction.steps).collect());
    Entry { log_id: LogId::new(LeaderId { term: 1, node_id: 1 }, index), payload: Payload::Normal(batch) }
}

fn put(key: &str, value: &'static str) -> Transaction {
    Transaction::new().put(FRUIT, key, value)
}

struct Builder;

impl StoreBuilder<Types, Log, Machine> for Builder {
    async fn build(&self) -> Result<((), Log, Machine), StorageError<Types>> {
        let (log, machine) = storage();
        Ok(((), log, machine))
    }
}

impl ApplicationStoreBuilder<Types, Log, Machine> for Builder {
    type State = Vec<(Bytes, Row)>;

    fn entries(&self) -> Vec<Entry> {
        vec![
            entry(0, [put("apple", "green").require(FRUIT, "apple", None)]),
            entry(1, [put("apple", "blue").require(FRUIT, "apple", None), put("pear", "ripe")]),
            entry(2, [put("apple", "red").require(FRUIT, "apple", Some(1))]),
            entry(3, [put("apple", "brown").require(FRUIT, "apple", Some(1))]),
            entry(4, [Transaction::new().require(FRUIT, "apple", Some(3)).delete(FRUIT, "pear")]),
        ]
    }

    fn expected_responses(&self) -> Vec<Vec<Outcome>> {
        use Outcome::{Committed, Conflict};
        vec![vec![Committed(1)], vec![Conflict, Committed(2)], vec![Committed(3)], vec![Conflict], vec![Committed(4)]]
    }

    fn expected_state(&self) -> Self::State {
        vec![("apple".into(), Row { value: "red".into(), revision: 3 })]
    }

    async fn read_state(&self, machine: &mut Machine) -> io::Result<Self::State> {
        Ok(machine.state.scan(FRUIT, &Scan::all())?)
    }
}

#[tokio::test]
async fn passes_the_storage_suite_of_openraft() {
    Suite::test_all(Builder).await.unwrap();
}

#[tokio::test]
async fn passes_the_application_suite_of_openraft() {
    ApplicationSuite::test_all(&Builder).await.unwrap();
}

#[tokio::test]
async fn installing_a_snapshot_tells_observers_the_difference() {
    let (mut leader, mut follower) = (storage().1, storage().1);
    for machine in [&leader, &follower] {
        machine.state.apply(entry(0, [put("kept", "1"), put("changed", "1"), put("deleted", "1")])).unwrap();
    }
    let later = [put("changed", "2"), put("added", "1"), Transaction::new().delete(FRUIT, "deleted")];
    leader.state.apply(entry(1, later)).unwrap();
    let told = Arc::new(Mutex::new(Vec::new()));
    let sink = told.clone();
    let observer = move |change: crate::Change<'_>| {
        if !change.replayed {
            sink.lock().push((change.key.escape_ascii().to_string(), change.row.map(|row| row.revision)));
        }
        Ok(())
    };
    follower.state.observe(&[FRUIT], Box::new(observer)).unwrap();

    let built = leader.build_snapshot().await.unwrap();
    follower.install_snapshot(&built.meta, built.snapshot).await.unwrap();

    assert_eq!(*told.lock(), [("deleted".into(), None), ("changed".into(), Some(4)), ("added".into(), Some(5))]);
    assert_eq!(follower.state.scan(FRUIT, &Scan::all()), leader.state.scan(FRUIT, &Scan::all()));
    assert_eq!(follower.state.apply(entry(2, [put("next", "1")])), Ok(vec![Outcome::Committed(7)]));
}
