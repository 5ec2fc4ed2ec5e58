//! Finds the health of persistent instances by calling them, with Nacos's thresholds. In a cluster the leader does.

mod checks;

use std::sync::Arc;

pub use checks::BadProbe;
pub(super) use checks::check_settings;
use checks::{Failure, check};
use foldhash::HashMap;
use rollcall_registry::Address;
use rollcall_registry::journal::{Actor, Event, SubjectKind};
use rollcall_registry::services::{ClusterSettings, InstanceKey, Probe, ServiceKey};
use rollcall_store::{Store, StoreError};
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};
use tokio::time::sleep;

use super::Naming;
use super::tables::{StoredInstance, instance_key};

const MAX_CONCURRENT_PROBES: usize = 256;

/// Keeps one small task for each persistent instance.
pub(super) struct Probes {
    prober: Arc<Prober>,
    runtime: Handle,
    /// Dropping a sender ends its task.
    running: HashMap<(ServiceKey, Address), oneshot::Sender<()>>,
}

struct Prober {
    naming: Arc<Naming>,
    turns: Semaphore,
}

impl Probes {
    pub(super) fn new(naming: Arc<Naming>) -> Self {
        let prober = Arc::new(Prober { naming, turns: Semaphore::new(MAX_CONCURRENT_PROBES) });
        Self { prober, runtime: Handle::current(), running: HashMap::default() }
    }

    /// Starts or ends the probing of an instance. Its task also ends when the node stops. Any thread may call this.
    pub(super) fn keep(&mut self, service: ServiceKey, address: Address, exists: bool) {
        if !exists {
            self.running.remove(&(service, address));
            return;
        }
        self.running.entry((service.clone(), address.clone())).or_insert_with(|| {
            let ((keep, removed), prober) = (oneshot::channel(), Arc::clone(&self.prober));
            let _entered = self.runtime.enter();
            self.prober.naming.node.tasks().spawn_until_stopped(async move {
                tokio::select! {
                    () = prober.watch(&service, &address) => {}
                    _ = removed => {}
                }
            });
            keep
        });
    }
}

impl Prober {
    async fn watch(&self, service: &ServiceKey, address: &Address) {
        let interval = self.naming.node.settings().probe_interval;
        // Spreads the instances over the interval, and gives a new one time to start listening.
        sleep(interval.mul_f64(fastrand::f64())).await;
        let mut streak = 0;
        loop {
            sleep(interval).await;
            streak = match self.target(service, address) {
                // Boxed, so that the tasks that only wait stay small.
                Some(target) => Box::pin(self.probe(service, target, streak)).await,
                None => 0,
            };
        }
    }

    fn target(&self, service: &ServiceKey, address: &Address) -> Option<(InstanceKey, bool, ClusterSettings)> {
        if !self.naming.node.store().leads() {
            return None;
        }
        let found = self.naming.registry.read(service.full(), |subject| {
            let instance = &subject.records_at(address).first()?.item;
            Some((instance.key(), instance.healthy, subject.state.cluster(&instance.cluster)))
        });
        found.flatten().filter(|(.., cluster)| cluster.probe != Probe::None && self.naming.switches().probes)
    }

    /// `streak` counts the results in a row that contradict the instance's health. Returns the new count.
    async fn probe(
        &self,
        service: &ServiceKey,
        (instance, healthy, cluster): (InstanceKey, bool, ClusterSettings),
        streak: u32,
    ) -> u32 {
        let port = if cluster.use_instance_port { instance.address.port } else { cluster.check_port };
        let turn = self.turns.acquire().await;
        let outcome = check(&cluster.probe, &instance.address.host, port, self.naming.node.settings().outbound).await;
        drop(turn);
        let needed = self.naming.switches().results_to_flip;
        let reason = match outcome {
            Err(Failure::OurOwn) => return streak,
            _ if outcome.is_ok() == healthy => return 0,
            Err(Failure::Certain(reason)) => format!("the {:?} probe failed: {reason}", cluster.probe),
            _ if streak + 1 < needed => return streak + 1,
            Err(Failure::Possible(reason)) => format!("{needed} {:?} probes failed: {reason}", cluster.probe),
            Ok(()) => format!("{needed} {:?} probes passed", cluster.probe),
        };
        // The operator may have changed or stopped the probe meanwhile.
        if self.target(service, &instance.address).is_none_or(|(.., current)| current != cluster) {
            return 0;
        }
        match store_health(self.naming.node.store(), service, &instance, !healthy).await {
            Ok(changed) => {
                if changed {
                    let event = Event::health(&instance.address, !healthy, &reason);
                    self.naming.node.journal().record(
                        self.naming.node.now(),
                        SubjectKind::Service,
                        service.full(),
                        Actor::Server,
                        event,
                    );
                }
                0
            }
            Err(_) => streak,
        }
    }
}

/// Returns whether the persistent instance is there and had the other health.
pub(super) async fn store_health(
    store: &Store,
    service: &ServiceKey,
    key: &InstanceKey,
    healthy: bool,
) -> Result<bool, StoreError> {
    let mut changed = false;
    let set = |mut stored: Option<StoredInstance>| {
        let instance = stored.as_mut().map(|stored| &mut stored.0).filter(|instance| instance.cluster == key.cluster);
        changed = instance.is_some_and(|instance| std::mem::replace(&mut instance.healthy, healthy) != healthy);
        Ok::<_, StoreError>(stored)
    };
    store.update(&instance_key(service, &key.address), set).await?;
    Ok(changed)
}
