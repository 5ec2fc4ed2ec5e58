use rollcall_operations::{Paging, ServiceName, ServiceQuery, ServiceSettings};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Listing;
use crate::{Call, Json, Query, Route};

#[derive(Deserialize, JsonSchema)]
struct TopicName {
    topic: String,
}

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/totals", "Count services, instances and topics", async |call: Call, ()| {
            Ok(Json(call.operations.totals(&call.caller)))
        }),
        Route::get("/namespaces", "List the named namespaces", async |call: Call, Query(paging): Query<Paging>| {
            call.operations.namespace_list(&call.caller, paging).map(Json)
        }),
        Route::get("/services", "List services", async |call: Call, input: (Query<ServiceQuery>, Listing)| {
            let (Query(query), (Query(search), Query(paging))) = input;
            Ok(Json(call.operations.services(&call.caller, &query, &search, paging).await))
        }),
        Route::delete("/service", "Delete an empty service", async |call: Call, Query(name): Query<ServiceName>| {
            Ok(call.operations.naming().delete_service(&call.caller, &name.key()?).await?)
        }),
        Route::get("/service", "Read a service's settings", async |call: Call, Query(name): Query<ServiceName>| {
            call.operations.service_settings(&call.caller, &name.key()?).map(Json)
        }),
        Route::put(
            "/service",
            "Replace a service's settings",
            async |call: Call, (Query(name), Json(wanted)): (Query<ServiceName>, Json<ServiceSettings>)| {
                call.operations.set_service_settings(&call.caller, &name.key()?, wanted).await
            },
        ),
        Route::get("/topics", "List NSQ topics", async |call: Call, (Query(search), Query(paging)): Listing| {
            Ok(Json(call.operations.topic_list(&call.caller, &search, paging)))
        }),
        Route::get("/topic", "Read a topic's channels and nodes", async |call: Call, Query(TopicName { topic })| {
            call.operations.topic(&call.caller, &topic.parse()?).map(Json)
        }),
    ]
}
