//! Naming over HTTP, with the v1 requests of the 1.4 Java SDK.

use http::Method;
use serde::Deserialize;

use super::naming::Change;
use super::service::{Digest, Instance, Listing, Service};
use super::{GROUP, NAMESPACE};
use crate::failure::{Result, ensure, excerpt};
use crate::trial::Trial;
use crate::web::Client;

const BEAT_ACCEPTED: u32 = 10200;

pub(crate) async fn callers(trial: &Trial<'_>) -> Result<Vec<Client>> {
    Client::for_callers(trial.server.addresses().http, &trial.background).await
}

pub(crate) async fn send(
    client: &mut Client,
    change: Change,
    service: &Service,
    instance: &Instance<'_>,
) -> Result<()> {
    let mut target = instance_target("", service, instance) + "&ephemeral=true";
    let method = match change {
        Change::Register => {
            target.push_str("&weight=1.0&enable=true&healthy=true&metadata=");
            target.extend(form_urlencoded::byte_serialize(&serde_json::to_vec(&instance.metadata)?));
            Method::POST
        }
        Change::Deregister => Method::DELETE,
    };
    let answer = client.send(method, &target).await?;
    ensure!(answer == "ok", "{} for {target}", excerpt(&answer));
    Ok(())
}

/// Sends a light beat, for an instance that the server must know.
pub(crate) async fn beat(client: &mut Client, service: &Service, instance: &Instance<'_>) -> Result<()> {
    #[derive(Deserialize)]
    struct Answer {
        code: u32,
    }
    let answer = client.send(Method::PUT, &instance_target("/beat", service, instance)).await?;
    ensure!(serde_json::from_slice::<Answer>(&answer)?.code == BEAT_ACCEPTED, "{} for a beat", excerpt(&answer));
    Ok(())
}

/// Checks that the server lists exactly what is registered.
pub(crate) async fn list(client: &mut Client, service: &Service) -> Result<()> {
    service.check(listed(client, service).await?)
}

pub(crate) async fn listed(client: &mut Client, service: &Service) -> Result<Digest> {
    let answer = client.get(&(service_target("/list", service) + "&healthyOnly=false")).await?;
    service.digest(&Listing::parse(&answer)?)
}

fn service_target(route: &str, service: &Service) -> String {
    format!("/nacos/v1/ns/instance{route}?namespaceId={NAMESPACE}&serviceName={GROUP}%40%40{}", service.name)
}

fn instance_target(route: &str, service: &Service, instance: &Instance) -> String {
    format!("{}&clusterName=DEFAULT&ip={}&port={}", service_target(route, service), instance.ip, instance.port)
}
