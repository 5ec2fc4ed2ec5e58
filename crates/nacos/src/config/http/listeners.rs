//! Who listens to what, and which MD5 each holds.

use std::collections::BTreeMap;

use compact_str::CompactString;
use serde_json::json;

use crate::config::{group_key, namespace};
use crate::http::{Api, Call, Outcome};

fn report(call: &Call<'_>, by: &str, held: &BTreeMap<String, CompactString>) -> Outcome {
    match call.api {
        Api::V3 => call.data(&json!({"queryType": by, "listenersStatus": held})),
        // The misspelling is Nacos's.
        _ => call.data(&json!({"collectStatus": 200, "lisentersGroupkeyStatus": held})),
    }
}

pub(super) async fn of_config(call: &Call<'_>) -> Outcome {
    let listeners = call.nacos.configs.listeners_of(&call.caller, &call.config_key()?)?;
    report(
        call,
        "config",
        &listeners.iter().map(|listener| (listener.reader().ip.into(), listener.held_md5())).collect(),
    )
}

/// Without `all`, shows the default namespace and the one that is named.
pub(super) async fn at_address(call: &Call<'_>) -> Outcome {
    let all = call.flag("all")? == Some(true);
    let mut listeners = call.nacos.configs.listeners_at(&call.caller, call.required("ip")?.trim());
    listeners.retain(|listener| all || ["", call.config_namespace()].contains(&namespace(listener.key.namespace())));
    let held =
        listeners.iter().map(|listener| (group_key(&listener.key, call.tenant_of(&listener.key)), listener.held_md5()));
    report(call, "ip", &held.collect())
}
