use rollcall_operations::{Grant, NewToken, NewUser, Paging};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Call, Json, Query, Route};

#[derive(Deserialize, JsonSchema)]
struct Named {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
struct Binding {
    /// The user's.
    name: String,
    role: String,
}

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/users", "List users", async |call: Call, Query(paging): Query<Paging>| {
            call.operations.users(&call.caller, paging).map(Json)
        }),
        Route::post("/users", "Create a user", async |call: Call, Json(NewUser { name, password })| {
            Ok(call.operations.accounts().create_user(&call.caller, &name, &password).await?)
        }),
        Route::delete("/user", "Delete a user", async |call: Call, Query(Named { name })| {
            Ok(call.operations.accounts().delete_user(&call.caller, &name).await?)
        }),
        Route::put("/user/password", "Set a user's password", async |call: Call, Json(NewUser { name, password })| {
            Ok(call.operations.accounts().set_password(&call.caller, &name, &password).await?)
        }),
        Route::put("/user/role", "Give a user a role", async |call: Call, Query(Binding { name, role })| {
            Ok(call.operations.accounts().bind_role(&call.caller, &role, &name).await?)
        }),
        Route::delete("/user/role", "Take a role from a user", async |call: Call, Query(Binding { name, role })| {
            Ok(call.operations.accounts().unbind_role(&call.caller, &role, &name).await?)
        }),
        Route::get("/permissions", "List the roles' permissions", async |call: Call, Query(paging): Query<Paging>| {
            call.operations.grants(&call.caller, paging).map(Json)
        }),
        Route::put("/permission", "Grant a role a permission", async |call: Call, Query(grant): Query<Grant>| {
            Ok(call.operations.accounts().grant(&call.caller, &grant.role, grant.permission()?).await?)
        }),
        Route::delete("/permission", "Withdraw a permission", async |call: Call, Query(grant): Query<Grant>| {
            Ok(call.operations.accounts().withdraw(&call.caller, &grant.role, &grant.permission()?).await?)
        }),
        Route::get("/tokens", "List API tokens", async |call: Call, Query(paging): Query<Paging>| {
            call.operations.tokens(&call.caller, paging).map(Json)
        }),
        Route::post("/tokens", "Create an API token", async |call: Call, Json(new): Json<NewToken>| {
            call.operations.issue_token(&call.caller, new).await.map(Json)
        }),
        Route::delete("/token", "Revoke an API token", async |call: Call, Query(Named { name })| {
            Ok(call.operations.accounts().revoke_api_token(&call.caller, &name).await?)
        }),
    ]
}
