//! Who publishes and who subscribes. v2 and v3 differ only in the names of some members.

use std::sync::Arc;

use rollcall_registry::delivery::{Interest, Subscription};
use rollcall_registry::services::{Instance, ServiceKey, Services};
use rollcall_registry::{Address, Client, ClientKind, Name, Subject};
use serde_json::{Value, json};

use crate::http::{Api, Call, Outcome, page_of};
use crate::refusal::{Code, Refusal};

impl Call<'_> {
    fn spelt(&self, v2: &'static str, v3: &'static str) -> &'static str {
        if self.api == Api::V3 { v3 } else { v2 }
    }

    fn client(&self) -> Result<Arc<Client>, Refusal> {
        let client = self.nacos.naming.client(&self.caller, self.required("clientId")?)?;
        client.ok_or_else(|| Code::NOT_FOUND.because("no client has that id"))
    }

    /// Whether the address is the one asked about, as far as `ip` and `port` are given.
    fn address_filter(&self) -> Result<impl Fn(&str, u16) -> bool, Refusal> {
        let (ip, port) = (self.get("ip"), self.number::<u16>("port")?);
        Ok(move |host: &str, found: u16| ip.is_none_or(|ip| ip == host) && port.is_none_or(|port| port == found))
    }
}

/// A subscriber's host, and its UDP port if it has one.
fn endpoint(interest: &Interest) -> (&str, u16) {
    let Address { host, port } = &interest.subscriber.address;
    (host, if interest.subscriber.kind == ClientKind::Connection { 0 } else { *port })
}

fn endpoint_text(interest: &Interest) -> String {
    match endpoint(interest) {
        (host, 0) => host.to_owned(),
        (host, port) => format!("{host}:{port}"),
    }
}

fn describe_publication(call: &Call<'_>, instance: &Instance) -> Value {
    json!({"ip": instance.address.host, "port": instance.address.port, call.spelt("cluster", "clusterName"): instance.cluster})
}

fn describe_subscription(call: &Call<'_>, interest: &Interest) -> Value {
    json!({
        call.spelt("app", "appName"): interest.app,
        "agent": interest.subscriber.agent,
        call.spelt("addr", "address"): endpoint_text(interest),
    })
}

pub(super) async fn list(call: &Call<'_>) -> Outcome {
    call.data(&call.nacos.naming.clients(&call.caller)?.iter().map(|client| &client.profile().id).collect::<Vec<_>>())
}

pub(super) async fn detail(call: &Call<'_>) -> Outcome {
    let client = call.client()?;
    let profile = client.profile();
    let mut description = json!({
        "clientId": profile.id,
        "ephemeral": profile.kind != ClientKind::Durable,
        "lastUpdatedTime": call.nacos.naming.last_heard_epoch_ms(&client),
        "clientType": if profile.kind == ClientKind::Connection { "connection" } else { "ipPort" },
        "clientIp": profile.address.host,
        "clientPort": profile.address.port,
    });
    if profile.kind == ClientKind::Connection {
        description["connectType"] = "GRPC".into();
        description["appName"] = profile.app.as_str().into();
        description["version"] = profile.agent.as_str().into();
    }
    call.data(&description)
}

/// One entry for each thing that `describe` finds in each of the services.
fn by_service(
    call: &Call<'_>,
    names: Vec<Name>,
    member: &str,
    describe: impl Fn(&Subject<Services>) -> Vec<Value>,
) -> Outcome {
    let mut entries = Vec::new();
    for name in names {
        let service = ServiceKey::of(&name);
        entries.extend(call.nacos.naming.gather(&call.caller, &name, &describe)?.into_iter().map(|described| {
            json!({
                call.spelt("namespace", "namespaceId"): service.namespace(),
                call.spelt("group", "groupName"): service.group(),
                "serviceName": service.name(),
                member: described,
            })
        }));
    }
    call.data(&entries)
}

pub(super) async fn published(call: &Call<'_>) -> Outcome {
    let client = call.client()?;
    by_service(call, client.published(), call.spelt("registeredInstance", "publisherInfo"), |subject| {
        let own = subject.records().iter().filter(|record| record.is_owned_by(client.profile()));
        own.map(|record| describe_publication(call, &record.item)).collect()
    })
}

pub(super) async fn subscribed(call: &Call<'_>) -> Outcome {
    let client = call.client()?;
    by_service(call, client.subscribed(), "subscriberInfo", |subject| {
        let interests = subject.subscriptions().map(|subscription| subscription.interest());
        let own = interests.filter(|interest| Arc::ptr_eq(&interest.subscriber, client.profile()));
        own.map(|interest| describe_subscription(call, interest)).collect()
    })
}

pub(super) async fn publishers(call: &Call<'_>) -> Outcome {
    let wanted = call.address_filter()?;
    call.data(&call.nacos.naming.gather(&call.caller, call.service()?.full(), |subject| {
        let records =
            subject.records().iter().filter(|record| wanted(&record.item.address.host, record.item.address.port));
        let described = records.map(|record| {
            let mut description = describe_publication(call, &record.item);
            description["clientId"] = (*record.owner.id).into();
            description
        });
        described.collect()
    })?)
}

pub(super) async fn subscribers(call: &Call<'_>) -> Outcome {
    let wanted = call.address_filter()?;
    let mut subscriptions = call
        .nacos
        .naming
        .gather(&call.caller, call.service()?.full(), |subject| subject.subscriptions().cloned().collect())?;
    subscriptions.sort_unstable_by_key(|subscription| subscription.id());
    let described = subscriptions.iter().filter_map(|subscription| {
        let interest = subscription.interest();
        let (ip, port) = endpoint(interest);
        let mut description =
            if call.api == Api::V3 { describe_subscription(call, interest) } else { json!({"ip": ip, "port": port}) };
        description["clientId"] = (*interest.subscriber.id).into();
        wanted(ip, port).then_some(description)
    });
    call.data(&described.collect::<Value>())
}

/// Finds the subscribers of every service whose group and name contain those given.
pub(super) async fn search_subscribers(call: &Call<'_>) -> Outcome {
    let page = call.page(Some(1000))?;
    let (subscriptions, count) = page.of(call.nacos.naming.subscriptions_like(&call.caller, &call.service()?));
    let describe = |subscription: &Arc<Subscription>| {
        let interest = subscription.interest();
        let (service, (ip, port)) = (ServiceKey::of(&interest.subject), endpoint(interest));
        let mut description =
            json!({"namespaceId": service.namespace(), "ip": ip, "port": port, "agent": interest.subscriber.agent});
        description[call.spelt("app", "appName")] = interest.app.as_str().into();
        if call.api == Api::V3 {
            description["groupName"] = service.group().into();
            description["serviceName"] = service.name().into();
        } else {
            description["serviceName"] = service.grouped().into();
            description["addrStr"] = endpoint_text(interest).into();
            description["cluster"] = interest.filter.as_str().into();
        }
        description
    };
    let described: Vec<_> = subscriptions.iter().map(describe).collect();
    call.data(&if call.api == Api::V3 {
        page_of(page, (described, count))
    } else {
        json!({"subscribers": described, "count": count})
    })
}
