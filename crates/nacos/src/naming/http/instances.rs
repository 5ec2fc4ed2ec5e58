//! Registering, beating and overriding.

use http::Method;
use rollcall_registry::services::{
    Beat, Instance, InstanceKey, Kind, LeaseTimings, Metadata, Override, ServiceKey, Weight,
};
use serde_json::json;

use crate::http::{Api, Call, Outcome, json_pieces, plain};
use crate::json::{Object, read_object};
use crate::naming::input::{SentInstance, check_single};
use crate::refusal::{Code, Refusal};

const BEAT_COUNTED: u32 = 10200;
/// With status 200. It makes a 1.x client register again.
const BEAT_FOR_UNKNOWN_INSTANCE: u32 = 20404;

pub(super) async fn register(call: &Call<'_>) -> Outcome {
    let (service, key) = (call.service()?, call.instance_key()?);
    let instance = Instance {
        weight: call.weight()?.unwrap_or(Weight(1.0)),
        healthy: call.flag("healthy")?.unwrap_or(true),
        enabled: call.enabled()?.unwrap_or(true),
        ..Instance::new(key, call.metadata(Code::INSTANCE_METADATA)?)
    };
    check_single(&instance)?;
    call.nacos.naming.register_address(&call.caller, &service, instance, call.kind(Kind::Ephemeral)?).await?;
    call.ok()
}

pub(super) async fn register_or_beat(call: &Call<'_>) -> Outcome {
    if call.flag("heartBeat")? != Some(true) {
        return register(call).await;
    }
    match call.nacos.naming.beat(&call.caller, &call.service()?, &call.instance_key()?.address).await? {
        Beat::Renewed { .. } => call.ok(),
        Beat::Unknown => Err(Code::INSTANCE_NOT_FOUND.because("the instance is not registered")),
    }
}

pub(super) async fn deregister(call: &Call<'_>) -> Outcome {
    let (service, key) = (call.service()?, call.instance_key()?);
    call.nacos.naming.deregister_address(&call.caller, &service, &key.address, call.kind(Kind::Ephemeral)?).await?;
    call.ok()
}

/// A beat is matched by service, ip and port, because Python 1.x leaves the cluster out of it.
pub(super) async fn beat(call: &Call<'_>) -> Outcome {
    let (service, naming) = (call.service()?, &call.nacos.naming);
    let beat = match call.get("beat") {
        None => naming.beat(&call.caller, &service, &call.instance_key()?.address).await?,
        Some(body) => Box::pin(full_beat(call, &service, body)).await?,
    };
    let switches = naming.switches();
    let (code, interval) = match beat {
        Beat::Renewed { interval } if interval != LeaseTimings::DEFAULT.interval => {
            (BEAT_COUNTED, interval.as_millis() as u32)
        }
        Beat::Renewed { .. } => (BEAT_COUNTED, switches.beat_interval_ms),
        Beat::Unknown => (BEAT_FOR_UNKNOWN_INSTANCE, switches.beat_interval_ms),
    };
    json_pieces(
        Object::new()
            .member("clientBeatInterval", &interval)
            .member("code", &code)
            .member("lightBeatEnabled", &switches.light_beats)
            .end(),
    )
}

/// Registers the instance if it is unknown. Node relies on that.
async fn full_beat(call: &Call<'_>, service: &ServiceKey, body: &str) -> Result<Beat, Refusal> {
    let unreadable = |error| Code::PARAMETER_INVALID.because(format_args!("Param 'beat' cannot be read: {error}"));
    let mut sent: SentInstance<'_> = read_object(body.as_bytes()).map_err(unreadable)?;
    let (ip, cluster) = (sent.ip.text(), sent.cluster.text());
    let key = InstanceKey::new(
        if ip.is_empty() { call.required("ip")? } else { &ip },
        if sent.port.is_given() { sent.port()? } else { call.required_number("port")? },
        if cluster.is_empty() { call.cluster() } else { &cluster },
    )?;
    let (naming, address) = (&call.nacos.naming, key.address.clone());
    if let renewed @ Beat::Renewed { .. } = naming.beat(&call.caller, service, &address).await? {
        return Ok(renewed);
    }
    let instance = Instance { weight: sent.weight(0.0)?, ..Instance::new(key, Metadata::new(&mut sent.metadata.0)?) };
    check_single(&instance)?;
    naming.register_address(&call.caller, service, instance, Kind::Ephemeral).await?;
    Ok(naming.beat(&call.caller, service, &address).await?)
}

fn given_fields(call: &Call<'_>) -> Result<Override, Refusal> {
    Ok(Override { weight: call.weight()?, enabled: call.enabled()?, metadata: call.metadata(Code::INSTANCE_METADATA)? })
}

pub(super) async fn update(call: &Call<'_>) -> Outcome {
    let (service, key, fields) = (call.service()?, call.instance_key()?, given_fields(call)?);
    let replaced = call.nacos.naming.replace_override(&call.caller, &service, key, fields).await;
    replaced.map_err(|error| Refusal::from(error).recoded(Code::SERVICE_MISSING, Code::INSTANCE))?;
    call.ok()
}

pub(super) async fn patch(call: &Call<'_>) -> Outcome {
    let (service, key, fields) = (call.service()?, call.instance_key()?, given_fields(call)?);
    let has_metadata = call.get("metadata").is_some();
    let patch = |before: Override| Override {
        weight: fields.weight.or(before.weight),
        enabled: fields.enabled.or(before.enabled),
        metadata: if has_metadata { fields.metadata.clone() } else { before.metadata },
    };
    call.nacos.naming.patch_override(&call.caller, &service, key, patch).await?;
    if call.api == Api::V3 { call.ok() } else { plain("ok") }
}

/// PUT adds the keys to each instance's override, and DELETE takes them out of it.
pub(super) async fn batch_metadata(call: &Call<'_>) -> Outcome {
    let service = call.service()?;
    call.required("metadata")?;
    let given = call.metadata(Code::INSTANCE_METADATA)?;
    // Nacos takes a list that it cannot read for "all instances", so that a typing error changes every one.
    let unreadable = |error| Code::PARAMETER_INVALID.because(format_args!("Param 'instances' cannot be read: {error}"));
    let sent: Option<Vec<SentInstance<'_>>> =
        serde_json::from_str(call.get("instances").unwrap_or("null")).map_err(unreadable)?;
    let chosen = sent.iter().flatten().map(SentInstance::key).collect::<Result<_, _>>()?;
    let removing = call.request.head.method == Method::DELETE;
    let edit = |before: &Metadata| if removing { before.without(&given) } else { before.under(&given) };
    let (updated, kind) = call.nacos.naming.edit_override_metadata(&call.caller, &service, chosen, edit).await?;
    let kind = if kind == Kind::Ephemeral { "ephemeral" } else { "persist" };
    let updated: Vec<_> = updated.iter().map(|key| format!("{}:unknown:{}:{kind}", key.address, key.cluster)).collect();
    call.data(&json!({"updated": updated}))
}
