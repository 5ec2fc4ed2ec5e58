use std::time::{Duration, UNIX_EPOCH};

use rollcall_config::{Change, ConfigKey, Operation};
use serde_json::{Value, json};

use super::listing::{gray, joined, names};
use crate::http::{Api, Call, Outcome, page_of, plain};
use crate::refusal::Code;

/// As in Nacos.
const MAX_PAGE_SIZE: usize = 500;

pub(super) fn timestamp(epoch_ms: u64) -> String {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(epoch_ms)).to_string().replace('Z', "+00:00")
}

/// What a console needs, beside the content, to roll back by publishing again.
fn ext_info(change: &Change) -> Value {
    let (details, user) = (&change.details, &change.version.published.user);
    let mut info = match gray(&change.version.audience) {
        Some((name, rule)) => json!({"gray_name": name, "gray_rule": rule.to_string(), "src_user": user}),
        None => json!({
            "type": change.format.name(),
            "config_tags": details.tags,
            "src_user": user,
            "c_desc": details.description,
            "c_use": details.usage,
            "effect": details.effect,
            "c_schema": details.schema,
        }),
    };
    info.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
    info
}

fn describe(call: &Call<'_>, key: &ConfigKey, change: &Change) -> Value {
    let Change { version, made, .. } = change;
    let gray_name = gray(&version.audience).map(|(name, _)| name);
    let entry = json!({
        "id": change.number.to_string(),
        "appName": change.details.app.as_deref().unwrap_or_default(),
        "md5": version.md5.to_string(),
        "content": Some(&version.content).filter(|content| !content.is_empty()),
        "encryptedDataKey": version.encrypted_data_key.as_deref().unwrap_or_default(),
        "srcIp": made.ip,
        "srcUser": made.user,
        "opType": match change.operation {
            Operation::Created => "I",
            Operation::Replaced => "U",
            Operation::Removed => "D",
        },
        "publishType": if gray_name.is_some() { "gray" } else { "formal" },
        "grayName": gray_name.unwrap_or_default(),
        "extInfo": ext_info(change).to_string(),
    });
    let (created, modified) = (version.published.epoch_ms, made.epoch_ms);
    let times = match call.api {
        Api::V3 => json!({"type": change.format.name(), "createTime": created, "modifyTime": modified}),
        _ => json!({"lastId": -1, "createdTime": timestamp(created), "lastModifiedTime": timestamp(modified)}),
    };
    joined(joined(names(call, key), entry), times)
}

pub(super) async fn list(call: &Call<'_>) -> Outcome {
    call.catch_up().await?;
    let (key, mut page) = (call.config_key()?, call.config_page(Some(100))?);
    page.size = page.size.min(MAX_PAGE_SIZE);
    let (total, changes) = call.nacos.configs.history(&call.caller, &key, page).await?;
    call.data(&page_of(page, (changes.iter().map(|change| describe(call, &key, change)).collect(), total)))
}

pub(super) async fn entry(call: &Call<'_>) -> Outcome {
    call.catch_up().await?;
    let key = call.config_key()?;
    show(call, &key, call.nacos.configs.change(&call.caller, &key, call.required_number("nid")?)?)
}

/// The key finds the entry, so Nacos's parameter `id` is not needed.
pub(super) async fn previous(call: &Call<'_>) -> Outcome {
    call.catch_up().await?;
    let key = call.config_key()?;
    show(call, &key, call.nacos.configs.previous(&call.caller, &key)?)
}

fn show(call: &Call<'_>, key: &ConfigKey, change: Option<Change>) -> Outcome {
    match (change, call.api) {
        (Some(change), _) => call.data(&describe(call, key, &change)),
        (None, Api::V1) => plain(""),
        (None, Api::V2) => call.data(&Value::Null),
        (None, Api::V3) => Err(Code::NOT_FOUND.because("the config's history has no such entry")),
    }
}
