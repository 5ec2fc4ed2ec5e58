//! What operators do to services and their clusters.

use rollcall_access::{Action, Caller};
use rollcall_registry::journal::SubjectKind;
use rollcall_registry::services::{ClusterSettings, InstanceKey, Kind, Probe, ServiceKey, Settings};
use rollcall_store::StoreError;

use super::tables::{StoredSettings, settings_key};
use super::{Naming, NamingError, probes, resource};

const MAX_CLUSTERS_WITH_SETTINGS: usize = 1000;

impl Naming {
    pub async fn create_service(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        settings: Settings,
    ) -> Result<(), NamingError> {
        caller.require(Action::Write, resource(service))?;
        self.catch_up_to_write().await?;
        if self.registry.reserve(service, settings.kind, self.node.now()) != Ok(true) {
            return Err(NamingError::ServiceExists(service.clone()));
        }
        let key = settings_key(service);
        let stored = self.node.store().update(&key, |_| Ok::<_, StoreError>(Some(StoredSettings(settings.clone()))));
        stored
            .await
            .inspect_err(|_| self.registry.edit(service.full(), self.node.now(), |edit| edit.forget_service()))?;
        self.audit(caller, service, format!("created the service, as {}", settings.kind));
        Ok(())
    }

    /// Replaces the threshold, the metadata and the selector. The kind and the clusters stay.
    pub async fn update_service(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        wanted: Settings,
    ) -> Result<(), NamingError> {
        let replace =
            |before: Settings| Ok(Settings { kind: before.kind, clusters: before.clusters, ..wanted.clone() });
        self.edit_settings(caller, service, replace).await?;
        self.audit(
            caller,
            service,
            format!("changed the settings; the protect threshold is {}", wanted.protect_threshold),
        );
        Ok(())
    }

    pub async fn delete_service(&self, caller: &Caller, service: &ServiceKey) -> Result<(), NamingError> {
        caller.require(Action::Write, resource(service))?;
        self.catch_up_to_write().await?;
        if !self.existing(service, |subject| subject.records().is_empty())? {
            return Err(NamingError::ServiceNotEmpty(service.clone()));
        }
        self.node.store().update::<StoredSettings, StoreError>(&settings_key(service), |_| Ok(None)).await?;
        self.forget_everywhere(service).await;
        self.audit(caller, service, "deleted the service".into());
        Ok(())
    }

    pub async fn set_cluster(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        name: &str,
        cluster: ClusterSettings,
    ) -> Result<(), NamingError> {
        probes::check_settings(&cluster.probe)?;
        let set = |mut settings: Settings| {
            settings.clusters.insert(name.into(), cluster.clone());
            let fits = settings.clusters.len() <= MAX_CLUSTERS_WITH_SETTINGS;
            if fits { Ok(settings) } else { Err(NamingError::TooManyClusters(MAX_CLUSTERS_WITH_SETTINGS)) }
        };
        self.edit_settings(caller, service, set).await?;
        self.audit(caller, service, format!("changed cluster {name}; its probe is {:?}", cluster.probe));
        Ok(())
    }

    /// Sets the health of a persistent instance in a cluster that is not probed. An unknown instance is no error.
    pub async fn set_health(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        instance: &InstanceKey,
        healthy: bool,
    ) -> Result<(), NamingError> {
        caller.require(Action::Register, resource(service))?;
        self.catch_up_to_write().await?;
        if self.existing(service, |subject| subject.state.cluster(&instance.cluster).probe)? != Probe::None {
            return Err(NamingError::Probed(instance.clone()));
        }
        if probes::store_health(self.node.store(), service, instance, healthy).await? {
            self.audit(caller, service, format!("marked {instance} {}", if healthy { "healthy" } else { "unhealthy" }));
        }
        Ok(())
    }

    async fn edit_settings(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        edit: impl Fn(Settings) -> Result<Settings, NamingError>,
    ) -> Result<(), NamingError> {
        caller.require(Action::Write, resource(service))?;
        self.catch_up_to_write().await?;
        let kind = self.existing(service, |subject| subject.state.kind().unwrap_or(Kind::Ephemeral))?;
        let edit = |stored: Option<StoredSettings>| {
            edit(stored.map_or_else(|| Settings::new(kind), |stored| stored.0)).map(StoredSettings).map(Some)
        };
        self.node.store().update(&settings_key(service), edit).await.map(drop)
    }

    pub(super) fn audit(&self, caller: &Caller, service: &ServiceKey, what: String) {
        self.node.audit(caller, SubjectKind::Service, service.full(), what);
    }
}
