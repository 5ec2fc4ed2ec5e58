//! What applications do: read, publish and remove.

use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, LAST_MODIFIED, PRAGMA};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use rollcall_config::{Audience, Encoding, Format, Reader, Served};
use rollcall_net::Response;

use crate::config::{self, NOT_THERE, publication, query_response};
use crate::http::{Api, Call, Outcome, json_pieces, result_object};
use crate::json;
use crate::refusal::{Code, Refusal};

const CONFIG_TYPE: HeaderName = HeaderName::from_static("config-type");
const CONTENT_MD5: HeaderName = HeaderName::from_static("content-md5");
const DATA_KEY: HeaderName = HeaderName::from_static("encrypted-data-key");
const IS_BETA: HeaderName = HeaderName::from_static("isbeta");
const TAG: HeaderName = HeaderName::from_static("tag");

pub(super) async fn read(call: &Call<'_>) -> Outcome {
    let Some(served) = find(call).await? else {
        let status = if call.api == Api::V3 { StatusCode::OK } else { StatusCode::NOT_FOUND };
        return Err(Code::NOT_FOUND.with_status(status).because(NOT_THERE));
    };
    match call.api {
        Api::V1 => {
            let mut response = Response::new(served.bytes().into());
            *response.headers_mut() = headers(&served);
            label(response.headers_mut(), served.config.format);
            Ok(response)
        }
        Api::V2 => {
            let quoted = served.encoded(Encoding::JsonText, || {
                let mut quoted = Vec::new();
                json::write(&mut quoted, &*served.version().content);
                quoted.into_boxed_slice().into()
            });
            let mut response = json_pieces(result_object().end_with("data", quoted.clone()))?;
            response.headers_mut().extend(headers(&served));
            Ok(response)
        }
        Api::V3 => json_pieces(result_object().end_with("data", query_response(&served))),
    }
}

async fn find(call: &Call<'_>) -> Result<Option<Served>, Refusal> {
    let (centre, key, tag) = (&call.nacos.configs, call.config_key()?, call.text("tag"));
    // Most configs have no variant, and then it does not matter who reads.
    match centre.read_fresh(&call.caller, &key, Reader::default()).await.ok().flatten() {
        Some(main) if main.config.versions.len() == 1 && tag.is_empty() => Ok(Some(main)),
        _ => {
            config::read(centre, &call.caller, &key, Reader { ip: &call.client_ip(), tag: call.client_tag() }, tag)
                .await
        }
    }
}

fn label(headers: &mut HeaderMap, format: Format) {
    let markup = match format {
        Format::Xml => const { HeaderValue::from_static("application/xml;charset=UTF-8") },
        Format::Html => const { HeaderValue::from_static("text/html;charset=UTF-8") },
        _ => return drop(headers.insert(CONTENT_TYPE, const { HeaderValue::from_static("text/plain;charset=UTF-8") })),
    };
    headers.insert(CONTENT_TYPE, markup);
    // A browser must not run a config's scripts with this server as their origin.
    headers.insert(CONTENT_SECURITY_POLICY, const { HeaderValue::from_static("sandbox") });
}

fn headers(served: &Served) -> HeaderMap {
    let version = served.version();
    let md5_and_date = served.encoded(Encoding::Headers, || {
        let published = UNIX_EPOCH + Duration::from_millis(version.published.epoch_ms);
        format!("{}{}", version.md5, httpdate::fmt_http_date(published)).into()
    });
    let mut headers = HeaderMap::with_capacity(10);
    // Each of these was checked to be printable when it was published.
    let mut add =
        |name, text: Bytes| HeaderValue::from_maybe_shared(text).ok().and_then(|value| headers.insert(name, value));
    add(CONFIG_TYPE, Bytes::from_static(served.config.format.name().as_bytes()));
    add(CONTENT_MD5, md5_and_date.slice(..32));
    add(LAST_MODIFIED, md5_and_date.slice(32..));
    version.encrypted_data_key.as_ref().and_then(|key| add(DATA_KEY, key.to_string().into()));
    match &version.audience {
        Audience::Main => None,
        Audience::Beta(_) => add(IS_BETA, Bytes::from_static(b"true")),
        Audience::Tagged(tag) => add(TAG, tag.to_string().into()),
    };
    forbid_caching(&mut headers);
    headers
}

pub(super) fn forbid_caching(headers: &mut HeaderMap) {
    headers.insert(CACHE_CONTROL, const { HeaderValue::from_static("no-cache,no-store") });
    headers.insert(PRAGMA, const { HeaderValue::from_static("no-cache") });
}

pub(super) async fn publish(call: &Call<'_>) -> Outcome {
    let key = call.config_key()?;
    let publication = publication(call.required("content")?, |name| match name {
        // Nacos reads these from headers alone. Ignoring such a parameter would publish to everyone, unconditionally.
        "betaIps" | "casMd5" => call.request.header(name).filter(|text| !text.is_empty()).or_else(|| call.get(name)),
        "config_tags" => call.params.get(name).or_else(|| call.params.get("configTags")),
        _ => call.params.get(name),
    });
    call.nacos.configs.publish(call.author(), &key, publication).await?;
    call.data(&true)
}

pub(super) async fn remove(call: &Call<'_>) -> Outcome {
    config::remove(&call.nacos.configs, call.author(), &call.config_key()?, call.text("tag")).await?;
    call.data(&true)
}

pub(super) async fn remove_by_ids(call: &Call<'_>) -> Outcome {
    call.required("ids")?;
    call.nacos.configs.remove_by_ids(call.author(), &call.config_ids()?).await?;
    call.wrapped(&true)
}

pub(super) async fn stop_beta(call: &Call<'_>) -> Outcome {
    call.nacos.configs.remove(call.author(), &call.config_key()?, Audience::BETA).await?;
    call.wrapped(&true)
}
