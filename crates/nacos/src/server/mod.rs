//! The routes about the server as a whole: namespaces, health, members and connections.

mod connections;
mod namespaces;
mod state;

use crate::http::{Route, handler};

const V1_NAMESPACES: &[&str] = &["/v1/console/namespaces"];
const NAMESPACE: &[&str] = &["/v2/console/namespace", "/v3/admin/core/namespace"];
const NAMESPACES: &[&str] = &["/v1/console/namespaces", "/v2/console/namespace", "/v3/admin/core/namespace"];
const LIVENESS: &[&str] = &[
    "/v1/console/health/liveness",
    "/v2/console/health/liveness",
    "/v3/admin/core/state/liveness",
    "/v3/console/health/liveness",
];
const READINESS: &[&str] = &[
    "/v1/console/health/readiness",
    "/v2/console/health/readiness",
    "/v3/admin/core/state/readiness",
    "/v3/console/health/readiness",
];

pub(crate) const ROUTES: &[Route] = &[
    Route::new(Route::GET, V1_NAMESPACES, handler!(namespaces::read_v1)),
    Route::new(
        Route::GET,
        &["/v2/console/namespace/list", "/v3/admin/core/namespace/list"],
        handler!(namespaces::list),
    ),
    Route::new(Route::GET, NAMESPACE, handler!(namespaces::detail)),
    Route::new(Route::GET, &["/v3/admin/core/namespace/check"], handler!(namespaces::count)),
    Route::new(Route::POST, NAMESPACES, handler!(namespaces::create)),
    Route::new(Route::PUT, NAMESPACES, handler!(namespaces::update)),
    Route::new(Route::DELETE, NAMESPACES, handler!(namespaces::delete)),
    Route::new(Route::GET, LIVENESS, handler!(state::liveness)).public(),
    Route::new(Route::GET, READINESS, handler!(state::readiness)).public(),
    Route::new(Route::GET, &["/actuator/health"], handler!(state::actuator_health)).public(),
    Route::new(Route::GET, &["/v1/cs/health"], handler!(state::config_health)).public(),
    Route::new(Route::GET, &["/v1/console/server/state", "/v3/admin/core/state"], handler!(state::summary)).public(),
    Route::new(
        Route::GET,
        &["/v1/core/cluster/self", "/v2/core/cluster/node/self", "/v3/admin/core/cluster/node/self"],
        handler!(state::this_member),
    ),
    Route::new(
        Route::GET,
        &["/v1/core/cluster/nodes", "/v2/core/cluster/node/list", "/v3/admin/core/cluster/node/list"],
        handler!(state::members),
    ),
    Route::new(Route::GET, &["/v1/core/cluster/simple/nodes"], handler!(state::member_addresses)),
    Route::new(
        Route::GET,
        &["/v1/core/cluster/health", "/v2/core/cluster/node/self/health"],
        handler!(state::member_health),
    ),
    Route::new(Route::GET, &["/v2/core/loader/current", "/v3/admin/core/loader/current"], handler!(connections::list)),
    Route::new(Route::GET, &["/v2/core/loader/cluster", "/v3/admin/core/loader/cluster"], handler!(connections::load)),
    Route::new(Route::GET, &["/v2/core/loader/reloadCurrent"], handler!(connections::shed)),
    Route::new(Route::POST, &["/v3/admin/core/loader/reloadCurrent"], handler!(connections::shed)),
    Route::new(Route::GET, &["/v2/core/loader/reloadClient"], handler!(connections::move_one)),
    Route::new(Route::POST, &["/v3/admin/core/loader/reloadClient"], handler!(connections::move_one)),
    Route::new(Route::GET, &["/v2/core/loader/smartReloadCluster"], handler!(connections::rebalance)),
    Route::new(Route::POST, &["/v3/admin/core/loader/smartReloadCluster"], handler!(connections::rebalance)),
];
