use std::fs;
use std::path::Path;

use rollcall_store::{Key, Record, Scan, Store, Table, Versioned};
use serde::{Deserialize, Serialize};

use crate::{keys, put, value};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Crate {
    label: String,
    weight: u32,
}

impl Record for Crate {
    const TABLE: Table = Table::new("crates");
}

/// The fixture was stopped cleanly once and then killed, so it has both rows and a log to replay. Never make it again.
#[tokio::test]
async fn a_directory_of_format_1_opens_whole() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
    let directory = tempfile::tempdir().unwrap();
    for file in ["identity", "store.redb"] {
        fs::copy(fixture.join(file), directory.path().join(file)).unwrap();
    }
    let store = Store::open(directory.path()).await.unwrap();

    assert_eq!(keys(&store, &Scan::all()), ["apple", "plum"]);
    assert_eq!(value(&store, "apple").unwrap(), b"green");
    assert_eq!(value(&store, "plum").unwrap(), b"blue");
    let stored = Versioned { record: Crate { label: "苹果".into(), weight: 300 }, revision: 3 };
    assert_eq!(store.load(&Key::of(["a\0b", ""]).number(7)), Ok(Some(stored)));
    assert_eq!(put(&store, "next", "").await, 5);
}
