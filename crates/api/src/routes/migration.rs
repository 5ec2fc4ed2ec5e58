use rollcall_migration::{Batch, receive};

use crate::{Call, Json, Route};

/// Room for the largest config and its predecessor, with every other byte escaped.
const MAX_BATCH_BYTES: usize = 96 << 20;

pub(super) fn routes() -> Vec<Route> {
    let summary = "Compare items of another registry with what is here, write them, and give a verdict for each";
    let answer =
        async |call: Call, Json(batch): Json<Batch>| receive(&call.operations, &call.caller, batch).await.map(Json);
    vec![Route::post("/migration", summary, answer).for_administrators().taking(MAX_BATCH_BYTES)]
}
