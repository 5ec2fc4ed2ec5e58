use rollcall_operations::{NewInstance, Overrides, Patience, ServiceName};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Listing;
use crate::{Call, Json, Query, Route};

#[derive(Deserialize, JsonSchema)]
struct At {
    /// `HOST:PORT`.
    address: String,
}

type Instance = (Query<ServiceName>, Query<At>);

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get(
            "/instances",
            "List a service's instances",
            async |call: Call, input: (Query<ServiceName>, Listing)| {
                let (Query(name), (Query(search), Query(paging))) = input;
                call.operations.instances(&call.caller, &name.key()?, &search, paging).map(Json)
            },
        ),
        Route::put("/instance", "Register an instance", async |call: Call, input: (Instance, Json<NewInstance>)| {
            let ((Query(name), Query(at)), Json(new)) = input;
            call.operations.register(&call.caller, &name.key()?, &at.address, new).await.map(Json)
        }),
        Route::delete("/instance", "Deregister an instance", async |call: Call, (Query(name), Query(at)): Instance| {
            call.operations.deregister(&call.caller, &name.key()?, &at.address).await
        }),
        Route::post("/instance/heartbeat", "Renew a lease", async |call: Call, (Query(name), Query(at)): Instance| {
            call.operations.heartbeat(&call.caller, &name.key()?, &at.address).await.map(Json)
        }),
        Route::put(
            "/instance/overrides",
            "Replace an instance's overrides; an empty object clears them",
            async |call: Call, ((Query(name), Query(at)), Json(wanted)): (Instance, Json<Overrides>)| {
                call.operations.set_overrides(&call.caller, &name.key()?, &at.address, wanted).await
            },
        ),
        Route::put("/drain", "Drain an instance", async |call: Call, input: (Instance, Query<Patience>)| {
            let ((Query(name), Query(at)), Query(patience)) = input;
            call.operations.drain(&call.caller, &name.key()?, &at.address, patience).await.map(Json)
        }),
        Route::get(
            "/drain",
            "See who may still call an address",
            async |call: Call, input: (Instance, Query<Patience>)| {
                let ((Query(name), Query(at)), Query(patience)) = input;
                call.operations.drain_progress(&call.caller, &name.key()?, &at.address, patience).await.map(Json)
            },
        ),
        Route::delete(
            "/drain",
            "List a drained instance again",
            async |call: Call, (Query(name), Query(at)): Instance| {
                call.operations.undrain(&call.caller, &name.key()?, &at.address).await
            },
        ),
    ]
}
