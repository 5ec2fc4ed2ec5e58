//! Following a service or a topic. A watcher is a client with one subscription, so it is paced, listed and waited for
//! like any other subscriber, and a slow one costs a flag.

mod listing;

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use rollcall_access::{Action, Caller, Resource};
use rollcall_node::naming::resource;
use rollcall_registry::delivery::{Interest, Outbox, PushId, Rendered, RetryPolicy, Revision};
use rollcall_registry::services::{Filter, ServiceKey, TooSoon};
use rollcall_registry::{Address, Client, ClientKind, Ending, Family, Name, NodeId, Profile, Registry, Tick, topics};

use self::listing::{ENDPOINTS, Listing};
pub use self::listing::{Endpoint, Update};
use crate::{Code, Failure, Operations};

/// An update counts as acknowledged once it is taken, so no push is ever tried again.
const NO_RETRIES: RetryPolicy = RetryPolicy { ack_timeout: Duration::MAX, pause: Duration::MAX, attempts: 1 };

#[derive(Clone, Debug)]
pub enum Watched {
    Service(ServiceKey),
    Topic(topics::Name),
}

/// The subscription ends when this is dropped.
pub struct Watch {
    operations: Arc<Operations>,
    caller: Caller,
    watched: Watched,
    client: Arc<Client>,
    outbox: Outbox<()>,
    /// What the watcher was last told.
    held: Option<Listing>,
    /// The id that a watcher who is resuming had come to.
    resume_from: Option<String>,
    handed_over: Option<PushId>,
}

impl Watched {
    fn name(&self) -> &Name {
        match self {
            Self::Service(service) => service.full(),
            Self::Topic(topic) => topic.shared(),
        }
    }

    fn resource(&self) -> Resource<'_> {
        match self {
            Self::Service(service) => resource(service),
            Self::Topic(topic) => Resource::Topic(topic),
        }
    }
}

impl Operations {
    /// The first update is a snapshot, unless `resume_from` is the id of what there is now. Any node knows that id.
    pub fn watch(
        self: &Arc<Self>,
        caller: &Caller,
        watched: Watched,
        resume_from: Option<&str>,
    ) -> Result<Watch, Failure> {
        caller.require(Action::Read, watched.resource())?;
        let mut outbox = Outbox::new(NO_RETRIES, Arc::clone(self.node().journal()));
        let client = match &watched {
            Watched::Service(_) => self.attach(self.naming.registry(), caller, watched.name(), &mut outbox),
            Watched::Topic(_) => self.attach(self.topics.registry(), caller, watched.name(), &mut outbox),
        }?;
        let (operations, caller, resume_from) = (Arc::clone(self), caller.clone(), resume_from.map(Into::into));
        Ok(Watch { operations, caller, watched, client, outbox, held: None, resume_from, handed_over: None })
    }

    fn attach<F: Family>(
        &self,
        registry: &Registry<F>,
        caller: &Caller,
        name: &Name,
        outbox: &mut Outbox<()>,
    ) -> Result<Arc<Client>, Failure> {
        let (now, peer) = (self.node().now(), caller.address());
        let profile = Profile {
            id: format!("watch-{}-{:08x}", peer.ip(), fastrand::u32(..)).into(),
            kind: ClientKind::Connection,
            origin: NodeId(self.node().store().node_id()),
            address: Address::new(peer.ip().to_string(), peer.port()),
            agent: "event stream".into(),
            app: caller.user().map(|user| (**user).into()).unwrap_or_default(),
            since_epoch_ms: now.epoch_ms,
        };
        let client = registry.connect(profile, now);
        let (subscriber, subject) = (Arc::clone(client.profile()), Name::clone(name));
        let subscription =
            outbox.add(Interest { subscriber, kind: F::KIND, subject, filter: "".into(), app: "".into() }, ());
        registry.edit(name, now, |edit| edit.subscribe(&client, &subscription))?;
        subscription.mark_stale();
        Ok(client)
    }

    fn render(&self, watched: &Watched) -> Rendered<Listing> {
        let (version, listing) = match watched {
            Watched::Service(service) => {
                match self.naming.registry().view(service, Filter::default(), &ENDPOINTS, self.node().now()) {
                    Err(TooSoon(at)) => return Rendered::Later(at),
                    Ok(view) => match view.doubtful_until.filter(|_| self.naming.vouch_for(service, &view).is_err()) {
                        Some(at) => return Rendered::Later(at),
                        None => (view.revision.version, Listing::of_service(view.hosts)),
                    },
                }
            }
            Watched::Topic(topic) => {
                let registry = self.topics.registry();
                let version = registry.read(topic, |subject| subject.version()).unwrap_or(0);
                (version, Listing::of_topic(&registry.view(topic).unwrap_or_default()))
            }
        };
        Rendered::Message(Revision { version, digest: listing.digest() }, listing)
    }
}

impl Watch {
    /// Waits for the next update. Asking for it acknowledges the one before. Dropping the future loses nothing.
    ///
    /// It fails once the caller has lost the right to read, or has been evicted.
    pub async fn next(&mut self) -> Result<Update, Failure> {
        let node = Arc::clone(self.operations.node());
        loop {
            if let Some(push) = self.handed_over.take() {
                self.outbox.answered(push, true, node.now());
            }
            self.check()?;
            let deadline = self.outbox.deadline();
            let listing = tokio::select! {
                biased;
                listing = poll_fn(|context| self.poll_listing(context, deadline)) => listing,
                () = node.clock().sleep_until(deadline) => None,
            };
            let Some(listing) = listing else { continue };
            self.check()?;
            let update = listing.since(self.held.as_ref());
            self.held = Some(listing);
            if self.resume_from.take().is_none_or(|id| id != update.id) {
                return Ok(update);
            }
        }
    }

    /// Ready with nothing when the outbox's deadline is no longer the one that is waited for.
    fn poll_listing(&mut self, context: &Context<'_>, deadline: Tick) -> Poll<Option<Listing>> {
        let Self { operations, watched, outbox, .. } = self;
        match outbox.next(operations.node().now(), context.waker(), |_, (), _| operations.render(watched)) {
            Some((push, listing)) => {
                self.handed_over = Some(push);
                Poll::Ready(Some(listing))
            }
            None if outbox.deadline() != deadline => Poll::Ready(None),
            None => Poll::Pending,
        }
    }

    fn check(&self) -> Result<(), Failure> {
        self.caller.require(Action::Read, self.watched.resource())?;
        let is_subscribed = self.client.subscribes_to(self.watched.name());
        if is_subscribed { Ok(()) } else { Err(Code::Unavailable.because("the watcher was evicted")) }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let (operations, now) = (&self.operations, self.operations.node().now());
        match self.watched {
            Watched::Service(_) => operations.naming.registry().end(&self.client, Ending::Closed, now),
            Watched::Topic(_) => operations.topics.registry().end(&self.client, Ending::Closed, now),
        }
    }
}
