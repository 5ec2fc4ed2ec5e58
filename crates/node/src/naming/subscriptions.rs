//! What consumers do.

use std::sync::Arc;
use std::time::Duration;

use rollcall_access::{Action, Caller, Resource};
use rollcall_registry::delivery::{Interest, NameNotice, NameWatch, Outbox, Rendered, Subscription, SubscriptionId};
use rollcall_registry::journal::SubjectKind;
use rollcall_registry::services::{Dialect, Filter, ServiceKey, TooSoon, View};
use rollcall_registry::{Address, Client, ClientKind, Name, Profile, Tick};

use super::{Naming, NamingError, resource};

/// How often a push that is withheld for want of a right is looked at again.
const RIGHTS_REVIEW: Duration = Duration::from_secs(2);

/// The SDKs that act on an empty list pause at most 5 s between attempts to connect.
const RECONNECT_TIME_MS: u64 = 10_000;

/// How the reader of a list hears of the next change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    Subscriber,
    /// It keeps the list until it asks again, so a drain has to wait for it.
    Poller,
}

/// What a subscriber asks for.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub service: &'a ServiceKey,
    pub clusters: &'a str,
    pub app: &'a str,
}

#[derive(Clone, Copy)]
pub struct Subscribed {
    pub id: SubscriptionId,
    /// False if the client had this very subscription already.
    pub is_new: bool,
}

impl Subscribed {
    /// Notes the list that the reply carries, and has the newest one pushed at `repeat_at` whether or not it differs.
    pub fn answered_with<T>(self, view: &View, outbox: &mut Outbox<T>, repeat_at: Tick) {
        if self.is_new {
            outbox.assume_held(self.id, view.revision);
        }
        outbox.repeat_at(self.id, repeat_at);
    }
}

impl Naming {
    /// Waits only if the service changes more than a thousand times a second, and then for a millisecond.
    pub async fn view(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        filter: Filter<'_>,
        dialect: &'static Dialect,
        reader: Reader,
    ) -> Result<View, NamingError> {
        caller.require(Action::Read, resource(service))?;
        loop {
            let now = self.node.clock().now_for_stamps();
            let read = match reader {
                Reader::Poller => self.registry.poll(service, filter, dialect, caller.address().ip(), now),
                Reader::Subscriber => self.registry.view(service, filter, dialect, now),
            };
            match read {
                Ok(view) => return Ok(view),
                Err(TooSoon(at)) => Box::pin(self.node.clock().sleep_until(at)).await,
            }
        }
    }

    /// Refuses a subscriber's poll while an empty answer could wrongly wipe the list that it holds.
    /// After what may be a first start nothing is refused.
    pub fn vouch_for(&self, service: &ServiceKey, view: &View) -> Result<(), NamingError> {
        let withheld = view.doubtful_until.is_some() && self.registry.family().doubt().ran_before;
        if withheld { Err(NamingError::StillInDoubt(service.clone())) } else { Ok(()) }
    }

    /// Until when an empty list has to be kept from this subscriber, which may hold a right one from before the start.
    /// After what may be a first start, only those who came with the first clients can have been waiting for the server.
    pub fn withheld_until(&self, view: &View, subscriber: &Profile) -> Option<Tick> {
        view.doubtful_until.filter(|_| {
            let came_early = |first: &u64| subscriber.since_epoch_ms <= first + RECONNECT_TIME_MS;
            self.registry.family().doubt().ran_before || self.first_connection_epoch_ms.get().is_none_or(came_early)
        })
    }

    /// The client that stands for a subscriber without a connection. See [`rollcall_registry::Registry::client_or`].
    /// It has to subscribe to `service` next, since it ends only by giving up what it holds.
    pub fn lease_client(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        address: &Address,
        agent: &str,
    ) -> Result<Arc<Client>, NamingError> {
        caller.require(Action::Read, resource(service))?;
        Ok(self.registry.address_client(ClientKind::Lease, address, agent, self.node.now()))
    }

    /// Gives the client its one subscription to the service, in place of any other that it has in `outbox`.
    pub fn subscribe<T>(
        &self,
        caller: &Caller,
        client: &Client,
        wanted: Wanted<'_>,
        outbox: &mut Outbox<T>,
        target: T,
    ) -> Result<Subscribed, NamingError> {
        caller.require(Action::Read, resource(wanted.service))?;
        self.registry.edit(wanted.service.full(), self.node.now(), |edit| {
            let before =
                edit.subscription_of(client).map(|before| (before.id(), before.interest().filter == wanted.clusters));
            if let Some((id, true)) = before
                && let Some(slot) = outbox.target_mut(id)
            {
                *slot = target;
                return Ok(Subscribed { id, is_new: false });
            }
            let interest = Interest {
                subscriber: Arc::clone(client.profile()),
                kind: SubjectKind::Service,
                subject: Name::clone(edit.name()),
                filter: wanted.clusters.into(),
                app: wanted.app.into(),
            };
            let subscription = outbox.add(interest, target);
            edit.subscribe(client, &subscription).inspect_err(|_| drop(outbox.remove(subscription.id())))?;
            before.and_then(|(id, _)| outbox.remove(id));
            Ok(Subscribed { id: subscription.id(), is_new: true })
        })
    }

    pub fn unsubscribe<T>(&self, client: &Client, service: &ServiceKey, outbox: &mut Outbox<T>) {
        let ended = self.registry.edit(service.full(), self.node.now(), |edit| edit.unsubscribe(client));
        ended.and_then(|id| outbox.remove(id));
    }

    /// The push for a stale subscription. An empty list waits while it is in doubt, and a caller who has lost the right
    /// to read gets nothing until it is given back.
    pub fn render(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        subscription: &Subscription,
        dialect: &'static Dialect,
    ) -> Rendered<View> {
        if !caller.may(Action::Read, resource(service)) {
            return Rendered::Later(self.node.now().tick + RIGHTS_REVIEW);
        }
        let filter = Filter { clusters: &subscription.interest().filter, healthy_only: false };
        match self.registry.view(service, filter, dialect, self.node.clock().now_for_stamps()) {
            Err(TooSoon(at)) => Rendered::Later(at),
            Ok(view) => match self.withheld_until(&view, &subscription.interest().subscriber) {
                Some(until) => Rendered::Later(until),
                None => Rendered::Message(view.revision, view),
            },
        }
    }

    /// Starts telling `subscription` which of the services that match have instances, until [`Naming::unwatch`].
    pub fn watch(
        &self,
        caller: &Caller,
        watch: &Arc<NameWatch>,
        subscription: &Arc<Subscription>,
    ) -> Result<(), NamingError> {
        let pattern = watch.pattern();
        caller.require(Action::Read, Resource::Namespace(pattern.namespace()))?;
        self.registry.family().watchers().add(Arc::clone(watch), Arc::clone(subscription));
        let matching: Vec<_> = self.registry.listed(&ServiceKey::prefix(pattern.namespace(), None), |names| {
            names.map(ServiceKey::of).filter(|key| pattern.matches(key.namespace(), key.group(), key.name())).collect()
        });
        for service in matching {
            self.registry.read(service.full(), |subject| {
                if !subject.records().is_empty() {
                    watch.set(subject.name(), true);
                }
            });
        }
        subscription.mark_stale();
        Ok(())
    }

    pub fn unwatch(&self, id: SubscriptionId) {
        self.registry.family().watchers().remove(id);
    }

    pub fn render_watch(
        &self,
        caller: &Caller,
        watch: &NameWatch,
        subscription: &Subscription,
        batch_size: usize,
    ) -> Rendered<NameNotice> {
        let doubt = self.registry.family().doubt();
        let doubt = doubt.lasts_until(self.node.now().tick).filter(|_| doubt.ran_before);
        watch.render(subscription, batch_size, doubt, |name| caller.may(Action::Read, resource(&ServiceKey::of(name))))
    }
}
