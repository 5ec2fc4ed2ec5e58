use std::borrow::Cow;

use rollcall_registry::services::{Dialect, Host, Instance, Kind, Metadata, Selector, ServiceKey};

use super::grpc::NamingRequest;
use super::http::{params, services};
use super::input::check_single;
use crate::json::read_object;
use crate::refusal::Code;

/// What a request to register one instance or a batch asks for.
pub fn registration(body: &[u8]) -> Option<(ServiceKey, Vec<Instance>)> {
    let request: NamingRequest<'_> = read_object(body).ok()?;
    let service = request.service().ok()?;
    let instances = match request.instance {
        Some(sent) => vec![sent.into_instance().ok().filter(|instance| check_single(instance).is_ok())?],
        None => request.instances?.items()?.into_iter().map(|sent| sent.into_instance().ok()).collect::<Option<_>>()?,
    };
    Some((service, instances))
}

pub fn dialect() -> &'static Dialect {
    &super::HOSTS
}

/// The list that subscribers would get.
pub fn hosts(service: &ServiceKey, instances: &[Instance]) -> Vec<u8> {
    let host = |instance| Host { instance: Cow::Borrowed(instance), kind: Kind::Ephemeral };
    (dialect().0)(service, &instances.iter().map(host).collect::<Vec<_>>())
}

pub fn service_named(namespace: &str, group: &str, name: &str) -> Option<ServiceKey> {
    params::service_named(namespace, group, name).ok()
}

pub fn metadata(text: &str) -> Option<Metadata> {
    params::read_metadata(text, Code::INSTANCE_METADATA).ok()
}

pub fn selector(text: &str) -> Option<Selector> {
    services::read_selector(text).ok()
}
