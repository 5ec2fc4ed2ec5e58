//! The config routes of the HTTP API. Each operation is written once, for all the versions that have it.

mod content;
mod history;
mod listeners;
mod listing;
mod params;
pub(super) mod poll;
mod transfer;

use rollcall_config::archive::{Layout, MAX_ARCHIVE_BYTES};

use crate::http::{Call, Outcome, Route, handler};

/// Room for the largest content with every byte escaped.
const MAX_PUBLISH_BYTES: usize = 3 * rollcall_config::MAX_CONTENT_BYTES + (2 << 20);

const V1: &[&str] = &["/v1/cs/configs"];
const V2_AND_V3: &[&str] = &["/v2/cs/config", "/v3/admin/cs/config"];

pub(crate) const ROUTES: &[Route] = &[
    Route::new(Route::GET, V1, |call| get_v1(call)),
    Route::new(Route::POST, V1, handler!(post_v1)).taking(MAX_PUBLISH_BYTES),
    Route::new(Route::DELETE, V1, handler!(delete_v1)),
    Route::new(Route::GET, &["/v2/cs/config"], handler!(content::read)),
    Route::new(Route::GET, &["/v3/client/cs/config"], handler!(content::read)),
    Route::new(Route::POST, V2_AND_V3, handler!(content::publish)).taking(MAX_PUBLISH_BYTES),
    Route::new(Route::DELETE, V2_AND_V3, handler!(content::remove)),
    Route::new(Route::DELETE, &["/v3/admin/cs/config/batch"], handler!(content::remove_by_ids)),
    Route::new(Route::DELETE, &["/v3/admin/cs/config/beta"], handler!(content::stop_beta)),
    Route::new(Route::GET, &["/v3/admin/cs/config"], handler!(listing::detail)),
    Route::new(Route::GET, &["/v1/cs/configs/catalog"], handler!(listing::notes)),
    Route::new(Route::GET, &["/v3/admin/cs/config/beta"], handler!(listing::beta)),
    Route::new(Route::GET, &["/v2/cs/config/searchDetail", "/v3/admin/cs/config/list"], handler!(listing::search)),
    Route::new(
        Route::GET,
        &["/v1/cs/history/configs", "/v2/cs/history/configs", "/v3/admin/cs/history/configs"],
        handler!(listing::of_namespace),
    ),
    Route::new(Route::GET, &["/v1/cs/history"], handler!(history_v1)),
    Route::new(Route::GET, &["/v2/cs/history/list", "/v3/admin/cs/history/list"], handler!(history::list)),
    Route::new(Route::GET, &["/v2/cs/history", "/v3/admin/cs/history"], handler!(history::entry)),
    Route::new(
        Route::GET,
        &["/v1/cs/history/previous", "/v2/cs/history/previous", "/v3/admin/cs/history/previous"],
        handler!(history::previous),
    ),
    Route::new(Route::POST, &["/v1/cs/configs/listener"], handler!(poll::poll)).taking(poll::MAX_BODY_BYTES),
    Route::new(
        Route::GET,
        &["/v1/cs/configs/listener", "/v3/admin/cs/config/listener"],
        handler!(listeners::of_config),
    ),
    Route::new(Route::GET, &["/v1/cs/listener", "/v3/admin/cs/listener"], handler!(listeners::at_address)),
    Route::new(Route::GET, &["/v3/admin/cs/config/export"], |call| Box::pin(transfer::export(call, Layout::Listing))),
    Route::new(Route::POST, &["/v3/admin/cs/config/import"], handler!(transfer::import)).taking(MAX_ARCHIVE_BYTES),
    Route::new(Route::POST, &["/v3/admin/cs/config/clone"], handler!(transfer::copy)),
];

// v1 has several operations on one path, and a parameter chooses among them.

/// Boxes each operation by itself, so that a plain read does not pay for the size of an export.
fn get_v1<'a>(call: &'a Call<'a>) -> futures_util::future::BoxFuture<'a, Outcome> {
    if matches!(call.get("search"), Some("accurate" | "blur")) {
        Box::pin(listing::search(call))
    } else if call.get("show") == Some("all") {
        Box::pin(listing::detail(call))
    } else if call.says("beta") {
        Box::pin(listing::beta(call))
    } else if call.says("exportV2") {
        Box::pin(transfer::export(call, Layout::Listing))
    } else if call.says("export") {
        Box::pin(transfer::export(call, Layout::Apps))
    } else {
        Box::pin(content::read(call))
    }
}

async fn post_v1(call: &Call<'_>) -> Outcome {
    if call.says("import") {
        transfer::import(call).await
    } else if call.says("clone") {
        transfer::copy(call).await
    } else {
        content::publish(call).await
    }
}

async fn delete_v1(call: &Call<'_>) -> Outcome {
    if call.get("delType") == Some("ids") {
        content::remove_by_ids(call).await
    } else if call.says("beta") {
        content::stop_beta(call).await
    } else {
        content::remove(call).await
    }
}

async fn history_v1(call: &Call<'_>) -> Outcome {
    if call.get("search") == Some("accurate") { history::list(call).await } else { history::entry(call).await }
}
