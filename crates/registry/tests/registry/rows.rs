//! Rows as a checkpoint or another node might give them. JSON stands in for postcard, since it is easier to damage.

use rollcall_registry::services::{Instance, Services, Weight};
use rollcall_registry::topics::Offer;
use rollcall_registry::{Item, Row};
use serde_json::{Value, json};

use crate::rig::{Rig, address, instance, service};

fn is_taken(path: &str, value: &Value) -> bool {
    let mut rig = Rig::new();
    rig.provider("s", 1);
    let mut row = serde_json::to_value(&rig.registry.snapshot().0[0]).unwrap();
    *row.pointer_mut(&format!("/Records/{path}")).unwrap() = value.clone();
    serde_json::from_value::<Row<Services>>(row).is_ok()
}

#[test]
fn a_name_must_have_the_three_parts_of_a_service_key() {
    assert!(is_taken("name", &json!("n@@g@@s@é")));
    for name in ["", "s", "n@@s", "n@é@@s", "n@@g@é", &format!("{}@@g@@s", "n".repeat(70_000))] {
        assert!(!is_taken("name", &json!(name)), "{name:.20}");
        assert!(serde_json::from_value::<Row<Services>>(json!({"Memo": {"name": name, "memo": {}}})).is_err());
    }
}

#[test]
fn metadata_must_be_an_object_of_texts() {
    assert!(is_taken("records/0/item/metadata", &json!(r#"{"a":"\"é\n","b":""}"#)));
    for metadata in ["", "[]", r#"{"a":1}"#, r#"{"a":"b""#, "{\"a\":\"\n\"}", r#"{},"port":2"#] {
        assert!(!is_taken("records/0/item/metadata", &json!(metadata)), "{metadata}");
    }
}

#[test]
fn a_record_must_be_ephemeral_and_at_the_address_of_its_row() {
    assert!(is_taken("records/0/owner/kind", &json!("Lease")));
    assert!(!is_taken("records/0/owner/kind", &json!("Durable")));
    assert!(!is_taken("address/port", &json!(2)));
}

#[test]
fn a_weight_must_be_finite_and_channels_sorted() {
    let weighing = |weight| Instance { weight: Weight(weight), ..instance(1) }.is_sound();
    assert_eq!([0.0, f64::NAN, f64::INFINITY].map(weighing), [true, false, false]);
    let offering = |channels| {
        let producer = json!({"address": address(1), "remote_address": "", "identity": {}});
        let offer = json!({"producer": producer, "inactive": false, "channels": channels});
        serde_json::from_value::<Offer>(offer).unwrap().is_sound()
    };
    assert_eq!([["a", "b"], ["b", "a"], ["a", "a"]].map(offering), [true, false, false]);
}

#[test]
fn the_count_of_drain_orders_does_not_wrap_around() {
    let (rig, key) = (Rig::new(), service("s"));
    rig.registry.apply_persistent(&key, &address(1), Some(instance(1)), rig.now);
    let order = |drained| serde_json::from_value(json!({"turn": u64::MAX, "drained": drained})).unwrap();
    rig.registry.obey(&key, &address(1), order(false), false, rig.now);
    assert_eq!(rig.registry.read(key.full(), |it| it.drain_order(&address(1), true)), Some(Some(order(true))));
}
