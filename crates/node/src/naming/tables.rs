//! The durable rows of naming, and how the registry follows them. Writes go to the store alone; the registry learns of
//! them here, the same way at start as later.

use std::sync::Arc;

use rollcall_registry::journal::{Actor, Event, SubjectKind};
use rollcall_registry::services::{Chore, Instance, InstanceKey, Override, ServiceKey, Services, Settings};
use rollcall_registry::{Address, Registry};
use rollcall_store::{Key, Outcome, Record, StoreError, Table, Transaction};
use serde::{Deserialize, Serialize};

use super::probes::Probes;
use crate::Node;

#[derive(Serialize, Deserialize)]
pub(super) struct StoredSettings(pub(super) Settings);

#[derive(Serialize, Deserialize)]
pub(super) struct StoredInstance(pub(super) Instance);

#[derive(Serialize, Deserialize)]
pub(super) struct StoredOverride(pub(super) Override);

impl Record for StoredSettings {
    const TABLE: Table = Table::new("service-settings");
}

impl Record for StoredInstance {
    const TABLE: Table = Table::new("persistent-instances");
}

impl Record for StoredOverride {
    const TABLE: Table = Table::new("overrides");
}

pub(super) fn settings_key(service: &ServiceKey) -> Key {
    Key::of([service.namespace(), service.group(), service.name()])
}

pub(super) fn instance_key(service: &ServiceKey, address: &Address) -> Key {
    settings_key(service).text(&address.host).text(&address.port.to_string())
}

pub(super) fn override_key(service: &ServiceKey, instance: &InstanceKey) -> Key {
    instance_key(service, &instance.address).text(&instance.cluster)
}

/// Reads any of the three keys, each of which begins with the one before. Parts that it lacks come out empty.
fn read_key(key: &Key) -> (ServiceKey, InstanceKey) {
    let parts = key.parts();
    let part = |place: usize| parts.get(place).map_or("", String::as_str);
    let service = ServiceKey::of(&[part(0), part(1), part(2)].join("@@").into());
    let address = Address::new(part(3), part(4).parse().unwrap_or_default());
    (service, InstanceKey { address, cluster: part(5).into() })
}

pub(super) fn follow(
    node: &Arc<Node>,
    registry: &Arc<Registry<Services>>,
    mut probes: Probes,
) -> Result<(), StoreError> {
    let share = || (Arc::clone(node), Arc::clone(registry));
    let (timekeeper, services) = share();
    node.store().follow::<StoredSettings>(move |key, row| {
        services.apply_settings(&read_key(&key).0, row.map(|row| (row.record.0, row.revision)), timekeeper.now());
    })?;
    let (timekeeper, services) = share();
    node.store().follow::<StoredInstance>(move |key, row| {
        let ((service, InstanceKey { address, .. }), exists) = (read_key(&key), row.is_some());
        services.apply_persistent(&service, &address, row.map(|row| row.record.0), timekeeper.now());
        probes.keep(service, address, exists);
    })?;
    let (timekeeper, services) = share();
    node.store().follow::<StoredOverride>(move |key, row| {
        let (service, instance) = read_key(&key);
        services.apply_override(&service, instance, row.map(|row| (row.record.0, row.revision)), timekeeper.now());
    })
}

/// Makes the delete in a task that ends with it. The registry asks again if it fails.
pub(super) fn do_chore(node: &Arc<Node>, chore: Chore) {
    let (table, key, revision, service, done) = match chore {
        Chore::DeleteService { service, revision } => {
            let done = "the service was removed with its settings, having stayed empty".into();
            (StoredSettings::TABLE, settings_key(&service), revision, service, done)
        }
        Chore::DeleteOverride { service, instance, revision } => {
            let done = format!("the override of {instance} was dropped, having outlasted its instance");
            (StoredOverride::TABLE, override_key(&service, &instance), revision, service, done)
        }
    };
    let committed = node.store().commit(Transaction::new().require(table, &key, Some(revision)).delete(table, &key));
    let recorder = Arc::clone(node);
    node.tasks().spawn(async move {
        if let Ok(Outcome::Committed(_)) = committed.await {
            let event = Event::Remark(done.into());
            recorder.journal().record(recorder.now(), SubjectKind::Service, service.full(), Actor::Server, event);
        }
    });
}
