use std::sync::Arc;
use std::time::Duration;

use rollcall_registry::services::{
    Chore, Dialect, Filter, Host, Instance, InstanceKey, Metadata, Retention, ServiceKey, Services, View,
};
use rollcall_registry::{Address, Client, ClientKind, Doubt, NodeId, Now, Profile, Registry, Rules, Tick};

pub(crate) const GRACE_SECONDS: u64 = 90;

/// One word for each host: `port/cluster/weight`, and `!` if it is unhealthy.
pub(crate) static WORDS: Dialect =
    Dialect(|_, hosts: &[Host<'_>]| words(hosts.iter().map(|host| &*host.instance)).into_bytes());

pub(crate) fn words<'a>(instances: impl Iterator<Item = &'a Instance>) -> String {
    let word = |instance: &Instance| {
        format!(
            "{}/{}/{}{}",
            instance.address.port,
            instance.cluster,
            instance.weight.0,
            if instance.healthy { "" } else { "!" }
        )
    };
    instances.map(word).collect::<Vec<_>>().join(" ")
}

pub(crate) fn service(name: &str) -> ServiceKey {
    ServiceKey::new("", "g", name).unwrap()
}

pub(crate) fn address(port: u16) -> Address {
    Address::new("::1", port)
}

pub(crate) fn instance(port: u16) -> Instance {
    Instance::new(InstanceKey::new("::1", port, "a").unwrap(), Metadata::default())
}

pub(crate) struct Rig {
    pub(crate) registry: Registry<Services>,
    pub(crate) now: Now,
    connections: u32,
}

impl Rig {
    pub(crate) fn new() -> Self {
        Self::of_run(1)
    }

    pub(crate) fn of_run(run: u64) -> Self {
        let minute = Duration::from_secs(60);
        let family = Services::new(Retention { empty_service: minute, orphaned_override: minute }, Doubt::default());
        let grace_period = Duration::from_secs(GRACE_SECONDS);
        let rules = Rules { node: NodeId(1), run, grace_period, push_delay: Duration::ZERO, checkpointed: true };
        let registry = Registry::new(family, rules, Arc::default(), || ());
        registry.share(|| ());
        Self { registry, now: Now { tick: Tick::START, epoch_ms: 1_800_000_000_000 }, connections: 0 }
    }

    pub(crate) fn connect(&mut self) -> Arc<Client> {
        self.connections += 1;
        let (id, kind, (address, agent, app)) =
            (self.connections.to_string().into(), ClientKind::Connection, Default::default());
        self.registry.connect(Profile { id, kind, origin: NodeId(1), address, agent, app, since_epoch_ms: 0 }, self.now)
    }

    pub(crate) fn provider(&mut self, name: &str, port: u16) -> Arc<Client> {
        let client = self.connect();
        self.registry.register(&client, &service(name), [instance(port)], self.now).unwrap();
        client
    }

    /// Lets time pass, firing timers only when the registry asks for it.
    pub(crate) fn pass(&mut self, span: Duration) -> Vec<Chore> {
        let (end, mut chores) = (self.now.tick + span, Vec::new());
        while self.registry.deadline() <= end {
            self.now = self.now + (self.registry.deadline() - self.now.tick);
            chores.extend(self.registry.advance(self.now));
        }
        self.now = self.now + (end - self.now.tick);
        chores
    }

    pub(crate) fn wait(&mut self, seconds: u64) -> Vec<Chore> {
        self.pass(Duration::from_secs(seconds))
    }

    pub(crate) fn view(&self, name: &str) -> View {
        self.registry.view(&service(name), Filter::default(), &WORDS, self.now).unwrap()
    }

    pub(crate) fn shown(&self, name: &str) -> String {
        String::from_utf8(self.view(name).hosts.into()).unwrap()
    }

    /// A new run that starts from this one's rows.
    pub(crate) fn restart(self) -> Self {
        let next = Self::of_run(self.registry.rules().run + 100);
        self.registry.take_all(|row| next.registry.restore(row, self.now.tick, next.now));
        next
    }
}
