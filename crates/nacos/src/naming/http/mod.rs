//! The naming routes of the HTTP API. Each operation is written once, for all the versions that have it.

mod catalog;
mod clients;
mod clusters;
mod discovery;
mod instances;
mod operator;
pub(super) mod params;
mod prometheus;
pub(super) mod services;

use crate::http::{Route, handler};

const INSTANCE: &[&str] = &["/v1/ns/instance", "/v2/ns/instance", "/v3/admin/ns/instance"];
const METADATA_BATCH: &[&str] =
    &["/v1/ns/instance/metadata/batch", "/v2/ns/instance/metadata/batch", "/v3/admin/ns/instance/metadata/batch"];
const SERVICE: &[&str] = &["/v1/ns/service", "/v2/ns/service", "/v3/admin/ns/service"];
const HEALTH: &[&str] = &[
    "/v1/ns/health",
    "/v1/ns/health/instance",
    "/v2/ns/health",
    "/v2/ns/health/instance",
    "/v3/admin/ns/health/instance",
];
const SWITCHES: &[&str] = &[
    "/v1/ns/operator/switches",
    "/v1/ns/ops/switches",
    "/v2/ns/operator/switches",
    "/v2/ns/ops/switches",
    "/v3/admin/ns/ops/switches",
];
const METRICS: &[&str] = &[
    "/v1/ns/operator/metrics",
    "/v1/ns/ops/metrics",
    "/v2/ns/operator/metrics",
    "/v2/ns/ops/metrics",
    "/v3/admin/ns/ops/metrics",
];
const SCRAPE_TARGETS: &[&str] =
    &["/prometheus", "/prometheus/namespaceId/{namespace}", "/prometheus/namespaceId/{namespace}/service/{name}"];

/// The v2 and v3 paths of a route about clients.
macro_rules! client {
    ($path:literal) => {
        &[concat!("/v2/ns/client", $path), concat!("/v3/admin/ns/client", $path)]
    };
}

pub(crate) const ROUTES: &[Route] = &[
    Route::new(Route::POST, INSTANCE, handler!(instances::register)),
    Route::new(Route::POST, &["/v3/client/ns/instance"], handler!(instances::register_or_beat)),
    Route::new(Route::DELETE, INSTANCE, handler!(instances::deregister)),
    Route::new(Route::DELETE, &["/v3/client/ns/instance"], handler!(instances::deregister)),
    Route::new(Route::PUT, &["/v1/ns/instance/beat", "/v2/ns/instance/beat"], handler!(instances::beat)),
    Route::new(Route::PUT, INSTANCE, handler!(instances::update)),
    Route::new(Route::PATCH, &["/v1/ns/instance", "/v2/ns/instance"], handler!(instances::patch)),
    Route::new(Route::PUT, &["/v3/admin/ns/instance/partial"], handler!(instances::patch)),
    Route::new(Route::PUT, METADATA_BATCH, handler!(instances::batch_metadata)),
    Route::new(Route::DELETE, METADATA_BATCH, handler!(instances::batch_metadata)),
    Route::new(Route::GET, &["/v1/ns/instance/list", "/v2/ns/instance/list"], handler!(discovery::list)),
    Route::new(Route::GET, &["/v3/client/ns/instance/list"], handler!(discovery::bare_list)),
    Route::new(Route::GET, INSTANCE, handler!(discovery::detail)),
    Route::new(Route::ANY, &["/v1/ns/instance/statuses"], handler!(discovery::statuses)),
    Route::new(Route::POST, SERVICE, handler!(services::create)),
    Route::new(Route::PUT, SERVICE, handler!(services::update)),
    Route::new(Route::DELETE, SERVICE, handler!(services::delete)),
    Route::new(Route::GET, SERVICE, handler!(services::detail)),
    Route::new(Route::GET, &["/v1/ns/service/list", "/v2/ns/service/list"], handler!(services::list)),
    Route::new(Route::ANY, &["/v1/ns/service/names"], handler!(services::search)),
    Route::new(
        Route::GET,
        &["/v1/ns/service/selector/types", "/v3/admin/ns/service/selector/types"],
        handler!(services::selector_types),
    ),
    Route::new(Route::PUT, &["/v1/ns/cluster", "/v3/admin/ns/cluster"], handler!(clusters::update)),
    Route::new(Route::PUT, HEALTH, handler!(clusters::set_health)),
    Route::new(Route::GET, &["/v1/ns/health/checkers", "/v3/admin/ns/health/checkers"], handler!(clusters::checkers)),
    Route::new(Route::GET, &["/v1/ns/catalog/services", "/v3/admin/ns/service/list"], handler!(catalog::services)),
    Route::new(Route::GET, &["/v1/ns/catalog/service"], handler!(catalog::service)),
    Route::new(Route::ANY, &["/v1/ns/catalog/instances", "/v2/ns/catalog/instances"], handler!(catalog::instances)),
    Route::new(Route::GET, &["/v3/admin/ns/instance/list"], handler!(catalog::instances)),
    Route::new(
        Route::GET,
        &["/v1/ns/service/subscribers", "/v3/admin/ns/service/subscribers"],
        handler!(clients::search_subscribers),
    ),
    Route::new(Route::GET, client!("/list"), handler!(clients::list)),
    Route::new(Route::GET, client!(""), handler!(clients::detail)),
    Route::new(Route::GET, client!("/publish/list"), handler!(clients::published)),
    Route::new(Route::GET, client!("/subscribe/list"), handler!(clients::subscribed)),
    Route::new(Route::GET, client!("/service/publisher/list"), handler!(clients::publishers)),
    Route::new(Route::GET, client!("/service/subscriber/list"), handler!(clients::subscribers)),
    Route::new(
        Route::GET,
        &["/v1/ns/operator/distro/client", "/v1/ns/ops/distro/client", "/v3/admin/ns/client/distro"],
        handler!(operator::responsible_server),
    ),
    Route::new(Route::GET, SCRAPE_TARGETS, handler!(prometheus::targets)),
    Route::new(Route::GET, METRICS, handler!(operator::metrics)).public(),
    Route::new(Route::ANY, &["/v1/ns/health/server"], handler!(operator::health)).public(),
    Route::new(Route::GET, SWITCHES, handler!(operator::switches)),
    Route::new(Route::PUT, SWITCHES, handler!(operator::set_switch)),
    Route::new(
        Route::PUT,
        &["/v1/ns/operator/log", "/v1/ns/ops/log", "/v3/admin/ns/ops/log"],
        handler!(operator::set_log_level),
    ),
];
