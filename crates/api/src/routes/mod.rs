//! The routes. Names go in the query and not in the path, since a name may be anything, `..` included.

mod accounts;
pub mod backup;
mod clients;
pub mod cluster;
mod configs;
mod instances;
mod journal;
mod migration;
mod services;
mod watch;

use rollcall_operations::{Paging, Search};

use crate::{Json, Query, Route, openapi};

/// What every list that can be searched takes.
type Listing = (Query<Search>, Query<Paging>);

pub(crate) fn all() -> Vec<Route> {
    let areas = [
        services::routes,
        instances::routes,
        configs::routes,
        clients::routes,
        journal::routes,
        watch::routes,
        accounts::routes,
        cluster::routes,
        backup::routes,
        migration::routes,
    ];
    let document = Route::get("/openapi.json", "This document", async |_, ()| Ok(Json(openapi::document(&all()))));
    areas.iter().flat_map(|routes| routes()).chain([document]).collect()
}
