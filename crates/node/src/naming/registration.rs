//! What providers do.

use std::sync::Arc;

use rollcall_access::{Action, Caller};
use rollcall_registry::services::{Beat, Instance, Kind, ServiceKey};
use rollcall_registry::{Address, Client, Ending, Profile, Tick};
use rollcall_store::StoreError;

use super::tables::{StoredInstance, instance_key};
use super::{Naming, NamingError, resource};
use crate::operator;

impl Naming {
    pub fn connect(&self, profile: Profile) -> Arc<Client> {
        self.first_connection_epoch_ms.get_or_init(|| profile.since_epoch_ms);
        self.registry.connect(profile, self.node.now())
    }

    /// Ends a connection made at `connected`. Its records stay as provisional if the server was to blame.
    pub fn disconnect(&self, client: &Client, connected: Tick, apparent: Ending) {
        self.registry.end(client, self.node.blame(connected, apparent), self.node.now());
    }

    /// Replaces the connection's whole entry in the service.
    pub fn register(
        &self,
        caller: &Caller,
        client: &Client,
        service: &ServiceKey,
        instances: impl IntoIterator<Item = Instance>,
    ) -> Result<(), NamingError> {
        caller.require(Action::Register, resource(service))?;
        Ok(self.registry.register(client, service, instances, self.node.now())?)
    }

    pub fn deregister(
        &self,
        caller: &Caller,
        client: &Client,
        service: &ServiceKey,
        address: &Address,
    ) -> Result<(), NamingError> {
        caller.require(Action::Register, resource(service))?;
        self.registry.deregister(client, service, address, self.node.now());
        Ok(())
    }

    /// Registers an instance that its address owns: a lease, or a persistent one, which is on disk on return.
    pub async fn register_address(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        instance: Instance,
        kind: Kind,
    ) -> Result<(), NamingError> {
        caller.require(Action::Register, resource(service))?;
        if kind == Kind::Ephemeral {
            // Behind a load balancer the same client's last request may have gone to another node.
            self.node.cluster().catch_up().await;
            return Ok(self.registry.register_lease(service, instance, self.node.now())?);
        }
        Box::pin(self.catch_up_to_write()).await?;
        self.registry.reserve(service, kind, self.node.now())?;
        Box::pin(self.store_instance(service, &instance.address, Some(&instance))).await?;
        Box::pin(self.set_drained(service, &instance.address, false)).await;
        Ok(())
    }

    /// Succeeds also when there is nothing to remove; the journal then says why.
    pub async fn deregister_address(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        address: &Address,
        kind: Kind,
    ) -> Result<(), NamingError> {
        caller.require(Action::Register, resource(service))?;
        if kind == Kind::Ephemeral {
            self.node.cluster().catch_up().await;
            self.registry.deregister_lease(service, address, || operator(caller), self.node.now());
        } else if !Box::pin(self.store_instance(service, address, None)).await? {
            self.registry
                .edit(service.full(), self.node.now(), |edit| edit.explain_futile_delete(address, operator(caller)));
        }
        Ok(())
    }

    pub async fn beat(&self, caller: &Caller, service: &ServiceKey, address: &Address) -> Result<Beat, NamingError> {
        caller.require(Action::Register, resource(service))?;
        let beat = self.registry.beat(service, address, self.node.now());
        if beat != Beat::Unknown || !self.node.store().is_clustered() {
            return Ok(beat);
        }
        self.node.cluster().catch_up().await;
        Ok(self.registry.beat(service, address, self.node.now()))
    }

    /// Lists another registry's instances as provisional records. Returns whether that changed the list.
    pub fn hold_copies(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        instances: Vec<Instance>,
    ) -> Result<bool, NamingError> {
        caller.require(Action::Write, resource(service))?;
        Ok(self.registry.hold_copies(service, instances, self.node.now())?)
    }

    /// Returns whether there was one before.
    async fn store_instance(
        &self,
        service: &ServiceKey,
        address: &Address,
        instance: Option<&Instance>,
    ) -> Result<bool, StoreError> {
        let mut existed = false;
        let replace = |before: Option<StoredInstance>| {
            existed = before.is_some();
            Ok::<_, StoreError>(instance.cloned().map(StoredInstance))
        };
        self.node.store().update(&instance_key(service, address), replace).await?;
        Ok(existed)
    }
}
