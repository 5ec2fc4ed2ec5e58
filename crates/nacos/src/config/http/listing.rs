//! Configs as consoles and scripts see them.

use rollcall_config::{Audience, ConfigKey, Search, Served};
use serde_json::{Value, json};

use crate::config::NOT_THERE;
use crate::http::{Api, Call, Outcome, page_of, plain};
use crate::refusal::{Code, Refusal};

/// The members of both objects. Where both have one, that of `more` counts.
pub(super) fn joined(mut object: Value, more: Value) -> Value {
    if let (Value::Object(members), Value::Object(more)) = (&mut object, more) {
        members.extend(more);
    }
    object
}

pub(super) fn names(call: &Call<'_>, key: &ConfigKey) -> Value {
    let tenant = if call.api == Api::V3 { "namespaceId" } else { "tenant" };
    json!({"dataId": key.data_id(), call.group_param(): key.group(), tenant: call.tenant_of(key)})
}

/// An entry of a list, less the content.
fn summary(call: &Call<'_>, key: &ConfigKey, served: &Served) -> Value {
    let (config, version) = (&served.config, served.version());
    let summary = json!({
        "id": config.id.to_string(),
        "md5": version.md5.to_string(),
        "type": config.format.name(),
        "appName": config.details.app.as_deref().unwrap_or_default(),
        "createTime": config.created.epoch_ms,
        "modifyTime": version.published.epoch_ms,
        "lastModified": version.published.epoch_ms,
    });
    joined(names(call, key), summary)
}

fn with_content(call: &Call<'_>, key: &ConfigKey, served: &Served) -> Value {
    let version = served.version();
    let data_key = version.encrypted_data_key.as_deref().unwrap_or_default();
    joined(summary(call, key, served), json!({"content": version.content, "encryptedDataKey": data_key}))
}

fn notes_of(served: &Served) -> Value {
    let config = &served.config;
    json!({
        "createTime": config.created.epoch_ms,
        "modifyTime": served.version().published.epoch_ms,
        "createUser": config.created.user,
        "createIp": config.created.ip,
        "desc": config.details.description,
        "use": config.details.usage,
        "effect": config.details.effect,
        "schema": config.details.schema,
        "type": config.format.name(),
        "configTags": config.details.tags,
    })
}

fn find(call: &Call<'_>, audience: &Audience) -> Result<Option<(ConfigKey, Served)>, Refusal> {
    let key = call.config_key()?;
    Ok(call.nacos.configs.version(&call.caller, &key, audience)?.map(|served| (key, served)))
}

pub(super) async fn detail(call: &Call<'_>) -> Outcome {
    call.catch_up().await?;
    match find(call, &Audience::Main)? {
        Some((key, main)) => call.data(&joined(with_content(call, &key, &main), notes_of(&main))),
        None if call.api == Api::V1 => plain(""),
        None => Err(Code::NOT_FOUND.because(NOT_THERE)),
    }
}

pub(super) async fn notes(call: &Call<'_>) -> Outcome {
    call.catch_up().await?;
    call.wrapped(&find(call, &Audience::Main)?.map(|(_, main)| notes_of(&main)))
}

/// A variant's inner name in Nacos, and its rule as Nacos stores it.
pub(super) fn gray(audience: &Audience) -> Option<(String, Value)> {
    let rule = |kind, expression, priority| json!({"type": kind, "version": "1.0.0", "expr": expression, "priority": priority});
    match audience {
        Audience::Main => None,
        Audience::Beta(ips) => Some(("beta".into(), rule("beta", ips, i32::MAX))),
        Audience::Tagged(tag) => Some((format!("tag_{tag}"), rule("tag", tag, i32::MAX - 1))),
    }
}

pub(super) async fn beta(call: &Call<'_>) -> Outcome {
    call.catch_up().await?;
    let described = find(call, &Audience::BETA)?.and_then(|(key, beta)| {
        let (name, rule) = gray(&beta.version().audience)?;
        let whom = json!({"grayName": name, "grayRule": rule.to_string(), "betaIps": rule["expr"]});
        Some(joined(joined(with_content(call, &key, &beta), notes_of(&beta)), whom))
    });
    match described {
        None if call.api == Api::V3 => Err(Code::NOT_FOUND.because("the config has no beta")),
        described => call.wrapped(&described),
    }
}

/// What every route that filters configs takes. Names match exactly.
pub(super) fn filters<'a>(call: &'a Call<'_>) -> Search<'a> {
    let either = |name, other| call.get(name).unwrap_or_else(|| call.text(other));
    Search {
        namespace: call.config_namespace(),
        group: call.text(call.group_param()).trim(),
        data_id: call.text("dataId").trim(),
        wildcards: false,
        app: call.text("appName"),
        tags: either("config_tags", "configTags"),
        formats: either("types", "type"),
        content: either("config_detail", "configDetail"),
    }
}

pub(super) async fn search(call: &Call<'_>) -> Outcome {
    call.catch_up().await?;
    let page = call.config_page(None)?;
    let wildcards = call.get("search").map_or(call.api == Api::V2, |mode| mode == "blur");
    let found = call.nacos.configs.search(&call.caller, &Search { wildcards, ..filters(call) })?;
    let describe = if call.api == Api::V3 { summary } else { with_content };
    let (listed, total) = page.of(&found);
    let page = page_of(page, (listed.iter().map(|(key, main)| describe(call, key, main)).collect(), total));
    // v2 took this route over from v1 as it was.
    if call.api == Api::V2 { Ok(rollcall_net::json(http::StatusCode::OK, &page)) } else { call.data(&page) }
}

pub(super) async fn of_namespace(call: &Call<'_>) -> Outcome {
    call.catch_up().await?;
    let everything = Search { namespace: call.config_namespace(), ..Search::default() };
    let found = call.nacos.configs.search(&call.caller, &everything)?;
    call.data(&Value::from_iter(found.iter().map(|(key, main)| summary(call, key, main))))
}
