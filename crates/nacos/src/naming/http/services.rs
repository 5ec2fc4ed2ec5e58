//! Services and their settings.

use std::collections::BTreeMap;

use rollcall_node::naming::Page;
use rollcall_registry::Subject;
use rollcall_registry::services::{Kind, Selector, ServiceKey, Services, Settings};
use serde_json::{Map, Value, json};

use super::clusters::{clusters_in_use, describe_probe};
use crate::http::{Api, Call, Outcome, rest_result, result};
use crate::json::read_object;
use crate::refusal::{Code, Refusal};

const MAX_EXPRESSION_BYTES: usize = 4096;

fn given_settings(call: &Call<'_>) -> Result<Settings, Refusal> {
    let protect_threshold = call.number::<f32>("protectThreshold")?.unwrap_or(0.0);
    if !protect_threshold.is_finite() {
        return Err(Code::PARAMETER_INVALID.because("Param 'protectThreshold' must be a number, from 0 to 1."));
    }
    let kind = if call.api == Api::V1 { Kind::Persistent } else { call.kind(Kind::Persistent)? };
    let (metadata, selector) =
        (call.metadata(Code::SERVICE_METADATA)?, call.get("selector").map_or(Ok(Selector::None), read_selector)?);
    Ok(Settings { protect_threshold, metadata, selector, ..Settings::new(kind) })
}

/// Java's `NamingMaintainService` sends back what it has read, so unknown members of any shape are passed over.
pub(crate) fn read_selector(text: &str) -> Result<Selector, Refusal> {
    let members: Map<String, Value> = read_object(text.as_bytes())
        .map_err(|error| Code::SELECTOR.because(format_args!("the selector cannot be read: {error}")))?;
    let member = |name| members.get(name).and_then(Value::as_str).unwrap_or_default();
    match (member("type"), member("expression")) {
        ("none", _) => Ok(Selector::None),
        ("label", expression) if is_label_expression(expression) => {
            Ok(Selector::Label { expression: expression.into() })
        }
        ("label", _) => {
            Err(Code::SELECTOR.because("a label expression is CONSUMER.label.x = PROVIDER.label.x, joined by &"))
        }
        _ => Err(Code::SELECTOR.because("the selector's type must be none or label")),
    }
}

fn is_label_expression(expression: &str) -> bool {
    let compares_one_label = |term: &str| {
        let (consumer, provider) = term.split_once('=')?;
        Some(consumer.trim().strip_prefix("CONSUMER.label.")? == provider.trim().strip_prefix("PROVIDER.label.")?)
    };
    expression.len() <= MAX_EXPRESSION_BYTES
        && (expression.trim().is_empty() || expression.split('&').all(|term| compares_one_label(term) == Some(true)))
}

/// The members that every description of a service has.
pub(super) fn describe(service: &ServiceKey, subject: &Subject<Services>) -> Value {
    let defaults = Settings::new(Kind::Ephemeral);
    let settings = subject.state.settings().map_or(&defaults, |settings| settings);
    let selector = match &settings.selector {
        Selector::None => json!({"type": "none", "contextType": "NONE"}),
        Selector::Label { expression } => json!({"type": "label", "contextType": "CMDB", "expression": expression}),
    };
    // By way of its text, so that 0.1 does not come back as 0.10000000149.
    let threshold: f64 = settings.protect_threshold.to_string().parse().unwrap_or_default();
    json!({"groupName": service.group(), "protectThreshold": threshold, "metadata": settings.metadata.to_map(), "selector": selector})
}

/// The form of v2 and v3.
pub(super) fn describe_in_full(call: &Call<'_>, service: &ServiceKey, subject: &Subject<Services>) -> Value {
    let cluster = |name: &str| {
        let cluster = subject.state.cluster(name);
        json!({
            "clusterName": name,
            "healthChecker": describe_probe(call, service, &cluster.probe),
            "healthyCheckPort": cluster.check_port,
            "useInstancePortForCheck": cluster.use_instance_port,
            "metadata": cluster.metadata.to_map(),
        })
    };
    let mut description = describe(service, subject);
    description[if call.api == Api::V2 { "namespace" } else { "namespaceId" }] = service.namespace().into();
    description["serviceName"] = service.name().into();
    description["ephemeral"] = (subject.state.kind() == Some(Kind::Ephemeral)).into();
    description["clusterMap"] = clusters_in_use(subject).map(|name| (name, cluster(name))).collect();
    description
}

pub(super) async fn create(call: &Call<'_>) -> Outcome {
    call.nacos.naming.create_service(&call.caller, &call.service()?, given_settings(call)?).await?;
    call.ok()
}

pub(super) async fn update(call: &Call<'_>) -> Outcome {
    if call.api == Api::V1 {
        call.required("protectThreshold")?;
    }
    call.nacos.naming.update_service(&call.caller, &call.service()?, given_settings(call)?).await?;
    call.ok()
}

pub(super) async fn delete(call: &Call<'_>) -> Outcome {
    call.nacos.naming.delete_service(&call.caller, &call.service()?).await?;
    call.ok()
}

pub(super) async fn detail(call: &Call<'_>) -> Outcome {
    let service = call.service()?;
    call.data(&call.nacos.naming.inspect(&call.caller, &service, |subject| {
        if call.api != Api::V1 {
            return describe_in_full(call, &service, subject);
        }
        let cluster = |name| {
            let cluster = subject.state.cluster(name);
            json!({"name": name, "healthChecker": describe_probe(call, &service, &cluster.probe), "metadata": cluster.metadata.to_map()})
        };
        let mut description = describe(&service, subject);
        description["namespaceId"] = service.namespace().into();
        description["name"] = service.name().into();
        description["clusters"] = clusters_in_use(subject).map(cluster).collect();
        description
    })?)
}

pub(super) async fn list(call: &Call<'_>) -> Outcome {
    let (member, page) =
        if call.api == Api::V1 { ("doms", call.page(None)?) } else { ("services", call.page(Some(20))?) };
    let (services, count) = call.nacos.naming.services(&call.caller, call.namespace(), Some(call.group()), page)?;
    call.data(&json!({"count": count, member: services.iter().map(ServiceKey::name).collect::<Vec<_>>()}))
}

pub(super) async fn search(call: &Call<'_>) -> Outcome {
    let services = match call.get("namespaceId") {
        Some(namespace) => call.nacos.naming.services(&call.caller, namespace, None, Page::ALL)?.0,
        None => call.nacos.naming.services_of_all_namespaces(&call.caller),
    };
    let (mut found, part) = (BTreeMap::<_, Vec<_>>::new(), call.get("expr").unwrap_or_default());
    for service in services.iter().filter(|service| service.grouped().contains(part)) {
        found.entry(service.namespace()).or_default().push(service.grouped());
    }
    let count: usize = found.values().map(Vec::len).sum();
    // A stray rename gave the member its second name after Nacos 2.2.
    call.data(&json!({"services": found, "META-INF/services": found, "count": count}))
}

pub(super) async fn selector_types(call: &Call<'_>) -> Outcome {
    const TYPES: [&str; 2] = ["label", "none"];
    if call.api == Api::V1 { rest_result(&TYPES) } else { result(&TYPES) }
}
