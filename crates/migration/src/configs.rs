use rollcall_config::{Audience, ConfigKey, Details, Format, Publication};
use rollcall_node::namespaces::{self, NamespaceError};
use rollcall_operations::Failure;

use crate::item::{Config, DETAILS, Namespace};
use crate::{Destination, Done, Durable};

impl Namespace {
    fn stored(&self) -> namespaces::Namespace {
        namespaces::Namespace { id: self.id.clone(), name: self.name.clone(), description: self.description.clone() }
    }
}

impl Durable for Namespace {
    fn is_at(&self, here: &Destination<'_>) -> Result<Option<bool>, Failure> {
        self.stored().check()?;
        Ok(here.operations.namespaces().get(here.caller, &self.id)?.map(|found| found == self.stored()))
    }

    fn write<'a>(&'a self, here: &'a Destination<'_>) -> Done<'a> {
        Box::pin(async move {
            match here.operations.namespaces().create(here.caller, self.stored()).await {
                Err(NamespaceError::Exists(_)) => here.operations.namespaces().update(here.caller, self.stored()).await,
                created => created,
            }
            .map_err(Failure::from)
        })
    }

    fn remove<'a>(&'a self, here: &'a Destination<'_>) -> Option<Done<'a>> {
        Some(Box::pin(async move {
            here.operations.namespaces().delete(here.caller, &self.id).await.map_err(Failure::from)
        }))
    }
}

impl Config {
    fn key(&self) -> Result<ConfigKey, Failure> {
        Ok(ConfigKey::new(&self.of.namespace, &self.of.group, &self.of.name)?)
    }

    /// A detail that is not set is given as empty, which clears it.
    fn publication(&self) -> Publication {
        let detail = |name| self.details.get(name).map_or("", String::as_str);
        let [app, description, tags, usage, effect, schema] = DETAILS.map(|name| Some(detail(name).into()));
        Publication {
            audience: self.beta_for.as_ref().map_or(Audience::Main, |addresses| Audience::Beta(addresses.into())),
            format: Format::named(detail("type")),
            details: Details { app, description, tags, usage, effect, schema },
            encrypted_data_key: Some(&self.encrypted_data_key).filter(|key| !key.is_empty()).map(Into::into),
            ..Publication::of(&*self.content)
        }
    }
}

impl Durable for Config {
    fn is_at(&self, here: &Destination<'_>) -> Result<Option<bool>, Failure> {
        let wanted = self.publication();
        wanted.check()?;
        Ok(here.operations.configs().version(here.caller, &self.key()?, &wanted.audience)?.map(|found| {
            let (version, Details { app, description, tags, usage, effect, schema }) =
                (found.version(), &found.config.details);
            let mut details = DETAILS.into_iter().zip([app, description, tags, usage, effect, schema]);
            let is_described_alike = found.config.format == wanted.format
                && details.all(|(name, here)| here.as_deref() == self.details.get(name).map(String::as_str));
            (&version.audience, &version.content) == (&wanted.audience, &wanted.content)
                && version.encrypted_data_key.as_deref().unwrap_or_default() == self.encrypted_data_key
                && (is_described_alike || self.beta_for.is_some())
        }))
    }

    fn write<'a>(&'a self, here: &'a Destination<'_>) -> Done<'a> {
        let configs = here.operations.configs();
        Box::pin(async move { Ok(configs.publish(here.caller.into(), &self.key()?, self.publication()).await?) })
    }

    fn remove<'a>(&'a self, here: &'a Destination<'_>) -> Option<Done<'a>> {
        let (configs, audience) =
            (here.operations.configs(), self.beta_for.as_ref().map_or(Audience::Main, |_| Audience::BETA));
        Some(Box::pin(async move { Ok(configs.remove(here.caller.into(), &self.key()?, audience).await?) }))
    }
}
