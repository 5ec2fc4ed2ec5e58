//! Listings for consoles and scripts. Unlike a consumer's list they show disabled instances, and true health.

use std::collections::BTreeMap;

use regex::{Regex, RegexBuilder};
use rollcall_node::naming::Page;
use rollcall_registry::Subject;
use rollcall_registry::services::{DEFAULT_CLUSTER, Host, ServiceKey, Services};
use serde_json::{Value, json};

use super::clusters::{clusters_in_use, describe_probe};
use super::services::{describe, describe_in_full};
use crate::http::{Api, Call, Outcome, json_pieces, page_of, result_object};
use crate::json::Object;
use crate::naming::hosts::encode_hosts;
use crate::refusal::{Code, Refusal};

const MAX_PATTERN_BYTES: usize = 1024;
const MAX_COMPILED_PATTERN_BYTES: usize = 256 * 1024;

/// As in Nacos, a regular expression that may match any part. A leading `*` is taken as people mean it.
fn pattern(call: &Call<'_>, name: &str) -> Result<Option<Regex>, Refusal> {
    let compile = |text: &str| {
        let refuse =
            |cause: &str| Code::PARAMETER_INVALID.because(format_args!("Param '{name}' is no usable pattern: {cause}"));
        if text.len() > MAX_PATTERN_BYTES {
            return Err(refuse(&format!("it is longer than {MAX_PATTERN_BYTES} bytes")));
        }
        let pattern =
            RegexBuilder::new(text.trim().trim_start_matches('*')).size_limit(MAX_COMPILED_PATTERN_BYTES).build();
        pattern.map_err(|error| refuse(&error.to_string()))
    };
    call.get(name).map(compile).transpose()
}

pub(super) async fn services(call: &Call<'_>) -> Outcome {
    let (naming, page) = (&call.nacos.naming, call.page(None)?);
    let (names, groups) = (pattern(call, "serviceNameParam")?, pattern(call, "groupNameParam")?);
    let hide_empty = call.flag(if call.api == Api::V1 { "hasIpCount" } else { "ignoreEmptyService" })?.unwrap_or(false);
    let with_instances = call.flag("withInstances")?.unwrap_or(false);
    let fits = |pattern: &Option<Regex>, text: &str| pattern.as_ref().is_none_or(|pattern| pattern.is_match(text));
    let (all, _) = naming.services(&call.caller, call.namespace(), None, Page::ALL)?;
    let (found, count) = page.of(all.iter().filter(|service| {
        let is_empty = || naming.inspect(&call.caller, service, |subject| subject.records().is_empty()).unwrap_or(true);
        fits(&names, service.name()) && fits(&groups, service.group()) && !(hide_empty && is_empty())
    }));
    let describe = if with_instances { with_its_instances } else { summary };
    let described = found
        .into_iter()
        .filter_map(|service| naming.inspect(&call.caller, service, |subject| describe(call, service, subject)).ok());
    let described: Vec<_> = described.collect();
    call.data(&match call.api {
        Api::V1 if with_instances => described.into(),
        Api::V1 => json!({"count": count, "serviceList": described}),
        Api::V2 | Api::V3 => page_of(page, (described, count)),
    })
}

fn summary(_: &Call<'_>, service: &ServiceKey, subject: &Subject<Services>) -> Value {
    let hosts = subject.hosts();
    let healthy = hosts.iter().filter(|host| host.instance.healthy).count();
    let threshold = subject.state.settings().map_or(0.0, |settings| settings.protect_threshold);
    json!({
        "name": service.name(),
        "groupName": service.group(),
        "clusterCount": clusters_in_use(subject).len(),
        "ipCount": hosts.len(),
        "healthyInstanceCount": healthy,
        "triggerFlag": (healthy as f32 / hosts.len() as f32 <= threshold).to_string(),
    })
}

fn with_its_instances(call: &Call<'_>, service: &ServiceKey, subject: &Subject<Services>) -> Value {
    let brief = |Host { instance, .. }: &Host<'_>| {
        json!({
            "ip": instance.address.host,
            "port": instance.address.port,
            "weight": instance.weight.0,
            "valid": instance.healthy,
            "enabled": instance.enabled,
            "metadata": instance.metadata.to_map(),
        })
    };
    let mut clusters = BTreeMap::<_, Vec<_>>::new();
    for host in subject.hosts() {
        clusters.entry(host.instance.cluster.clone()).or_default().push(host);
    }
    let mut description = describe_in_full(call, service, subject);
    for (name, hosts) in clusters {
        description["clusterMap"][&*name]["hosts"] = match call.api {
            Api::V1 => hosts.iter().map(brief).collect(),
            Api::V2 | Api::V3 => serde_json::from_slice(&encode_hosts(service, &hosts)).unwrap_or_default(),
        };
    }
    description
}

fn not_found(error: impl Into<Refusal>) -> Refusal {
    error.into().recoded(Code::SERVICE_MISSING, Code::SERVICE_MISSING.with_status(Code::NOT_FOUND.status))
}

pub(super) async fn service(call: &Call<'_>) -> Outcome {
    let service = call.service()?;
    let described = call.nacos.naming.inspect(&call.caller, &service, |subject| {
        let cluster = |name| {
            let cluster = subject.state.cluster(name);
            json!({
                "serviceName": service.grouped(),
                "name": name,
                "healthChecker": describe_probe(call, &service, &cluster.probe),
                "defaultPort": 80,
                "defaultCheckPort": cluster.check_port,
                "useIPPort4Check": cluster.use_instance_port,
                "useIpPort4Check": cluster.use_instance_port,
                "metadata": cluster.metadata.to_map(),
            })
        };
        let mut description = describe(&service, subject);
        description["name"] = service.name().into();
        json!({"service": description, "clusters": clusters_in_use(subject).map(cluster).collect::<Value>()})
    });
    call.data(&described.map_err(not_found)?)
}

/// v1 pages through one cluster, v2 through the whole service, and v3 gives one cluster unpaged.
pub(super) async fn instances(call: &Call<'_>) -> Outcome {
    let service = call.service()?;
    let (cluster, page) = match call.api {
        Api::V1 => (Some(call.required("clusterName")?), call.page(None)?),
        Api::V2 => (None, call.page(None)?),
        Api::V3 => (Some(call.get("clusterName").unwrap_or(DEFAULT_CLUSTER)), Page::ALL),
    };
    let (healthy_only, enabled_only) =
        (call.flag("healthyOnly")? == Some(true), call.flag("enabledOnly")? == Some(true));
    let listed = call.nacos.naming.inspect(&call.caller, &service, |subject| {
        let mut hosts = subject.hosts();
        hosts.retain(|host| cluster.is_none_or(|cluster| host.instance.cluster == cluster));
        if hosts.is_empty() && cluster.is_some() {
            return Err(Code::NOT_FOUND.because(format_args!("service {service} has no instances in that cluster")));
        }
        hosts
            .retain(|Host { instance, .. }| (instance.healthy || !healthy_only) && (instance.enabled || !enabled_only));
        let (hosts, count) = page.of(hosts);
        Ok((encode_hosts(&service, &hosts), count))
    });
    let (hosts, count) = match listed.map_err(not_found) {
        Err(refusal) if call.api == Api::V2 && refusal.code.number == Code::SERVICE_MISSING.number => {
            (b"[]".to_vec(), 0)
        }
        listed => listed??,
    };
    json_pieces(match call.api {
        Api::V1 => Object::new().member("count", &count).end_with("list", hosts.into()),
        Api::V2 => result_object().open("data").member("count", &count).end_with("instances", hosts.into()),
        Api::V3 => result_object().end_with("data", hosts.into()),
    })
}
