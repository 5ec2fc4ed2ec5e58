//! What the server knows of one gRPC connection.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use compact_str::CompactString;
use foldhash::HashMap;
use futures_util::task::AtomicWaker;
use parking_lot::{Mutex, MutexGuard};
use rollcall_config::Listens;
use rollcall_registry::delivery::{Outbox, PushId, RetryPolicy, SubscriptionId};
use rollcall_registry::{Client, Ending, Now, Profile, Tick};
use tokio::sync::Notify;
use tokio::time::timeout;

use super::envelope::{Message, seal};
use super::operation::Failure;
use super::target::Target;
use crate::Nacos;
use crate::json::Object;

/// A call and the setup before it travel on different streams, so the call may arrive first.
const SETUP_PATIENCE: Duration = Duration::from_millis(500);
/// A client that closes within this time of a connect-reset is taken to be moving.
const MOVING_TIME: Duration = Duration::from_secs(30);
const SECOND_RECONNECT_TIME: Duration = Duration::from_secs(5);
/// How long each SDK that may reconnect twice takes to replay once more.
const SECOND_REPLAYS: [(&str, Duration); 2] =
    [("Nacos-Go", Duration::from_secs(3)), ("Nacos-Python", Duration::from_secs(65))];

pub(crate) struct Session {
    pub(crate) id: Arc<str>,
    pub(crate) peer: SocketAddr,
    pub(crate) opened: Now,
    setup: OnceLock<Setup>,
    setup_arrived: Notify,
    heard: AtomicU64,
    close_at: AtomicU64,
    /// Locked by the connection's own task, and otherwise only for a connect-reset.
    state: Mutex<State>,
    pub(super) task: AtomicWaker,
}

pub(crate) struct Setup {
    pub(crate) profile: Arc<Profile>,
    /// Only a connection labelled `module=naming` has one.
    pub(crate) client: Option<Arc<Client>>,
    pub(crate) labels: Box<[(CompactString, CompactString)]>,
}

pub(crate) struct State {
    pub(crate) outbox: Outbox<Target>,
    /// The fuzzy watches of services and of configs, by pattern.
    pub(crate) service_watches: HashMap<Box<str>, SubscriptionId>,
    pub(crate) config_watches: HashMap<Box<str>, SubscriptionId>,
    pub(crate) config_listens: Option<Box<Listens>>,
    /// Messages that belong to no subscription. They go out before any push.
    pub(super) urgent: VecDeque<Box<Message>>,
    pub(super) has_stream: bool,
    moving_until: Tick,
}

/// The start of every request that the server sends. The Rust SDK cannot read one without `headers`.
pub(crate) fn server_request(id: PushId, module: &'static str) -> Object {
    Object::starting_with(r#""headers":{}"#).member("requestId", &format_args!("{id}")).member("module", module)
}

impl Session {
    pub(super) fn open(nacos: &Nacos, peer: SocketAddr) -> Arc<Self> {
        let opened = nacos.node().now();
        let ack_timeout = nacos.settings.push_timeout;
        let policy = RetryPolicy { ack_timeout, pause: ack_timeout / 5, attempts: u32::MAX };
        let outbox = Outbox::new(policy, Arc::clone(nacos.node().journal()));
        let state = State {
            outbox,
            service_watches: HashMap::default(),
            config_watches: HashMap::default(),
            config_listens: None,
            urgent: VecDeque::new(),
            has_stream: false,
            moving_until: Tick::START,
        };
        // Two connections can share a peer's port and a millisecond, if they go to different addresses of ours.
        let mut sessions = nacos.sessions.lock();
        let ids = (opened.epoch_ms..).map(|epoch_ms| format!("{epoch_ms}_{}_{}", peer.ip(), peer.port()));
        let id: Arc<str> = ids.into_iter().find(|id| !sessions.contains_key(&**id)).unwrap_or_default().into();
        let session = Arc::new(Self {
            id: Arc::clone(&id),
            peer,
            opened,
            setup: OnceLock::new(),
            setup_arrived: Notify::new(),
            heard: AtomicU64::new(opened.tick.micros()),
            close_at: AtomicU64::new(Tick::NEVER.micros()),
            state: Mutex::new(state),
            task: AtomicWaker::new(),
        });
        sessions.insert(id, Arc::clone(&session));
        session
    }

    /// Ends everything that the connection holds.
    pub(super) fn close(&self, nacos: &Nacos, ending: Ending) {
        let mut state = self.state();
        state.service_watches.drain().for_each(|(_, id)| nacos.naming.unwatch(id));
        state.config_watches.drain().for_each(|(_, id)| nacos.configs.unwatch(id));
        state.config_listens = None;
        let now = nacos.node().now().tick;
        let moving = ending == Ending::Closed && (now < state.moving_until || self.may_reconnect_twice(now));
        drop(state);
        if let Some(client) = self.setup().and_then(|setup| setup.client.as_ref()) {
            nacos.naming.disconnect(client, self.opened.tick, if moving { Ending::Moved } else { ending });
        }
        nacos.sessions.lock().remove(&self.id);
    }

    /// After an outage the Go and Python SDKs can connect twice, and close the first connection having replayed on it.
    fn may_reconnect_twice(&self, now: Tick) -> bool {
        let Some(client) = self.setup().and_then(|setup| setup.client.as_ref()) else { return false };
        let is_just_back = client.returned().is_some_and(|returned| now < returned + SECOND_RECONNECT_TIME);
        let habit = SECOND_REPLAYS.iter().find(|(sdk, _)| is_just_back && client.profile().agent.starts_with(sdk));
        habit.inspect(|(_, wait)| client.expect_back_by(now + *wait)).is_some()
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub(crate) fn setup(&self) -> Option<&Setup> {
        self.setup.get()
    }

    pub(crate) fn profile(&self) -> Result<&Arc<Profile>, Failure> {
        self.setup()
            .map(|setup| &setup.profile)
            .ok_or_else(|| Failure::Error(301, "Connection is unregistered.".into()))
    }

    pub(crate) fn naming_client(&self) -> Result<&Arc<Client>, Failure> {
        let client = self.setup().and_then(|setup| setup.client.as_ref());
        client.ok_or_else(|| Failure::Error(-401, "this connection was not set up with the label module=naming".into()))
    }

    pub(super) fn set_up(&self, setup: impl FnOnce() -> Setup) {
        self.setup.get_or_init(setup);
        self.setup_arrived.notify_waiters();
    }

    /// Whether the connection is set up, or soon was.
    pub(super) async fn await_setup(&self) -> bool {
        if self.setup().is_none() {
            // The setup is taken in by this same task, so it cannot slip in before the wait begins.
            Box::pin(timeout(SETUP_PATIENCE, self.setup_arrived.notified())).await.ok();
        }
        self.setup().is_some()
    }

    pub(super) fn heard(&self, now: Tick) {
        self.heard.store(now.micros(), Relaxed);
    }

    pub(crate) fn last_heard(&self) -> Tick {
        Tick::from_micros(self.heard.load(Relaxed))
    }

    /// Sends a request of the connection's own, with the members that `members` adds.
    pub(super) fn send(&self, kind: &str, members: impl FnOnce(Object) -> Object) {
        let mut state = self.state();
        let request = members(server_request(state.outbox.new_push_id(), "internal"));
        // One that cannot leave must not pile up.
        state.urgent.truncate(3);
        state.urgent.push_back(Box::new(seal(kind, request.end())));
        self.task.wake();
    }

    /// Closes the connection then, if a client that was asked to move is still there.
    pub(crate) fn close_by(&self, latest: Tick) {
        self.close_at.fetch_min(latest.micros(), Relaxed);
        self.task.wake();
    }

    pub(super) fn close_at(&self) -> Tick {
        Tick::from_micros(self.close_at.load(Relaxed))
    }

    /// Asks the client to connect anew, to `target` if given. Its records stay meanwhile, as provisional ones.
    pub(crate) fn ask_to_move(&self, target: Option<(&str, &str)>, now: Tick) {
        self.state().moving_until = now + MOVING_TIME;
        self.send("ConnectResetRequest", |request| match target {
            Some((host, port)) => request.member("serverIp", host).member("serverPort", port),
            None => request,
        });
    }
}
