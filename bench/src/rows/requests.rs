//! Server CPU per naming request, over gRPC and HTTP.

use std::rc::Rc;

use super::{SMALL, Shape};
use crate::failure::{Result, ensure, eventually};
use crate::nacos::http;
use crate::nacos::naming::{Change, Client, Population, Watched};
use crate::nacos::service::{Digest, Instance, Service};
use crate::trial::{CALLERS, Runs, Trial, Window, gather};
use crate::web;

/// The operations of a provider, over either transport.
pub(super) trait Provider {
    async fn send(&mut self, change: Change, service: &Service, instance: &Instance<'_>) -> Result<()>;
    async fn listed(&mut self, service: &Service) -> Result<Digest>;

    async fn query(&mut self, service: &Service) -> Result<()> {
        service.check(self.listed(service).await?)
    }
}

impl Provider for Client {
    async fn send(&mut self, change: Change, service: &Service, instance: &Instance<'_>) -> Result<()> {
        Client::send(self, change, service, instance).await
    }

    async fn listed(&mut self, service: &Service) -> Result<Digest> {
        Client::listed(self, service).await
    }
}

impl Provider for web::Client {
    async fn send(&mut self, change: Change, service: &Service, instance: &Instance<'_>) -> Result<()> {
        http::send(self, change, service, instance).await
    }

    async fn listed(&mut self, service: &Service) -> Result<Digest> {
        http::listed(self, service).await
    }
}

pub(super) async fn grpc_register(trial: &Trial<'_>) -> Result<Runs> {
    churn(trial, Client::connect_many(trial, CALLERS).await?).await
}

pub(super) async fn grpc_query(trial: &Trial<'_>, shape: Shape) -> Result<Runs> {
    read(trial, shape, async || Client::connect_many(trial, CALLERS).await).await
}

pub(super) async fn http_register(trial: &Trial<'_>) -> Result<Runs> {
    churn(trial, http::callers(trial).await?).await
}

pub(super) async fn http_list(trial: &Trial<'_>, shape: Shape) -> Result<Runs> {
    read(trial, shape, async || http::callers(trial).await).await
}

/// The callers share 10,000 instances, and each beats for its own in turn.
pub(super) async fn heartbeat(trial: &Trial<'_>) -> Result<Runs> {
    let mut rng = trial.rng();
    let services: Vec<_> = (0..SMALL.services).map(|_| Service::random(&mut rng)).collect();
    let slots = services.iter().flat_map(|service| std::iter::repeat_n(service, SMALL.instances));
    let leases: Vec<_> = slots.map(|service| (service, Instance::random(&mut rng))).collect();
    let mut clients = http::callers(trial).await?;
    let shares = || leases.chunks(leases.len().div_ceil(CALLERS));
    let send_all = async |clients: &mut [web::Client], change| {
        gather(clients.iter_mut().zip(shares()).map(async |(client, share)| {
            for (service, instance) in share {
                http::send(client, change, service, instance).await?;
            }
            Ok(())
        }))
        .await
    };
    send_all(&mut clients, Change::Register).await?;
    let callers = clients.iter_mut().zip(shares()).map(|(client, share)| {
        let mut turn = 0;
        async move || {
            turn = (turn + 1) % share.len();
            let (service, instance) = &share[turn];
            http::beat(client, service, instance).await
        }
    });
    let runs = trial.saturate(callers, Window::cpu_per_operation).await?;
    // Leases outlive their connections, and their expiry would be billed to a kept JVM's next row.
    send_all(&mut clients, Change::Deregister).await?;
    Ok(runs)
}

/// [`churn_in`] 1,000 services that have no other instances.
pub(super) async fn churn(trial: &Trial<'_>, providers: Vec<impl Provider>) -> Result<Runs> {
    let mut rng = trial.rng();
    churn_in(trial, &Vec::from_iter((0..1_000).map(|_| Watched::random(&mut rng))), providers).await
}

/// Each provider registers in a random one of the services and deregisters again. It leaves nothing behind.
pub(super) async fn churn_in(
    trial: &Trial<'_>,
    services: &[Rc<Watched>],
    providers: Vec<impl Provider>,
) -> Result<Runs> {
    let (mut visitors, mut rng) = (Visitor::all(trial, providers), trial.rng());
    let callers = visitors.iter_mut().map(|visitor| {
        let mut rng = trial.rng();
        async move || visitor.step(&services[rng.usize(..services.len())].service).await
    });
    let runs = trial.saturate(callers, Window::cpu_per_operation).await?;
    gather(visitors.iter_mut().map(Visitor::leave)).await?;

    // An acknowledgement alone does not show that such requests have any effect.
    let (provider, service, instance) =
        (&mut visitors[0].provider, Service::random(&mut rng), Instance::random(&mut rng));
    for change in [Change::Register, Change::Deregister] {
        change.expect_in(&service, &instance);
        provider.send(change, &service, &instance).await?;
        eventually(async || provider.query(&service).await).await?;
    }
    Ok(runs)
}

async fn read<P: Provider>(
    trial: &Trial<'_>,
    shape: Shape,
    connect: impl AsyncFnOnce() -> Result<Vec<P>>,
) -> Result<Runs> {
    let population = listed_population(trial, shape).await?;
    read_from(trial, &population.services, connect().await?).await
}

/// Each reader asks for the list of a random service.
pub(super) async fn read_from(
    trial: &Trial<'_>,
    services: &[Rc<Watched>],
    readers: Vec<impl Provider>,
) -> Result<Runs> {
    let callers = readers.into_iter().map(|mut reader| {
        let mut rng = trial.rng();
        async move || reader.query(&services[rng.usize(..services.len())].service).await
    });
    trial.saturate(callers, Window::cpu_per_operation).await
}

pub(super) async fn grpc_mixed(trial: &Trial<'_>, shape: Shape) -> Result<Runs> {
    mixed(trial, shape, async || Client::connect_many(trial, CALLERS).await).await
}

pub(super) async fn http_mixed(trial: &Trial<'_>, shape: Shape) -> Result<Runs> {
    mixed(trial, shape, async || http::callers(trial).await).await
}

/// One request in ten registers or deregisters an instance in the services that the others list. A list may lack or
/// still have those instances while the load runs, and must be exact after it.
async fn mixed<P: Provider>(
    trial: &Trial<'_>,
    shape: Shape,
    connect: impl AsyncFnOnce() -> Result<Vec<P>>,
) -> Result<Runs> {
    let population = listed_population(trial, shape).await?;
    let mut visitors = Visitor::all(trial, connect().await?);
    let callers = visitors.iter_mut().map(|visitor| {
        let (services, mut rng) = (&population.services, trial.rng());
        async move || {
            let service = &services[rng.usize(..services.len())].service;
            if rng.u8(..10) == 0 {
                service.allow(&visitor.instance);
                return visitor.step(service).await;
            }
            let listed = visitor.provider.listed(service).await?.instances;
            ensure!(listed >= shape.instances, "{} lists only {listed} instances", service.name);
            Ok(())
        }
    });
    let runs = trial.saturate(callers, Window::cpu_per_operation).await?;
    gather(visitors.iter_mut().map(Visitor::leave)).await?;
    population.listed().await?;
    Ok(runs)
}

pub(super) async fn listed_population(trial: &Trial<'_>, shape: Shape) -> Result<Population> {
    let population = Population::register(trial, shape.services, shape.instances, shape.instances).await?;
    population.listed().await?;
    Ok(population)
}

/// A provider of one instance, which is in one service at a time or in none.
struct Visitor<'a, P> {
    provider: P,
    instance: Instance<'static>,
    joined: Option<&'a Service>,
}

impl<'a, P: Provider> Visitor<'a, P> {
    fn all(trial: &Trial<'_>, providers: Vec<P>) -> Vec<Self> {
        let visitor = |provider| Self { provider, instance: Instance::random(&mut trial.rng()), joined: None };
        providers.into_iter().map(visitor).collect()
    }

    /// Leaves the service that it is in, or else joins this one.
    async fn step(&mut self, service: &'a Service) -> Result<()> {
        if self.joined.is_some() {
            return self.leave().await;
        }
        self.joined = Some(service);
        self.provider.send(Change::Register, service, &self.instance).await
    }

    async fn leave(&mut self) -> Result<()> {
        let Some(service) = self.joined.take() else { return Ok(()) };
        self.provider.send(Change::Deregister, service, &self.instance).await
    }
}
