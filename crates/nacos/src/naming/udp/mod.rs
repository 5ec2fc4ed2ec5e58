//! Pushes to 1.x subscribers, who subscribe by polling and name a UDP port. Push only speeds them up: whatever is lost
//! here, their next poll brings.

mod datagram;

use std::collections::BTreeSet;
use std::future::poll_fn;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use datagram::Packer;
use parking_lot::Mutex;
use rollcall_access::Caller;
use rollcall_node::Node;
use rollcall_node::naming::{NamingError, Subscribed, Wanted};
use rollcall_registry::delivery::{Outbox, PushId, RetryPolicy, SubscriptionId};
use rollcall_registry::services::{RegisterError, ServiceKey, View};
use rollcall_registry::{Address, Client, ClientError, Tick};
use serde::Deserialize;
use tokio::net::UdpSocket;
use tokio::sync::Notify;

use super::{HOSTS, REPEAT_AFTER_SUBSCRIBE};
use crate::Nacos;
use crate::json::{Scalar, read_object};

const RETRIES: RetryPolicy =
    RetryPolicy { ack_timeout: Duration::from_secs(2), pause: Duration::from_secs(1), attempts: 2 };
/// Subscribers poll every 10 s.
const SUBSCRIPTION_LIFETIME: Duration = Duration::from_secs(30);
const MAX_SUBSCRIPTIONS: usize = 1_000_000;
const PUSHABLE_AGENTS: [&str; 6] =
    ["Nacos-Java-Client", "Nacos-Go-Client", "Nacos-C-Client", "Nacos-CSharp-Client", "Nacos-DNS", "vip-client4cpp"];

pub(crate) struct UdpPush {
    state: Mutex<State>,
    /// Tells the task that a deadline may have become earlier.
    subscribed: Notify,
}

struct State {
    outbox: Outbox<Subscriber>,
    /// When each subscription lapses unless it has been renewed.
    reviews: BTreeSet<(Tick, SubscriptionId)>,
}

struct Subscriber {
    caller: Caller,
    client: Arc<Client>,
    service: ServiceKey,
    destination: SocketAddr,
    lapses_at: Tick,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Acknowledgement<'a> {
    /// Java quotes it and Node does not.
    #[serde(borrow)]
    last_ref_time: Scalar<'a>,
}

/// Whether a `User-Agent` is that of an SDK that listens for pushes.
pub(super) fn can_be_pushed_to(agent: &str) -> bool {
    agent.split_once(":v").is_some_and(|(name, _)| PUSHABLE_AGENTS.iter().any(|known| name.starts_with(known)))
}

impl UdpPush {
    pub(crate) fn new(node: &Node) -> Self {
        let state = State { outbox: Outbox::new(RETRIES, Arc::clone(node.journal())), reviews: BTreeSet::new() };
        Self { state: Mutex::new(state), subscribed: Notify::new() }
    }

    /// The task ends when the front stops.
    pub(crate) fn start(nacos: &Arc<Nacos>) -> io::Result<()> {
        let socket = std::net::UdpSocket::bind((nacos.location.bind, 0))?;
        socket.set_nonblocking(true)?;
        nacos.tasks.spawn_until_stopped(deliver(Arc::clone(nacos), UdpSocket::from_std(socket)?));
        Ok(())
    }

    /// Makes or renews a subscription. Past the limit none is made, and the subscriber is left to poll.
    pub(super) fn subscribe(
        nacos: &Nacos,
        caller: &Caller,
        destination: SocketAddr,
        agent: &str,
        wanted: Wanted<'_>,
    ) -> Result<Option<Subscribed>, NamingError> {
        let address = Address::new(destination.ip().to_string(), destination.port());
        let lapses_at = nacos.node().now().tick + SUBSCRIPTION_LIFETIME;
        let state = &mut *nacos.udp.state.lock();
        while state.reviews.len() < MAX_SUBSCRIPTIONS {
            let client = nacos.naming.lease_client(caller, wanted.service, &address, agent)?;
            let (service, owner) = (wanted.service.clone(), Arc::clone(&client));
            let subscriber = Subscriber { caller: caller.clone(), client, service, destination, lapses_at };
            match nacos.naming.subscribe(caller, &owner, wanted, &mut state.outbox, subscriber) {
                Err(NamingError::Register(RegisterError::Client(ClientError::Ended))) => {}
                subscribed => {
                    let subscribed = subscribed?;
                    state.reviews.extend(subscribed.is_new.then_some((lapses_at, subscribed.id)));
                    return Ok(Some(subscribed));
                }
            }
        }
        Ok(None)
    }

    /// Notes the reply to the poll that made a subscription. Later polls need no repeat.
    pub(super) fn answered(&self, subscribed: Subscribed, view: &View, now: Tick) {
        if subscribed.is_new {
            subscribed.answered_with(view, &mut self.state.lock().outbox, now + REPEAT_AFTER_SUBSCRIBE);
            self.subscribed.notify_one();
        }
    }
}

async fn deliver(nacos: Arc<Nacos>, socket: UdpSocket) {
    let (mut packer, mut inbox) = (Packer::default(), [0; 512]);
    loop {
        let deadline = nacos.udp.state.lock().lapse_subscriptions(&nacos);
        tokio::select! {
            (id, destination, datagram) = poll_fn(|context| next_push(&nacos, &mut packer, context)) => {
                let sent = match datagram {
                    Some(datagram) => socket.send_to(&datagram, reachable(nacos.location.bind, destination)).await.map(drop),
                    None => Err(io::Error::other("the list does not fit one datagram")),
                };
                if let Err(error) = sent {
                    tracing::debug!(%destination, %error, "cannot push over UDP");
                }
                nacos.udp.state.lock().outbox.written(id, nacos.node().now());
                tokio::task::consume_budget().await;
            }
            received = socket.recv_from(&mut inbox) => {
                if let Ok((length, source)) = received {
                    acknowledge(&nacos, &inbox[..length], source);
                }
            }
            () = nacos.node().clock().sleep_until(deadline) => {}
            () = nacos.udp.subscribed.notified() => {}
        }
    }
}

fn next_push(nacos: &Nacos, packer: &mut Packer, context: &Context<'_>) -> Poll<(PushId, SocketAddr, Option<Vec<u8>>)> {
    let next =
        nacos.udp.state.lock().outbox.next(nacos.node().now(), context.waker(), |subscription, subscriber, _| {
            let rendered = nacos.naming.render(&subscriber.caller, &subscriber.service, subscription, &HOSTS);
            rendered.map(|view| {
                (subscriber.destination, subscriber.service.clone(), subscription.interest().filter.clone(), view)
            })
        });
    let Some((id, (destination, service, clusters, view))) = next else { return Poll::Pending };
    Poll::Ready((id, destination, packer.pack(id, &service, &clusters, view)))
}

fn acknowledge(nacos: &Nacos, datagram: &[u8], source: SocketAddr) {
    let Some(id) = read_object::<Acknowledgement<'_>>(datagram).ok().and_then(|ack| ack.last_ref_time.integer()) else {
        return;
    };
    let source = SocketAddr::new(source.ip().to_canonical(), source.port());
    let outbox = &mut nacos.udp.state.lock().outbox;
    if outbox.awaiting(id).is_some_and(|subscriber| subscriber.destination == source) {
        outbox.answered(id, true, nacos.node().now());
    }
}

/// A dual-stack socket takes an IPv4 destination in its IPv6 form.
fn reachable(bound: IpAddr, destination: SocketAddr) -> SocketAddr {
    match (bound, destination.ip()) {
        (IpAddr::V6(_), IpAddr::V4(v4)) => SocketAddr::new(v4.to_ipv6_mapped().into(), destination.port()),
        _ => destination,
    }
}

impl State {
    /// Ends the subscriptions that were not renewed, and returns when anything is due next.
    fn lapse_subscriptions(&mut self, nacos: &Nacos) -> Tick {
        let now = nacos.node().now().tick;
        while self.reviews.first().is_some_and(|(at, _)| *at <= now)
            && let Some((_, id)) = self.reviews.pop_first()
        {
            match self.outbox.target_mut(id) {
                Some(subscriber) if subscriber.lapses_at > now => _ = self.reviews.insert((subscriber.lapses_at, id)),
                Some(subscriber) => {
                    let (client, service) = (Arc::clone(&subscriber.client), subscriber.service.clone());
                    nacos.naming.unsubscribe(&client, &service, &mut self.outbox);
                }
                None => {}
            }
        }
        self.reviews.first().map_or(Tick::NEVER, |(at, _)| *at).min(self.outbox.deadline())
    }
}
