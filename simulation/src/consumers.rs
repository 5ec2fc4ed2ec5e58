//! Consumers that write down every list that they hold, and change node now and then.

use std::rc::Rc;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use rollcall_node::naming::Wanted;
use rollcall_registry::Ending;
use rollcall_registry::delivery::{Outbox, RetryPolicy, Subscription};
use rollcall_registry::services::{Dialect, Host};
use tokio::time::sleep;

use crate::history::{Millis, Sight};
use crate::machine::Server;
use crate::providers::profile;
use crate::world::{TOPIC, World, caller, pause, service, topic};

const LOOK_EVERY: Duration = Duration::from_millis(10);
const NOTE_EVERY: Millis = 250;

static PORTS: Dialect = Dialect(|_, hosts: &[Host<'_>]| {
    hosts
        .iter()
        .filter(|host| host.instance.healthy)
        .flat_map(|host| host.instance.address.port.to_be_bytes())
        .collect()
});

#[derive(Clone, Copy)]
struct Consumer {
    number: usize,
    connection: usize,
    node: usize,
    subject: usize,
}

/// One with a `home` keeps to that node, so that every node is watched.
pub(crate) async fn consume(world: Rc<World>, number: usize, subject: usize, home: Option<usize>) {
    for connection in 0.. {
        let node = home.unwrap_or_else(|| fastrand::usize(..world.machines.len()));
        let consumer = Consumer { number, connection, node, subject };
        let until = if home.is_some() { u64::MAX } else { world.now.get() + fastrand::u64(..4_000) };
        let session = async move |world: &World, server: &Server| {
            let stays = || world.now.get() < until && !server.node.is_stopping();
            if subject == TOPIC {
                consumer.poll(world, server, stays).await
            } else {
                consumer.subscribe(world, server, stays).await
            }
        };
        world.visit(node, session).await;
        pause(50..150).await;
    }
}

impl Consumer {
    fn note(self, world: &World, ports: Vec<u16>, stamp: Option<u64>) {
        let Self { number: consumer, connection, node, subject } = self;
        let sight = Sight { at: world.now.get(), consumer, connection, node, subject, ports, stamp };
        world.history.borrow_mut().sights.push(sight);
    }

    async fn poll(self, world: &World, server: &Server, stays: impl Fn() -> bool) {
        while stays() {
            let view = world.insist(server.topics.view(&caller(), &topic())).flatten().unwrap_or_default();
            self.note(world, view.producers.iter().map(|producer| producer.identity.tcp_port).collect(), None);
            pause(50..150).await;
        }
    }

    async fn subscribe(self, world: &World, server: &Server, stays: impl Fn() -> bool) {
        let (Server { node, naming, .. }, caller, service) = (server, caller(), service(self.subject));
        let policy = RetryPolicy { ack_timeout: LOOK_EVERY, pause: LOOK_EVERY, attempts: 1 };
        let (mut outbox, client) =
            (Outbox::new(policy, Arc::clone(node.journal())), naming.connect(profile(server, 1)));
        let (wanted, connected) = (Wanted { service: &service, clusters: "", app: "" }, node.now().tick);
        node.cluster().catch_up().await;
        let Some(subscribed) = world.insist(naming.subscribe(&caller, &client, wanted, &mut outbox, ())) else {
            return;
        };
        outbox.repeat_at(subscribed.id, connected);
        let (mut held, mut looked) = (None, world.now.get());
        while stays() {
            let render =
                |subscription: &Subscription, (): &mut (), _| naming.render(&caller, &service, subscription, &PORTS);
            // Subscribers are woken in the order of a hash table, which no seed decides, so this one looks by itself.
            let stamp = outbox.next(node.now(), Waker::noop(), render).map(|(push, view)| {
                outbox.written(push, node.now());
                outbox.answered(push, true, node.now());
                held = Some(view.hosts.as_chunks().0.iter().map(|&port| u16::from_be_bytes(port)).collect());
                view.stamp
            });
            if stamp.is_some() || world.now.get() >= looked + NOTE_EVERY {
                looked = world.now.get();
                held.clone().into_iter().for_each(|ports| self.note(world, ports, stamp));
            }
            sleep(LOOK_EVERY).await;
        }
        naming.disconnect(&client, connected, Ending::Closed);
    }
}
