//! Looking instances up.

use std::net::SocketAddr;

use http::header::USER_AGENT;
use rollcall_node::naming::{NamingError, Reader, Wanted};
use rollcall_registry::services::{DEFAULT_CLUSTER, Filter};
use serde_json::json;

use super::params::service_named;
use crate::clipped;
use crate::http::{Api, Call, Outcome, json_pieces, result_object};
use crate::json::Object;
use crate::naming::hosts::{encode_host, instance_id};
use crate::naming::input::check_filter_length;
use crate::naming::udp::{UdpPush, can_be_pushed_to};
use crate::naming::{HOSTS, Spelling, service_info};
use crate::refusal::{Code, Refusal};

/// For an SDK that names a UDP port, this also subscribes.
pub(super) async fn list(call: &Call<'_>) -> Outcome {
    let (service, nacos) = (call.service()?, call.nacos);
    let clusters = call.get(if call.api == Api::V1 { "clusters" } else { "clusterName" }).unwrap_or_default().trim();
    check_filter_length(clusters)?;
    let subscriber = subscriber(call)?;
    let subscribed = match subscriber {
        Some((destination, agent)) if nacos.naming.switches().udp_push => {
            let wanted = Wanted { service: &service, clusters, app: &clipped(call.get("app").unwrap_or_default()) };
            UdpPush::subscribe(nacos, &call.caller, destination, &clipped(agent), wanted)?
        }
        _ => None,
    };
    let filter = Filter { clusters, healthy_only: call.flag("healthyOnly")?.unwrap_or(false) };
    let reader = subscribed.map_or(Reader::Poller, |_| Reader::Subscriber);
    let view = nacos.naming.view(&call.caller, &service, filter, &HOSTS, reader).await?;
    if let Some(subscribed) = subscribed {
        nacos.udp.answered(subscribed, &view, nacos.node().now().tick);
    }
    if subscriber.is_some() {
        nacos.naming.vouch_for(&service, &view)?;
    }
    let object = if call.api == Api::V1 { Object::new() } else { result_object().open("data") };
    json_pieces(service_info(object, &service, Spelling::Grouped, clusters, view))
}

/// Where pushes for this caller go, and its agent.
fn subscriber<'a>(call: &'a Call<'_>) -> Result<Option<(SocketAddr, &'a str)>, Refusal> {
    let (ip_param, port_param) = if call.api == Api::V1 { ("clientIP", "udpPort") } else { ("ip", "port") };
    let Some(port) = call.number::<i64>(port_param)?.and_then(|port| u16::try_from(port).ok()).filter(|&port| port > 0)
    else {
        return Ok(None);
    };
    let agents = [call.request.header(USER_AGENT), call.request.header("client-version")];
    let Some(agent) = agents.into_iter().flatten().find(|agent| can_be_pushed_to(agent)) else { return Ok(None) };
    let named = call.get(ip_param).filter(|_| call.nacos.settings.udp_push_to_client_ip).and_then(|ip| ip.parse().ok());
    let allowed = named.filter(|&ip| call.nacos.node().settings().outbound.check(ip).is_ok());
    Ok(Some((SocketAddr::new(allowed.unwrap_or(call.request.peer.ip()), port), agent)))
}

/// v3's list for consumers: the hosts alone, and by default only those of the default cluster.
pub(super) async fn bare_list(call: &Call<'_>) -> Outcome {
    let (service, clusters) = (call.service()?, call.get("clusterName").unwrap_or(DEFAULT_CLUSTER));
    check_filter_length(clusters)?;
    let filter = Filter { clusters, healthy_only: false };
    let view = call.nacos.naming.view(&call.caller, &service, filter, &HOSTS, Reader::Poller).await?;
    json_pieces(result_object().end_with("data", view.hosts))
}

pub(super) async fn detail(call: &Call<'_>) -> Outcome {
    let (service, key) = (call.service()?, call.instance_key()?);
    let found = call.nacos.naming.inspect(&call.caller, &service, |subject| {
        let host = subject.host(&key).ok_or(NamingError::NoSuchInstance(key))?;
        if call.api == Api::V3 {
            let mut bytes = Vec::new();
            encode_host(&mut bytes, &service, &host);
            return json_pieces(result_object().end_with("data", bytes.into()));
        }
        let instance = &host.instance;
        call.data(&json!({
            if call.api == Api::V1 { "service" } else { "serviceName" }: service.grouped(),
            "ip": instance.address.host,
            "port": instance.address.port,
            "clusterName": instance.cluster,
            "weight": instance.weight.0,
            "healthy": instance.healthy,
            "instanceId": instance_id(&service, &host),
            "metadata": instance.metadata.to_map(),
        }))
    });
    found.map_err(|error| Refusal::from(error).recoded(Code::SERVICE_MISSING, Code::NOT_FOUND))?
}

/// The `key` is `[namespace##]group@@service`.
pub(super) async fn statuses(call: &Call<'_>) -> Outcome {
    let key = call.required("key")?;
    let (namespace, name) = key.split_once("##").unwrap_or(("", key));
    let ips =
        call.nacos.naming.gather(&call.caller, service_named(namespace, call.group(), name)?.full(), |subject| {
            subject.hosts().iter().map(|host| format!("{}_{}", host.instance.address, host.instance.healthy)).collect()
        })?;
    call.data(&json!({"ips": ips}))
}
