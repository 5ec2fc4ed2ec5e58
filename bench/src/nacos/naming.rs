//! Naming over gRPC: providers, subscribers and the requests that they send.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Instant;

use bytes::Bytes;
use fastrand::Rng;
use serde_json::json;

use super::audience::Audience;
use super::grpc::{Connection, Inbox, open_many};
use super::payload::{Message, encode, succeeded};
use super::service::{Digest, Instance, Listing, Service};
use super::{GROUP, NAMESPACE};
use crate::failure::{Failure, Result, eventually};
use crate::trial::{Trial, gather};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Change {
    Register,
    Deregister,
}

impl Change {
    pub(crate) fn expect_in(self, service: &Service, instance: &Instance) {
        match self {
            Self::Register => service.add(instance),
            Self::Deregister => service.remove(instance),
        }
    }
}

/// A service and its subscribers.
pub(crate) struct Watched {
    pub service: Service,
    pub audience: Audience<Digest>,
    /// The size on the wire of the latest push.
    pub push_bytes: Cell<usize>,
}

impl Watched {
    pub(crate) fn random(rng: &mut Rng) -> Rc<Self> {
        Rc::new(Self { service: Service::random(rng), audience: Audience::new(), push_bytes: Cell::new(0) })
    }

    /// Waits until every subscriber holds what is registered now, and returns when the last received it.
    pub(crate) async fn converged(&self) -> Result<Instant> {
        self.audience.all_hold(self.service.expected()).await
    }
}

/// One connection's seat in the audience of each service that it subscribes to.
#[derive(Default)]
struct Subscriptions(RefCell<HashMap<String, (Rc<Watched>, usize)>>);

impl Inbox for Rc<Subscriptions> {
    const MODULE: &str = "naming";
    const ACKNOWLEDGEMENT: &str = "NotifySubscriberResponse";

    async fn receive(&self, push: Message, arrived: Instant) -> Result<String> {
        let (wire_bytes, json) = (push.wire_bytes, push.body_of("NotifySubscriberRequest")?);
        let listing = Listing::parse(&json)?;
        let subscription = self.0.borrow().get(&listing.name).cloned();
        let (watched, seat) =
            subscription.ok_or_else(|| Failure::Wrong(format!("a push of {} without a subscription", listing.name)))?;
        let (digest, id) = (watched.service.digest(&listing)?, listing.request_id);
        watched.push_bytes.set(wire_bytes);
        // The next push reuses this memory while it is still in the processor's cache.
        drop(json);
        watched.audience.tell(seat, digest, arrived).await;
        id.ok_or_else(|| Failure::Wrong("a push without requestId".into()))
    }
}

pub(crate) struct Client {
    pub connection: Connection,
    subscriptions: Rc<Subscriptions>,
}

impl Client {
    pub(crate) async fn connect(trial: &Trial<'_>) -> Result<Self> {
        let subscriptions = Rc::<Subscriptions>::default();
        Ok(Self { connection: Connection::open(trial, subscriptions.clone()).await?, subscriptions })
    }

    pub(crate) async fn connect_many(trial: &Trial<'_>, count: usize) -> Result<Vec<Self>> {
        open_many(count, || Self::connect(trial)).await
    }

    /// A client that sends no health checks.
    pub(crate) async fn connect_quiet(trial: &Trial<'_>) -> Result<Self> {
        Self::connect(trial).await.inspect(|client| client.connection.skip_health_checks())
    }

    /// Sends the change without touching the service's model.
    pub(crate) async fn send(&self, change: Change, service: &Service, instance: &Instance<'_>) -> Result<()> {
        let action = if change == Change::Register { "registerInstance" } else { "deregisterInstance" };
        let members = format!(r#""type":"{action}","instance":{}"#, serde_json::to_string(instance)?);
        succeeded(&self.connection.call(request("InstanceRequest", service, &members), "InstanceResponse").await?)
    }

    /// Sends the change, and expects it in the service's list from now on.
    pub(crate) async fn apply(&self, change: Change, service: &Service, instance: &Instance<'_>) -> Result<()> {
        change.expect_in(service, instance);
        self.send(change, service, instance).await
    }

    /// Checks that the server lists exactly what is registered.
    pub(crate) async fn query(&self, service: &Service) -> Result<()> {
        service.check(self.listed(service).await?)
    }

    pub(crate) async fn listed(&self, service: &Service) -> Result<Digest> {
        let query = request("ServiceQueryRequest", service, r#""cluster":"","healthyOnly":false,"udpPort":0"#);
        service.digest(&Listing::parse(&self.connection.call(query, "QueryServiceResponse").await?)?)
    }

    pub(crate) async fn subscribe(&self, watched: &Rc<Watched>) -> Result<()> {
        let Watched { service, audience, .. } = &**watched;
        let seat = audience.add_seat();
        self.subscriptions.0.borrow_mut().insert(service.name.clone(), (watched.clone(), seat));
        let subscribe = request("SubscribeServiceRequest", service, r#""subscribe":true,"clusters":"""#);
        let reply = self.connection.call(subscribe, "SubscribeServiceResponse").await?;
        let digest = service.digest(&Listing::parse(&reply)?)?;
        // A push may have overtaken the reply.
        if audience.held(seat).is_none() {
            audience.tell(seat, digest, Instant::now()).await;
        }
        Ok(())
    }
}

fn request(kind: &str, service: &Service, members: &str) -> Bytes {
    let key = format!(r#""namespace":"{NAMESPACE}","groupName":"{GROUP}","serviceName":{}"#, json!(service.name));
    encode(kind, &[("app", "bench")], format!(r#"{{"headers":{{}},"module":"naming",{key},{members}}}"#))
}

/// Registered services, which last as long as their providers.
pub(crate) struct Population {
    pub services: Vec<Rc<Watched>>,
    pub providers: Vec<Client>,
}

impl Population {
    pub(crate) async fn register(trial: &Trial<'_>, services: usize, size: usize, providers: usize) -> Result<Self> {
        let mut population = Self::of(Client::connect_many(trial, providers).await?);
        population.grow(trial, services, size).await?;
        Ok(population)
    }

    pub(crate) fn of(providers: Vec<Client>) -> Self {
        Self { services: Vec::new(), providers }
    }

    /// Adds services, and deals `size` instances of each to the providers in turn. A connection holds one instance of
    /// a service at most, so there must be at least `size` providers.
    pub(crate) async fn grow(&mut self, trial: &Trial<'_>, services: usize, size: usize) -> Result<()> {
        let services: Vec<_> = (0..services).map(|_| Watched::random(&mut trial.rng())).collect();
        let slots = services.iter().flat_map(|watched| std::iter::repeat_n(&watched.service, size));
        gather(slots.zip(self.providers.iter().cycle()).map(|(service, provider)| async move {
            provider.apply(Change::Register, service, &Instance::random(&mut trial.rng())).await
        }))
        .await?;
        self.services.extend(services);
        Ok(())
    }

    /// Waits until the server lists every service in full.
    pub(crate) async fn listed(&self) -> Result<()> {
        let checks = self.services.iter().zip(self.providers.iter().cycle());
        gather(checks.map(|(watched, client)| eventually(async || client.query(&watched.service).await)))
            .await
            .map(drop)
    }

    /// Waits until every subscriber holds its list.
    pub(crate) async fn converged(&self) -> Result<()> {
        gather(self.services.iter().map(|watched| watched.converged())).await.map(drop)
    }
}
