//! Providers that come and go, and that reconnect as the SDKs and nsqd do.

use std::rc::Rc;

use futures_util::future::join_all;
use rollcall_registry::services::{Beat, Instance, InstanceKey, Kind as Persistence, Metadata};
use rollcall_registry::topics::Identity;
use rollcall_registry::{Address, ClientKind, Ending, NodeId, Profile};

use crate::history::{Kind, Life, Millis};
use crate::machine::Server;
use crate::world::{GRACE, TOPIC, World, caller, pause, service, topic};

const HOST: &str = "127.0.0.1";

#[derive(Clone, Copy)]
struct Provider {
    /// Among the history's lives.
    place: usize,
    port: u16,
    subject: usize,
    until: Millis,
}

/// Runs one provider after another, of one kind.
pub(crate) async fn provide(world: Rc<World>, kind: Kind) {
    while world.churning.get() {
        let subject = if matches!(kind, Kind::Connection | Kind::Lease) { fastrand::usize(..TOPIC) } else { TOPIC };
        let place = world.history.borrow().lives.len();
        let span = if fastrand::bool() { 500..6_000 } else { 6_000..60_000 };
        let provider =
            Provider { place, port: 1000 + place as u16, subject, until: world.now.get() + fastrand::u64(span) };
        let life = Life { port: provider.port, subject, kind, born: None, died: None, left_word: false };
        world.history.borrow_mut().lives.push(life);
        match kind {
            Kind::Connection => provider.stay_connected(&world, None, Provider::connect).await,
            Kind::Lease => provider.beat(&world).await,
            Kind::Nsqd => provider.stay_connected(&world, None, Provider::link).await,
            Kind::NsqdEverywhere => {
                let nodes = 0..world.machines.len();
                join_all(nodes.map(|node| provider.stay_connected(&world, Some(node), Provider::link))).await;
            }
        }
        provider.note(&world, |life, now| _ = life.died.get_or_insert(now));
        pause(0..1_000).await;
    }
}

pub(crate) fn profile(server: &Server, port: u16) -> Profile {
    Profile {
        id: format!("{:016x}", fastrand::u64(..)).into(),
        kind: ClientKind::Connection,
        origin: NodeId(server.node.store().node_id()),
        address: Address::new(HOST, port),
        agent: "simulation".into(),
        app: "-".into(),
        since_epoch_ms: server.node.now().epoch_ms,
    }
}

impl Provider {
    fn note(self, world: &World, note: impl FnOnce(&mut Life, Millis)) {
        note(&mut world.history.borrow_mut().lives[self.place], world.now.get());
    }

    fn is_over(self, world: &World) -> bool {
        world.history.borrow().lives[self.place].died.is_some()
            || (world.churning.get() && world.now.get() >= self.until)
    }

    fn registered(self, world: &World) {
        self.note(world, |life, now| _ = life.born.get_or_insert(now));
    }

    fn leaves(self, world: &World) {
        self.note(world, |life, now| (life.died, life.left_word) = (life.died.or(Some(now)), true));
    }

    fn instance(self) -> Instance {
        let lasting = GRACE.as_millis().to_string();
        let metadata = Metadata::new(&mut [("preserved.ip.delete.timeout", &*lasting)]).unwrap_or_default();
        Instance::new(InstanceKey { address: Address::new(HOST, self.port), cluster: "DEFAULT".into() }, metadata)
    }

    async fn stay_connected(
        self,
        world: &Rc<World>,
        only: Option<usize>,
        session: impl AsyncFn(Self, &World, &Server, bool) + Copy + 'static,
    ) {
        while !self.is_over(world) {
            let node = only.unwrap_or_else(|| fastrand::usize(..world.machines.len()));
            world.visit(node, async move |world, server| session(self, world, server, only.is_none()).await).await;
            pause(0..600).await;
        }
    }

    /// Waits until the connection is to end, and says why.
    async fn hold(self, world: &World, server: &Server, may_move: bool) -> Ending {
        let move_at = if may_move { world.now.get() + fastrand::u64(..30_000) } else { Millis::MAX };
        while !self.is_over(world) {
            if server.node.is_stopping() || (world.churning.get() && world.now.get() >= move_at) {
                return Ending::Moved;
            }
            pause(50..150).await;
        }
        self.leaves(world);
        Ending::Closed
    }

    async fn connect(self, world: &World, server: &Server, may_move: bool) {
        let (naming, service, connected) = (&server.naming, service(self.subject), server.node.now().tick);
        let client = naming.connect(profile(server, self.port));
        world.insist(naming.register(&caller(), &client, &service, [self.instance()]));
        self.registered(world);
        let ending = self.hold(world, server, may_move).await;
        if ending == Ending::Closed && fastrand::bool() {
            world.insist(naming.deregister(&caller(), &client, &service, &self.instance().address));
        }
        naming.disconnect(&client, connected, ending);
    }

    async fn link(self, world: &World, server: &Server, may_move: bool) {
        let identity = Identity { broadcast_address: HOST.into(), tcp_port: self.port, ..Identity::default() };
        let Some(link) = world.insist(server.topics.connect(caller(), identity)) else { return };
        world.insist(link.register(&topic(), None));
        self.registered(world);
        link.end(self.hold(world, server, may_move).await);
    }

    /// Either behind a load balancer, or true to one node for as long as that serves.
    async fn beat(self, world: &Rc<World>) {
        let (mut node, step) = (world.any_node().await, fastrand::usize(..2));
        while !self.is_over(world) {
            node = world.node_from(node + step).await;
            world.visit(node, async move |world, server| self.beat_once(world, server, step == 0).await).await;
            pause(0..2_000).await;
        }
        if fastrand::u8(..4) > 0 {
            let deregister = async move |world: &World, server: &Server| {
                let (caller, service, address) = (caller(), service(self.subject), self.instance().address);
                self.note(world, |life, now| life.died = Some(now));
                world.insist(
                    server.naming.deregister_address(&caller, &service, &address, Persistence::Ephemeral).await,
                );
                self.leaves(world);
            };
            world.visit(world.any_node().await, deregister).await;
        }
    }

    async fn beat_once(self, world: &World, server: &Server, is_loyal: bool) {
        let (naming, caller, service) = (&server.naming, caller(), service(self.subject));
        if world.insist(naming.beat(&caller, &service, &self.instance().address).await) == Some(Beat::Unknown) {
            // Lists are not judged during a long partition, but the node that has heard every beat must keep the lease.
            let is_long = world.history.borrow().long_troubles.iter().any(|long| long.contains(&world.now.get()));
            if is_loyal && is_long && world.history.borrow().lives[self.place].born.is_some() {
                world.mishap(format_args!("the lease of {} was dropped by the node that it beats on", self.port));
            }
            world.insist(naming.register_address(&caller, &service, self.instance(), Persistence::Ephemeral).await);
        }
        self.registered(world);
    }
}
