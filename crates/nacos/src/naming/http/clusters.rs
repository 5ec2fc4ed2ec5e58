//! Clusters, their probes, and health that is set by hand.

use std::collections::BTreeSet;

use rollcall_access::Action;
use rollcall_node::naming::resource;
use rollcall_registry::Subject;
use rollcall_registry::services::{ClusterSettings, NameRule, Probe, ServiceKey, Services};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::http::{Call, Outcome};
use crate::json::{Scalar, read_object};
use crate::refusal::{Code, Refusal};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SentChecker<'a> {
    #[serde(borrow, rename = "type")]
    kind: Scalar<'a>,
    path: Scalar<'a>,
    headers: Scalar<'a>,
    expected_response_code: Scalar<'a>,
    user: Scalar<'a>,
    pwd: Scalar<'a>,
    cmd: Scalar<'a>,
}

fn read_probe(text: &str) -> Result<Probe, Refusal> {
    let unreadable =
        |error| Code::PARAMETER_INVALID.because(format_args!("Param 'healthChecker' cannot be read: {error}"));
    let sent: SentChecker<'_> = read_object(text.as_bytes()).map_err(unreadable)?;
    match &*sent.kind.text().to_ascii_uppercase() {
        "NONE" => Ok(Probe::None),
        "TCP" => Ok(Probe::Tcp),
        "HTTP" => {
            let expected_status = sent.expected_response_code.integer().filter(|&status| status > 0).unwrap_or(200);
            Ok(Probe::Http { path: sent.path.text().into(), headers: sent.headers.text().into(), expected_status })
        }
        "MYSQL" => Ok(Probe::Mysql {
            user: sent.user.text().into(),
            password: sent.pwd.text().into(),
            query: sent.cmd.text().into(),
        }),
        _ => Err(Code::PARAMETER_INVALID.because("the health checker's type must be TCP, HTTP, MYSQL or NONE")),
    }
}

/// Headers and the password may be secrets, so they are shown only to those who could set them.
pub(super) fn describe_probe(call: &Call<'_>, service: &ServiceKey, probe: &Probe) -> Value {
    let secret = |text| if call.caller.may(Action::Write, resource(service)) { text } else { "" };
    match probe {
        Probe::None => json!({"type": "NONE"}),
        Probe::Tcp => json!({"type": "TCP"}),
        Probe::Http { path, headers, expected_status } => {
            json!({"type": "HTTP", "path": path, "headers": secret(headers), "expectedResponseCode": expected_status})
        }
        Probe::Mysql { user, password, query } => {
            json!({"type": "MYSQL", "user": user, "pwd": secret(password), "cmd": query})
        }
    }
}

/// Sorted. A cluster shows only while it has instances.
pub(super) fn clusters_in_use(subject: &Subject<Services>) -> impl ExactSizeIterator<Item = &str> {
    subject.records().iter().map(|record| &*record.item.cluster).collect::<BTreeSet<_>>().into_iter()
}

pub(super) async fn update(call: &Call<'_>) -> Outcome {
    let (service, name) = (call.service()?, call.required("clusterName")?);
    NameRule::Cluster.check(name)?;
    let cluster = ClusterSettings {
        check_port: call.required_number("checkPort")?,
        use_instance_port: call.required_flag("useInstancePort4Check")?,
        probe: read_probe(call.required("healthChecker")?)?,
        metadata: call.metadata(Code::SERVICE_METADATA)?,
    };
    call.nacos.naming.set_cluster(&call.caller, &service, name, cluster).await?;
    call.ok()
}

pub(super) async fn set_health(call: &Call<'_>) -> Outcome {
    let (service, instance) = (call.service()?, call.instance_key()?);
    let healthy = call.required_flag(if call.get("healthy").is_none() && call.get("valid").is_some() {
        "valid"
    } else {
        "healthy"
    })?;
    call.nacos.naming.set_health(&call.caller, &service, &instance, healthy).await?;
    call.ok()
}

pub(super) async fn checkers(call: &Call<'_>) -> Outcome {
    call.data(
        &json!({"TCP": {}, "HTTP": {"path": "", "headers": "", "expectedResponseCode": 200}, "MYSQL": {}, "NONE": {}}),
    )
}
