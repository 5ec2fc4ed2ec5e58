//! The changes that clients and the durable store make to services.

use std::sync::Arc;

use compact_str::{CompactString, format_compact};

use super::state::HeldOverride;
use super::{Instance, InstanceKey, Kind, Override, ServiceKey, Services, Settings};
use crate::journal::{Actor, Cause, Event};
use crate::{Address, Client, ClientError, ClientKind, Edit, Now, Profile, Record, Registry, Tick};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RegisterError {
    // Operators search for this sentence, which is Nacos's.
    #[error("Current service {} is {is} service, can't register {asked} instance.", .service.grouped())]
    WrongKind { service: ServiceKey, is: Kind, asked: Kind },
    #[error(transparent)]
    Client(#[from] ClientError),
}

/// The id of the lease or durable client that stands for an address, as Nacos spells it.
pub fn address_client_id(address: &Address, kind: ClientKind) -> CompactString {
    format_compact!("{address}#{}", kind == ClientKind::Lease)
}

impl Registry<Services> {
    /// Makes `instances` the connection's whole entry in the service.
    pub fn register(
        &self,
        client: &Client,
        service: &ServiceKey,
        instances: impl IntoIterator<Item = Instance>,
        now: Now,
    ) -> Result<(), RegisterError> {
        self.edit(service.full(), now, |edit| {
            edit.expect_kind(Kind::Ephemeral)?;
            if edit.state.drains.is_none() {
                return Ok(edit.publish(client, instances)?);
            }
            let instances: Vec<_> = instances.into_iter().map(|it| edit.inherit_drain(client, it)).collect();
            Ok(edit.publish(client, instances)?)
        })
    }

    /// Removes the connection's entry, whatever its address, and any provisional record at `address`.
    pub fn deregister(&self, client: &Client, service: &ServiceKey, address: &Address, now: Now) {
        self.edit(service.full(), now, |edit| {
            if !(edit.withdraw(client, Cause::Deregistered) | edit.end_provisional(address)) {
                edit.explain_futile_delete(address, Actor::client(client.profile()));
            }
            edit.disinherit();
        });
    }

    /// Registers an instance that lives by heartbeats, in place of its address's earlier one.
    pub fn register_lease(&self, service: &ServiceKey, instance: Instance, now: Now) -> Result<(), RegisterError> {
        self.edit(service.full(), now, |edit| {
            edit.expect_kind(Kind::Ephemeral)?;
            let address = instance.address.clone();
            edit.publish_for_address(ClientKind::Lease, instance)?;
            edit.watch_leases(&address);
            Ok(())
        })
    }

    /// See [`Edit::hold_copies`].
    pub fn hold_copies(
        &self,
        service: &ServiceKey,
        mut instances: Vec<Instance>,
        now: Now,
    ) -> Result<bool, RegisterError> {
        instances.sort_unstable();
        self.edit(service.full(), now, |edit| {
            edit.expect_kind(Kind::Ephemeral)?;
            let by_address = instances.chunk_by(|a, b| a.address == b.address);
            Ok(by_address.fold(false, |changed, alike| edit.hold_copies(&alike[0].address, alike) | changed))
        })
    }

    pub fn deregister_lease(&self, service: &ServiceKey, address: &Address, by: impl FnOnce() -> Actor, now: Now) {
        self.edit(service.full(), now, |edit| {
            let copied = edit.end_copied_leases(address);
            if !(copied | edit.withdraw_for_address(ClientKind::Lease, address) | edit.end_provisional(address)) {
                edit.explain_futile_delete(address, by());
            }
        });
    }

    /// Creates the service as one of `kind` if it does not exist, so that no registration of the other kind can slip in
    /// while a durable write is under way. Returns whether it was created.
    pub fn reserve(&self, service: &ServiceKey, kind: Kind, now: Now) -> Result<bool, RegisterError> {
        self.edit(service.full(), now, |edit| {
            edit.expect_kind(kind)?;
            let created = edit.state_mut().kind.replace(kind).is_none();
            if created {
                edit.state_mut().changed_at = now.tick;
                edit.view_changed();
            }
            Ok(created)
        })
    }

    /// Follows the durable store: the persistent instance at `address` is now `instance`.
    pub fn apply_persistent(&self, service: &ServiceKey, address: &Address, instance: Option<Instance>, now: Now) {
        self.edit(service.full(), now, |edit| match instance {
            Some(instance) => {
                // A change of health alone is no registration. Whoever found it journals it, with the reason.
                let was =
                    |record: &Record<Instance>| Instance { healthy: instance.healthy, ..Instance::clone(&record.item) };
                let places = edit.places_of(address);
                let flipped = places.into_iter().find(|&place| {
                    let record = &edit.records()[place];
                    record.owner.kind == ClientKind::Durable && *record.item != instance && was(record) == instance
                });
                if let Some(place) = flipped {
                    edit.revise(place, instance);
                } else if let Err(error) = edit.publish_for_address(ClientKind::Durable, instance) {
                    edit.note(Actor::Server, Event::Remark(format!("{address} cannot be listed: {error}").into()));
                }
            }
            None => {
                edit.withdraw_for_address(ClientKind::Durable, address);
                edit.unmark_persistent(address);
            }
        });
    }

    /// Follows the durable store. An empty service ends with its settings.
    pub fn apply_settings(&self, service: &ServiceKey, settings: Option<(Settings, u64)>, now: Now) {
        self.edit(service.full(), now, |edit| {
            let state = edit.state_mut();
            state.changed_at = now.tick;
            state.kind = settings.as_ref().map(|(settings, _)| settings.kind);
            state.settings = settings.map(|(settings, revision)| (Arc::new(settings), revision));
            edit.view_changed();
        });
    }

    /// Follows the durable store.
    pub fn apply_override(
        &self,
        service: &ServiceKey,
        instance: InstanceKey,
        value: Option<(Override, u64)>,
        now: Now,
    ) {
        self.edit(service.full(), now, |edit| {
            let (address, overrides) = (instance.address.clone(), &mut edit.state_mut().overrides);
            match value {
                Some((value, revision)) => {
                    overrides.insert(instance, HeldOverride { value, revision, lapses_at: Tick::NEVER })
                }
                None => overrides.remove(&instance),
            };
            self.family().track_overrides(edit, &address, self.family().doubt().absent_since(now.tick));
            edit.watch_leases(&address);
            edit.view_changed();
        });
    }

    /// The lease or durable client that stands for an address. See [`Registry::client_or`].
    pub fn address_client(&self, kind: ClientKind, address: &Address, agent: &str, now: Now) -> Arc<Client> {
        let id = address_client_id(address, kind);
        self.client_or(&id, || Profile {
            id: id.as_str().into(),
            kind,
            origin: self.rules().node,
            address: address.clone(),
            agent: agent.into(),
            app: CompactString::default(),
            since_epoch_ms: now.epoch_ms,
        })
    }
}

impl Edit<'_, Services> {
    /// Ends a service that has no stored settings. One that has records stays, since they tell its kind again.
    pub fn forget_service(&mut self) {
        self.state_mut().kind = None;
        self.view_changed();
    }

    /// Journals why a delete of `address` removed nothing. The caller is told `ok` all the same, as by Nacos.
    pub fn explain_futile_delete(&self, address: &Address, by: Actor) {
        let reason = match self.records_at(address).first().map(|record| &record.owner) {
            None => "no instance has that address".to_owned(),
            Some(owner) => match owner.kind {
                ClientKind::Connection => format!("it belongs to connection {}, which alone can remove it", owner.id),
                ClientKind::Lease => {
                    "it lives by HTTP heartbeats, and goes by an HTTP delete with ephemeral=true".to_owned()
                }
                ClientKind::Durable => "it is persistent, and goes by a delete with ephemeral=false".to_owned(),
            },
        };
        self.note(by, Event::Remark(format!("a delete of {address} removed nothing: {reason}").into()));
    }

    pub(super) fn publish_for_address(&mut self, kind: ClientKind, instance: Instance) -> Result<(), ClientError> {
        let instance = Arc::new(instance);
        loop {
            let client = self.registry().address_client(kind, &instance.address, "", self.now());
            match self.publish(&client, [Arc::clone(&instance)]) {
                Err(ClientError::Ended) => {}
                outcome => return outcome,
            }
        }
    }

    fn withdraw_for_address(&mut self, kind: ClientKind, address: &Address) -> bool {
        let live = self.records_at(address).iter().find(|record| record.owner.kind == kind && !record.is_provisional());
        let client = live.and_then(|record| self.registry().client(&record.owner.id));
        client.is_some_and(|client| self.withdraw(&client, Cause::Deregistered))
    }

    fn expect_kind(&self, asked: Kind) -> Result<(), RegisterError> {
        match self.state.kind {
            Some(is) if is != asked => {
                Err(RegisterError::WrongKind { service: ServiceKey::of(self.name()), is, asked })
            }
            _ => Ok(()),
        }
    }
}
