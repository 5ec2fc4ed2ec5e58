//! Export, import and clone. Nacos reports their failures with status 200 and a code in the body.

use std::fmt::Display;

use foldhash::HashMap;
use http::header::CONTENT_DISPOSITION;
use http::{HeaderValue, StatusCode};
use rollcall_config::archive::{self, ArchiveError, Layout, Unpacked};
use rollcall_config::{ConfigError, ConfigKey, Policy, Publication, Search};
use rollcall_net::{json, respond};
use serde::Deserialize;
use serde_json::{Value, json};

use super::history::timestamp;
use super::listing::filters;
use crate::config::namespace;
use crate::http::{Api, Call, Outcome};
use crate::json::Scalar;
use crate::refusal::{Code, Refusal};

const NO_NAMESPACE: u32 = 100_001;
const BAD_INDEX: u32 = 100_002;
const BAD_ENTRY: u32 = 100_003;
const BAD_ARCHIVE: u32 = 100_004;
const EMPTY: u32 = 100_005;
const NONE_SELECTED: u32 = 100_006;

fn broken(error: impl Display) -> Refusal {
    Code::OTHER.with_status(StatusCode::INTERNAL_SERVER_ERROR).because(error)
}

fn failed(code: u32, message: impl Display) -> Outcome {
    Ok(json(StatusCode::OK, &json!({"code": code, "message": message.to_string(), "data": {"succCount": 0}})))
}

pub(super) async fn export(call: &Call<'_>, layout: Layout) -> Outcome {
    call.catch_up().await?;
    let (centre, ids) = (&call.nacos.configs, call.config_ids()?);
    let configs = match ids.is_empty() {
        true => centre.search(&call.caller, &Search { wildcards: true, ..filters(call) })?,
        false => centre.with_ids(&call.caller, &ids),
    };
    if configs.windows(2).any(|pair| pair[0].0.namespace() != pair[1].0.namespace()) {
        return Err(Refusal::invalid("an archive holds one namespace, but 'ids' names configs of several"));
    }
    let zipped = archive::in_turn(move || archive::write(layout, &configs)).await.map_err(broken)?.map_err(broken)?;
    let digits: String = timestamp(call.nacos.node().now().epoch_ms).matches(char::is_numeric).take(14).collect();
    let disposition = HeaderValue::try_from(format!("attachment;filename=nacos_config_export_{digits}.zip"));
    let mut response = respond(StatusCode::OK, const { HeaderValue::from_static("application/zip") }, zipped);
    response.headers_mut().insert(CONTENT_DISPOSITION, disposition.map_err(broken)?);
    Ok(response)
}

/// Where an import or a clone goes, or else the reply that says why it cannot.
fn destination<'a>(call: &'a Call<'_>) -> Result<&'a str, Box<Outcome>> {
    let target = call.get("namespace").map_or_else(|| call.config_namespace(), namespace);
    let code = if call.api == Api::V3 { Code::NAMESPACE_MISSING.number } else { NO_NAMESPACE };
    match call.nacos.namespaces.get(&call.caller, target) {
        Ok(Some(_)) => Ok(target),
        Ok(None) => Err(failed(code, format_args!("namespace {target:.64} does not exist; create it first")).into()),
        Err(error) => Err(Box::new(Err(error.into()))),
    }
}

pub(super) async fn import(call: &Call<'_>) -> Outcome {
    let target = match destination(call) {
        Ok(target) => target.to_owned(),
        Err(reply) => return *reply,
    };
    let upload = call.body.clone();
    if upload.is_empty() {
        return failed(EMPTY, "no file was uploaded");
    }
    match archive::in_turn(move || archive::read(&upload, &target)).await.map_err(broken)? {
        Ok(unpacked) => store(call, unpacked).await,
        Err(error @ ArchiveError::Index { .. }) => failed(BAD_INDEX, error),
        Err(error) => failed(BAD_ARCHIVE, error),
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Choice<'a> {
    #[serde(borrow, alias = "configId")]
    cfg_id: Scalar<'a>,
    #[serde(alias = "targetDataId")]
    data_id: Scalar<'a>,
    #[serde(alias = "targetGroupName")]
    group: Scalar<'a>,
}

/// Clones the configs that the body lists by id, perhaps under other names.
pub(super) async fn copy(call: &Call<'_>) -> Outcome {
    call.catch_up().await?;
    let choices: Vec<Option<Choice<'_>>> = serde_json::from_slice(&call.body)
        .map_err(|error| Refusal::invalid(format_args!("the body must be a JSON list of configs: {error}")))?;
    let choices: Vec<_> = choices.into_iter().flatten().collect();
    if choices.is_empty() {
        return failed(NONE_SELECTED, "no config is selected");
    }
    let target = match destination(call) {
        Ok(target) => target,
        Err(reply) => return *reply,
    };
    let ids: Vec<u64> = choices.iter().map(|choice| choice.cfg_id.integer().unwrap_or(0)).collect();
    let sources = call.nacos.configs.with_ids(&call.caller, &ids);
    let sources: HashMap<_, _> = sources.iter().map(|(key, main)| (main.config.id, (key, main))).collect();
    let mut chosen = Unpacked::default();
    for (choice, id) in choices.iter().zip(&ids) {
        let Some((source, main)) = sources.get(id) else {
            chosen.unrecognised.push(format!("config {:.32}", choice.cfg_id.text()));
            continue;
        };
        let [group, data_id] = [(&choice.group, source.group()), (&choice.data_id, source.data_id())]
            .map(|(given, own)| Some(given.text()).filter(|name| !name.trim().is_empty()).unwrap_or(own.into()));
        let publication = Publication {
            format: main.config.format,
            details: main.config.details.clone(),
            encrypted_data_key: main.version().encrypted_data_key.clone(),
            ..Publication::of(main.version().content.clone())
        };
        chosen.configs.push((ConfigKey::new(target, &group, &data_id)?, publication));
    }
    store(call, chosen).await
}

async fn store(call: &Call<'_>, Unpacked { configs, unrecognised }: Unpacked) -> Outcome {
    let policy = match &*call.text("policy").trim().to_ascii_uppercase() {
        "" | "ABORT" => Policy::Abort,
        "SKIP" => Policy::Skip,
        "OVERWRITE" => Policy::Overwrite,
        _ => return Err(Refusal::invalid("'policy' must be ABORT, SKIP or OVERWRITE")),
    };
    if configs.is_empty() {
        let example = unrecognised.first().map(|name| format!("; '{name}' was not recognised")).unwrap_or_default();
        return failed(EMPTY, format_args!("there is no config to import{example}"));
    }
    let report = match call.nacos.configs.import(call.author(), configs, policy).await {
        Err(error @ ConfigError::InvalidEntry { .. }) => return failed(BAD_ENTRY, error),
        other => other?,
    };
    let named = |key: &ConfigKey| json!({"dataId": key.data_id(), "group": key.group()});
    let mut data = json!({"succCount": report.imported, "skipCount": report.skipped.len()});
    if !report.skipped.is_empty() {
        data["skipData"] = report.skipped.iter().map(named).collect();
    }
    if let Some(conflict) = &report.conflict {
        data["failData"] = json!([named(conflict)]);
    }
    if !unrecognised.is_empty() {
        data["unrecognizedCount"] = unrecognised.len().into();
        data["unrecognizedData"] = Value::from_iter(unrecognised.iter().map(|name| json!({"itemName": name})));
    }
    call.wrapped(&data)
}
