use std::sync::Arc;
use std::time::Duration;

use rollcall_access::{Action, Caller, Resource};
use rollcall_node::{Node, parse_period};
use rollcall_registry::delivery::{NameNotice, NameWatch, Rendered, Subscription, SubscriptionId};
use rollcall_store::{Freshness, Record, StoreError};

use crate::catalog::{Catalog, Counts};
use crate::writes::Queues;
use crate::{Audience, Config, ConfigError, ConfigKey, Reader, Served};

const FIRST_SWEEP_AFTER: Duration = Duration::from_secs(60);
const SWEEP_EVERY: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Config centre")]
pub struct ConfigSettings {
    /// How long a config's history keeps a change
    #[arg(long, default_value = "30d", value_name = "TIME", value_parser = parse_period)]
    pub config_history_retention: Duration,
}

pub struct ConfigCentre {
    pub(crate) node: Arc<Node>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) queues: Queues,
}

impl ConfigCentre {
    /// Loads the current configs, and starts a task that expires history until the node stops.
    pub fn start(node: Arc<Node>, settings: &ConfigSettings) -> Result<Arc<Self>, StoreError> {
        let catalog = Arc::new(Catalog::default());
        let (following, on) = (Arc::clone(&catalog), Arc::clone(&node));
        node.store().observe(&[Config::TABLE], move |change| following.follow(change, &on))?;
        let centre = Arc::new(Self { node, catalog, queues: Queues::default() });
        centre.node.tasks().spawn_until_stopped(Arc::clone(&centre).expire_history(settings.config_history_retention));
        Ok(centre)
    }

    async fn expire_history(self: Arc<Self>, retention: Duration) {
        tokio::time::sleep(FIRST_SWEEP_AFTER.min(retention)).await;
        loop {
            let horizon = self.node.now().epoch_ms.saturating_sub(retention.as_millis() as u64);
            if self.node.store().leads()
                && let Err(error) = self.forget_history_before(horizon).await
            {
                tracing::warn!(%error, "old config history could not be dropped");
            }
            tokio::time::sleep(SWEEP_EVERY.min(retention)).await;
        }
    }

    /// The content that this reader is to have.
    pub fn read(&self, caller: &Caller, key: &ConfigKey, reader: Reader<'_>) -> Result<Option<Served>, ConfigError> {
        caller.require(Action::Read, key.resource())?;
        Ok(self.catalog.pick(key, |config| config.place_for(reader)))
    }

    /// As [`ConfigCentre::read`], showing every change that any node has acknowledged. Without a leader it shows this
    /// node's own copy, but never says that a config is missing: an SDK would erase the copy that it has.
    pub async fn read_fresh(
        &self,
        caller: &Caller,
        key: &ConfigKey,
        reader: Reader<'_>,
    ) -> Result<Option<Served>, ConfigError> {
        let freshness = self.node.store().catch_up().await?;
        match self.read(caller, key, reader)? {
            None if freshness == Freshness::OwnCopy => Err(StoreError::NoQuorum.into()),
            found => Ok(found),
        }
    }

    /// The main content or one variant, whoever asks.
    pub fn version(
        &self,
        caller: &Caller,
        key: &ConfigKey,
        audience: &Audience,
    ) -> Result<Option<Served>, ConfigError> {
        caller.require(Action::Read, key.resource())?;
        Ok(self.catalog.pick(key, |config| config.place_of(audience)))
    }

    /// Whom the config has contents for. None, if it does not exist.
    pub fn audiences(&self, caller: &Caller, key: &ConfigKey) -> Result<Vec<Audience>, ConfigError> {
        caller.require(Action::Read, key.resource())?;
        let stored = self.catalog.stored(key);
        Ok(stored.iter().flat_map(|(config, _)| &config.versions).map(|version| version.audience.clone()).collect())
    }

    /// How many configs with a main content the caller may read. Their namespaces need not have been created.
    pub fn counts(&self, caller: &Caller) -> Counts {
        let counts = self.catalog.counts();
        let reads_all_of =
            |namespace: &str| caller.may(Action::Read, Resource::Config { namespace, group: "*", name: "*" });
        match counts.keys().all(|namespace| reads_all_of(namespace)) {
            true => counts,
            false => self.catalog.counts_of(|key| caller.may(Action::Read, key.resource())),
        }
    }

    /// Starts telling `subscription` which of the configs that match exist, until [`ConfigCentre::unwatch`].
    pub fn watch(
        &self,
        caller: &Caller,
        watch: &Arc<NameWatch>,
        subscription: &Arc<Subscription>,
    ) -> Result<(), ConfigError> {
        caller.require(Action::Read, Resource::Namespace(watch.pattern().namespace()))?;
        self.catalog.watch(watch, subscription);
        Ok(())
    }

    pub fn unwatch(&self, id: SubscriptionId) {
        self.catalog.watchers.remove(id);
    }

    pub fn render_watch(
        &self,
        caller: &Caller,
        watch: &NameWatch,
        subscription: &Subscription,
        batch_size: usize,
    ) -> Rendered<NameNotice> {
        watch.render(subscription, batch_size, None, |name| caller.may(Action::Read, ConfigKey::of(name).resource()))
    }
}
