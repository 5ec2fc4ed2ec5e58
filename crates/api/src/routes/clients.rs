use rollcall_operations::ServiceName;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Listing;
use crate::{Call, Json, Query, Route};

#[derive(Deserialize, JsonSchema)]
struct ClientId {
    id: String,
}

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get(
            "/clients",
            "List every node's clients",
            async |call: Call, (Query(search), Query(paging)): Listing| {
                call.operations.clients(&call.caller, &search, paging).await.map(Json)
            },
        ),
        Route::get("/client", "See what a client holds", async |call: Call, Query(ClientId { id })| {
            call.operations.client(&call.caller, &id).await.map(Json)
        }),
        Route::delete("/client", "Evict a client, live or provisional", async |call: Call, Query(ClientId { id })| {
            call.operations.evict(&call.caller, &id).await.map(Json)
        }),
        Route::get(
            "/subscribers",
            "List a service's subscribers on every node, those who are behind first",
            async |call: Call, (Query(name), (Query(search), Query(paging))): (Query<ServiceName>, Listing)| {
                call.operations.subscribers(&call.caller, &name.key()?, &search, paging).await.map(Json)
            },
        ),
    ]
}
