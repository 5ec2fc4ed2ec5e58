//! Nacos's `Instance` and `ServiceInfo`. Every protocol writes them here.

use std::fmt::Write;

use rollcall_registry::services::{Dialect, Host, Kind, LeaseTimings, ServiceKey, View};

use crate::json::{Object, Pieces, write};

pub(crate) static HOSTS: Dialect = Dialect(encode_hosts);

/// How a `ServiceInfo` names its service. Clients key their caches by it.
#[derive(Clone, Copy)]
pub(crate) enum Spelling {
    /// Over gRPC.
    Bare,
    /// `group@@name`, over HTTP and UDP.
    Grouped,
}

/// Ends `object` with the members of a `ServiceInfo`. `clusters` must be the very text that the client sent.
pub(crate) fn service_info(
    object: Object,
    service: &ServiceKey,
    spelling: Spelling,
    clusters: &str,
    view: View,
) -> Pieces {
    let name = match spelling {
        Spelling::Bare => service.name(),
        Spelling::Grouped => service.grouped(),
    };
    object
        .member("name", name)
        .member("groupName", service.group())
        .member("clusters", clusters)
        .raw(r#""cacheMillis":10000,"checksum":"","allIPs":false,"allIps":false,"valid":true"#)
        .member("lastRefTime", &view.stamp)
        .member("reachProtectionThreshold", &view.protected)
        .end_with("hosts", view.hosts)
}

pub(super) fn encode_hosts(service: &ServiceKey, hosts: &[Host<'_>]) -> Vec<u8> {
    let each = 330 + 2 * service.grouped().len();
    let mut bytes =
        Vec::with_capacity(2 + hosts.iter().map(|host| each + host.instance.metadata.as_json().len()).sum::<usize>());
    bytes.push(b'[');
    for (place, host) in hosts.iter().enumerate() {
        if place > 0 {
            bytes.push(b',');
        }
        encode_host(&mut bytes, service, host);
    }
    bytes.push(b']');
    bytes
}

pub(super) fn encode_host(bytes: &mut Vec<u8>, service: &ServiceKey, host: &Host<'_>) {
    fn member(bytes: &mut Vec<u8>, opening: &str, value: &(impl serde::Serialize + ?Sized)) {
        bytes.extend_from_slice(opening.as_bytes());
        write(bytes, value);
    }
    let instance = &*host.instance;
    let timings = LeaseTimings::of(&instance.metadata);
    member(bytes, r#"{"instanceId":"#, &instance_id(service, host));
    member(bytes, r#","ip":"#, &instance.address.host);
    member(bytes, r#","port":"#, &instance.address.port);
    member(bytes, r#","weight":"#, &instance.weight.0);
    member(bytes, r#","healthy":"#, &instance.healthy);
    member(bytes, r#","enabled":"#, &instance.enabled);
    member(bytes, r#","ephemeral":"#, &(host.kind == Kind::Ephemeral));
    member(bytes, r#","clusterName":"#, &instance.cluster);
    member(bytes, r#","serviceName":"#, service.grouped());
    bytes.extend_from_slice(br#","metadata":"#);
    bytes.extend_from_slice(instance.metadata.as_json().as_bytes());
    member(bytes, r#","instanceHeartBeatInterval":"#, &(timings.interval.as_millis() as u64));
    member(bytes, r#","instanceHeartBeatTimeOut":"#, &(timings.unhealthy_after.as_millis() as u64));
    member(bytes, r#","ipDeleteTimeout":"#, &(timings.removed_after.as_millis() as u64));
    if let Some(generator) = if instance.metadata.is_empty() { Some("simple".into()) } else { id_generator(host) } {
        member(bytes, r#","instanceIdGenerator":"#, &generator);
    }
    bytes.push(b'}');
}

/// The same for the same instance at all times, since SDKs take a new id for a change.
pub(super) fn instance_id(service: &ServiceKey, host: &Host<'_>) -> String {
    let instance = &*host.instance;
    if let Some(own) = &instance.id {
        return own.to_string();
    }
    let mut id = String::with_capacity(64 + service.grouped().len());
    let (ip, port) = (&instance.address.host, instance.address.port);
    // Writing to a string cannot fail.
    let _ = match id_generator(host).as_deref() {
        Some("snowflake") => write!(id, "{}", u64::from(crc32fast::hash(ip.as_bytes())) << 16 | u64::from(port)),
        _ => write!(id, "{ip}#{port}"),
    };
    id.extend(["#", &instance.cluster, "#", service.grouped()]);
    id
}

fn id_generator(host: &Host<'_>) -> Option<String> {
    host.instance.metadata.get("preserved.instance.id.generator")
}
