use rollcall_node::naming::NamingError;
use rollcall_operations::{Code, Failure};
use rollcall_registry::Subject;
use rollcall_registry::services::{
    ClusterSettings, Instance, InstanceKey, Kind, Metadata, NameRule, Probe, Selector, ServiceKey, Services, Settings,
    Weight,
};

use crate::item::{Checker, Cluster, Endpoint, LiveInstances, Named, Pairs, PersistentInstance, Service};
use crate::{Destination, Done, Durable, Verdict};

impl Named {
    fn service(&self) -> Result<ServiceKey, Failure> {
        Ok(ServiceKey::new(&self.namespace, &self.group, &self.name)?)
    }
}

fn metadata(pairs: &Pairs) -> Result<Metadata, Failure> {
    Ok(Metadata::new(&mut Vec::from_iter(pairs))?)
}

impl Endpoint {
    fn instance(&self) -> Result<Instance, Failure> {
        self.id.as_deref().map_or(Ok(()), |id| NameRule::InstanceId.check(id))?;
        let plain = Instance::new(InstanceKey::new(&self.host, self.port, &self.cluster)?, metadata(&self.metadata)?);
        let id = self.id.as_deref().map(Into::into);
        Ok(Instance { weight: Weight(self.weight), healthy: self.healthy, enabled: self.enabled, id, ..plain })
    }
}

impl Destination<'_> {
    /// `None` also if there is no such service. It is an error if the service is not of the kind that is `expected`.
    fn look<R>(
        &self,
        of: &Named,
        expected: Option<Kind>,
        look: impl FnOnce(&Subject<Services>) -> Option<R>,
    ) -> Result<Option<R>, Failure> {
        let seen = self.operations.naming().inspect(self.caller, &of.service()?, |it| (it.state.kind(), look(it)));
        match seen {
            Ok((Some(kind), _)) if expected.is_some_and(|expected| expected != kind) => {
                Err(Code::Conflict.because(format_args!("the service is {kind} here")))
            }
            Ok((_, seen)) => Ok(seen),
            Err(NamingError::NoSuchService(_)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

impl Service {
    fn settings(&self) -> Result<Settings, Failure> {
        Ok(Settings {
            protect_threshold: self.protect_threshold,
            metadata: metadata(&self.metadata)?,
            selector: self.label_selector.clone().map_or(Selector::None, |expression| Selector::Label { expression }),
            ..Settings::new(if self.persistent { Kind::Persistent } else { Kind::Ephemeral })
        })
    }
}

impl Durable for Service {
    fn is_at(&self, here: &Destination<'_>) -> Result<Option<bool>, Failure> {
        let wanted = self.settings()?;
        here.look(&self.of, Some(wanted.kind), |subject| {
            let found = Settings { clusters: Default::default(), ..Settings::clone(subject.state.settings()?) };
            (found == wanted || found != Settings::new(wanted.kind)).then_some(found == wanted)
        })
    }

    fn write<'a>(&'a self, here: &'a Destination<'_>) -> Done<'a> {
        Box::pin(async move {
            let (naming, service) = (here.operations.naming(), self.of.service()?);
            Ok(match naming.create_service(here.caller, &service, self.settings()?).await {
                Err(NamingError::ServiceExists(_)) => {
                    naming.update_service(here.caller, &service, self.settings()?).await
                }
                created => created,
            }?)
        })
    }
}

impl Cluster {
    fn settings(&self) -> Result<ClusterSettings, Failure> {
        NameRule::Cluster.check(&self.name)?;
        let probe = match self.checker.clone() {
            Checker::None => Probe::None,
            Checker::Tcp => Probe::Tcp,
            Checker::Http { path, headers, expected_status } => Probe::Http { path, headers, expected_status },
            Checker::Mysql { user, password, query } => Probe::Mysql { user, password, query },
        };
        let (check_port, use_instance_port) = (self.check_port, self.use_instance_port);
        Ok(ClusterSettings { probe, check_port, use_instance_port, metadata: metadata(&self.metadata)? })
    }
}

impl Durable for Cluster {
    fn is_at(&self, here: &Destination<'_>) -> Result<Option<bool>, Failure> {
        let wanted = self.settings()?;
        here.look(&self.of, None, |subject| Some(*subject.state.settings()?.clusters.get(&*self.name)? == wanted))
    }

    fn write<'a>(&'a self, here: &'a Destination<'_>) -> Done<'a> {
        let naming = here.operations.naming();
        Box::pin(async move {
            Ok(naming.set_cluster(here.caller, &self.of.service()?, &self.name, self.settings()?).await?)
        })
    }
}

impl Durable for PersistentInstance {
    /// Health counts only where it is set by hand. Elsewhere each registry's own probes decide.
    fn is_at(&self, here: &Destination<'_>) -> Result<Option<bool>, Failure> {
        let wanted = self.instance.instance()?;
        here.look(&self.of, Some(Kind::Persistent), |subject| {
            let found = subject.state.shown(&subject.records_at(&wanted.address).first()?.item);
            let is_probed = subject.state.cluster(&wanted.cluster).probe != Probe::None;
            Some(*found == Instance { healthy: if is_probed { found.healthy } else { wanted.healthy }, ..wanted })
        })
    }

    fn write<'a>(&'a self, here: &'a Destination<'_>) -> Done<'a> {
        Box::pin(async move {
            let (service, instance) = (self.of.service()?, self.instance.instance()?);
            Ok(here.operations.naming().register_address(here.caller, &service, instance, Kind::Persistent).await?)
        })
    }

    fn remove<'a>(&'a self, here: &'a Destination<'_>) -> Option<Done<'a>> {
        Some(Box::pin(async move {
            let (service, address) = (self.of.service()?, self.instance.instance()?.address);
            Ok(here.operations.naming().deregister_address(here.caller, &service, &address, Kind::Persistent).await?)
        }))
    }
}

impl LiveInstances {
    /// An instance that has left the source is not removed: it may be on its way here. Its record lapses.
    pub(crate) fn hold(&self, here: &Destination<'_>, compare_only: bool) -> Result<Verdict, Failure> {
        let instances: Vec<_> = self.instances.iter().map(Endpoint::instance).collect::<Result<_, _>>()?;
        let lists_all = |subject: &Subject<Services>| {
            Some(instances.iter().all(|instance| !subject.records_at(&instance.address).is_empty()))
        };
        let changes = match compare_only {
            true => here.look(&self.of, Some(Kind::Ephemeral), lists_all)? != Some(true),
            false => here.operations.naming().hold_copies(here.caller, &self.of.service()?, instances)?,
        };
        Ok(if changes { Verdict::Written } else { Verdict::Same })
    }
}
