//! Naming's own status, switches and log level.

use std::ops::RangeInclusive;

use rollcall_access::{Action, Entry, Resource};
use rollcall_node::naming::ClientCounts;
use rollcall_registry::journal::SubjectKind;
use rollcall_registry::services::LeaseTimings;
use serde_json::json;

use crate::http::{Call, Outcome};
use crate::machine::Usage;
use crate::refusal::{Code, Refusal};

/// SDKs call this to see whether the server is up, so the status alone needs no credentials.
pub(super) async fn metrics(call: &Call<'_>) -> Outcome {
    if call.flag("onlyStatus")?.unwrap_or(true) {
        return call.data(&json!({"status": "UP"}));
    }
    let caller = call.nacos.admit(Entry::Guarded, call.request, &call.params).await?;
    let census = call.nacos.naming.census(&caller)?;
    let ClientCounts { connections, leases, durable } = call.nacos.naming.client_counts();
    let (clients, Usage { cpu, load, memory }) = (connections + leases + durable, call.nacos.machine.usage());
    call.data(&json!({
        "status": "UP",
        "serviceCount": census.services,
        "instanceCount": census.instances,
        "responsibleInstanceCount": census.instances,
        "subscribeCount": census.subscriptions,
        "clientCount": clients,
        "responsibleClientCount": clients,
        "connectionBasedClientCount": connections,
        "ephemeralIpPortClientCount": leases,
        "persistentIpPortClientCount": durable,
        "cpu": cpu,
        "load": load,
        "mem": memory,
    }))
}

pub(super) async fn health(call: &Call<'_>) -> Outcome {
    call.data(&json!({"msg": "Rollcall is serving Nacos naming"}))
}

pub(super) async fn responsible_server(call: &Call<'_>) -> Outcome {
    call.instance_key()?;
    call.data(&json!({"responsibleServer": call.nacos.location.to_string()}))
}

pub(super) async fn switches(call: &Call<'_>) -> Outcome {
    let switches = call.nacos.naming.switches();
    call.data(&json!({
        "healthCheckEnabled": switches.probes,
        "checkTimes": switches.results_to_flip,
        "pushEnabled": switches.udp_push,
        "lightBeatEnabled": switches.light_beats,
        "clientBeatInterval": switches.beat_interval_ms,
        "defaultPushCacheMillis": 10_000,
        "defaultInstanceEphemeral": true,
    }))
}

pub(super) async fn set_switch(call: &Call<'_>) -> Outcome {
    let within = |range: RangeInclusive<u32>| {
        let value = Some(call.required_number("value")?).filter(|value| range.contains(value));
        value.ok_or_else(|| {
            Code::PARAMETER_INVALID.because(format_args!("the value must be from {} to {}", range.start(), range.end()))
        })
    };
    let longest_beat_interval = LeaseTimings::DEFAULT.unhealthy_after.as_millis() as u32;
    let mut wanted = call.nacos.naming.switches();
    match call.required("entry")? {
        "healthCheckEnabled" | "check" => wanted.probes = call.required_flag("value")?,
        "checkTimes" => wanted.results_to_flip = within(1..=100)?,
        "pushEnabled" => wanted.udp_push = call.required_flag("value")?,
        "lightBeatEnabled" => wanted.light_beats = call.required_flag("value")?,
        "clientBeatInterval" => wanted.beat_interval_ms = within(100..=longest_beat_interval)?,
        _ => return Err(unknown_switch()),
    }
    call.nacos.naming.set_switches(&call.caller, wanted).await?;
    call.ok()
}

fn unknown_switch() -> Refusal {
    let known = "healthCheckEnabled, checkTimes, pushEnabled, lightBeatEnabled and clientBeatInterval";
    Code::PARAMETER_INVALID.because(format_args!("the switches that can be set are {known}"))
}

/// There is one log, so `logName` makes no difference.
pub(super) async fn set_log_level(call: &Call<'_>) -> Outcome {
    call.caller.require(Action::Write, Resource::Server)?;
    let level = call.required("logLevel")?.parse().map_err(|error| Code::PARAMETER_INVALID.because(error))?;
    call.nacos.node().log_level().set(level);
    call.nacos.node().audit(&call.caller, SubjectKind::Server, &"log".into(), format!("set the log level to {level}"));
    call.ok()
}
