//! Targets for Prometheus. Every label starts with `__meta_`, so no client decides what is scraped or how it is stored.

use std::sync::Arc;

use http::{HeaderValue, StatusCode};
use rollcall_access::Caller;
use rollcall_net::{Params, Response, respond};
use rollcall_node::naming::{Naming, ScrapeTarget};
use rollcall_node::topics::TopicDirectory;
use rollcall_registry::services::{Host, ServiceKey};

use crate::Refusal;

const FILTERS: [&str; 3] = ["namespace", "group", "service"];

pub(crate) async fn services(naming: &Arc<Naming>, caller: Caller, params: &Params<'_>) -> Result<Response, Refusal> {
    if let Some((unknown, _)) = params.iter().find(|(name, _)| !FILTERS.contains(name)) {
        return Err(Refusal::UnknownParam(unknown.into()));
    }
    let filters = FILTERS.map(|name| params.get(name).filter(|value| !value.is_empty()).map(str::to_owned));
    let wanted = move |service: &ServiceKey| {
        let parts = [service.namespace(), service.group(), service.name()];
        filters.iter().zip(parts).all(|(filter, part)| filter.as_ref().is_none_or(|filter| filter == part))
    };
    let naming = Arc::clone(naming);
    let list = tokio::task::spawn_blocking(move || naming.scrape_targets(&caller, wanted, describe)).await?;
    let list = list.map_err(|error| Refusal::Internal(error.to_string()))?;
    Ok(respond(StatusCode::OK, const { HeaderValue::from_static("application/json") }, list))
}

fn describe(target: ScrapeTarget, service: &ServiceKey, host: &Host<'_>) -> ScrapeTarget {
    let word = |flag| if flag { "true" } else { "false" };
    target
        .label("__meta_rollcall_namespace", service.namespace())
        .label("__meta_rollcall_group", service.group())
        .label("__meta_rollcall_service", service.name())
        .label("__meta_rollcall_cluster", &host.instance.cluster)
        .label("__meta_rollcall_host", &host.instance.address.host)
        .label("__meta_rollcall_healthy", word(host.instance.healthy))
        .label("__meta_rollcall_enabled", word(host.instance.enabled))
        .with_metadata("__meta_rollcall_metadata_", host)
}

/// Their HTTP addresses.
pub(crate) fn nsqd_nodes(topics: &TopicDirectory, caller: &Caller) -> Vec<ScrapeTarget> {
    let overview = topics.overview(caller);
    let targets = overview.nodes.iter().map(|node| &node.producer.identity).map(|nsqd| {
        ScrapeTarget::new(&nsqd.broadcast_address, nsqd.http_port)
            .label("__meta_rollcall_host", &nsqd.broadcast_address)
            .label("__meta_rollcall_nsqd_hostname", &nsqd.hostname)
            .label("__meta_rollcall_nsqd_version", &nsqd.version)
    });
    targets.collect()
}
