use rollcall_config::MAX_CONTENT_BYTES;
use rollcall_operations::{ConfigDraft, ConfigName, ConfigQuery};

use super::Listing;
use crate::{Call, Json, Query, Route};

/// Room for the escapes of JSON.
const MAX_DRAFT_BYTES: usize = 3 * MAX_CONTENT_BYTES;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get(
            "/configs",
            "List a namespace's configs",
            async |call: Call, input: (Query<ConfigQuery>, Listing)| {
                let (Query(query), (Query(search), Query(paging))) = input;
                call.operations.config_list(&call.caller, &query, &search, paging).await.map(Json)
            },
        ),
        Route::get("/config", "Read a config", async |call: Call, Query(name): Query<ConfigName>| {
            call.operations.config(&call.caller, &name.key()?).await.map(Json)
        }),
        Route::put("/config", "Publish a config", async |call: Call, input: (Query<ConfigName>, Json<ConfigDraft>)| {
            let (Query(name), Json(draft)) = input;
            call.operations.publish_config(&call.caller, &name.key()?, draft).await
        })
        .taking(MAX_DRAFT_BYTES),
        Route::delete("/config", "Remove a config", async |call: Call, Query(name): Query<ConfigName>| {
            call.operations.remove_config(&call.caller, &name.key()?).await
        }),
    ]
}
