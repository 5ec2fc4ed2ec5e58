//! Nacos's service discovery for Prometheus, where an instance's metadata become its labels.

use std::sync::Arc;

use http::{HeaderValue, StatusCode};
use percent_encoding::percent_decode_str;
use rollcall_net::respond;
use rollcall_registry::services::ServiceKey;

use crate::http::{Call, Outcome};
use crate::refusal::Code;

/// A service is named without its group, and so means that name in every group.
pub(super) async fn targets(call: &Call<'_>) -> Outcome {
    let path = call.request.head.uri.path().strip_prefix(&call.nacos.settings.context_path).unwrap_or_default();
    let segment =
        |place| path.split('/').nth(place).map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned());
    let (namespace, name) = (segment(3), segment(5));
    let wanted = move |service: &ServiceKey| {
        namespace.as_ref().is_none_or(|namespace| namespace == service.namespace())
            && name.as_ref().is_none_or(|name| name == service.name())
    };
    let (naming, caller) = (Arc::clone(&call.nacos.naming), call.caller.clone());
    let listed = tokio::task::spawn_blocking(move || {
        naming.scrape_targets(&caller, wanted, |target, _, host| {
            target.label("__meta_clusterName", &host.instance.cluster).with_metadata("", host)
        })
    });
    let list = listed.await.map_err(|error| Code::OTHER.because(error))?.map_err(|error| Code::OTHER.because(error))?;
    Ok(respond(StatusCode::OK, const { HeaderValue::from_static("application/json; charset=UTF-8") }, list))
}
