//! Backups of the durable state, taken and restored while the server runs.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderValue, StatusCode};
use rollcall_access::{Action, Resource, has_first_admin, holds_logouts, is_made_at_first_start};
use rollcall_net::{Body, Response, respond};
use rollcall_operations::{Code, Failure};
use rollcall_registry::journal::SubjectKind;
use rollcall_store::backup::{Backup, BackupError, Contents, Fate};
use rollcall_store::{Freshness, Key, MAX_TRANSACTION_BYTES, Outcome};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use crate::{Call, Json, Query, Route};

/// The database cannot reuse its pages while a backup is read, so a caller that stops reading is given up.
const PATIENCE_WITH_A_READER: Duration = Duration::from_secs(60);
const ATTEMPTS: usize = 5;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/backup", "A backup of the durable state as of one moment: gzip around lines of JSON", back_up),
        Route::post("/restore", "Make the durable state that of the backup in the body, wholly or not at all", restore)
            .for_administrators()
            .taking(MAX_TRANSACTION_BYTES),
    ]
}

#[derive(Deserialize, JsonSchema)]
struct Taking {
    /// Without a leader, take this node's own copy, which may lack the last writes.
    #[serde(default)]
    allow_stale: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Restoring {
    /// Go ahead even though the server holds data, which is lost.
    #[serde(default)]
    replace: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct BackupSummary {
    pub taken_epoch_ms: u64,
    /// The number of the last transaction in it.
    pub revision: u64,
    /// By table.
    pub rows: BTreeMap<String, u64>,
}

impl From<Contents> for BackupSummary {
    fn from(Contents { taken_epoch_ms, revision, rows_by_table }: Contents) -> Self {
        Self { taken_epoch_ms, revision, rows: rows_by_table }
    }
}

struct Pipe(mpsc::Sender<Bytes>);

impl io::Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent =
            Handle::current().block_on(self.0.send_timeout(Bytes::copy_from_slice(bytes), PATIENCE_WITH_A_READER));
        sent.map(|()| bytes.len()).map_err(|_| io::Error::other("the caller stopped reading"))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

async fn back_up(call: Call, Query(Taking { allow_stale }): Query<Taking>) -> Result<Response, Failure> {
    call.caller.require(Action::Read, Resource::Server)?;
    let node = call.operations.node();
    if node.store().catch_up().await? != Freshness::Current && !allow_stale {
        return Err(Code::Unavailable
            .because("there is no leader, so this node may lack writes; --allow-stale takes what it has"));
    }
    let (image, now, (pipe, mut pieces)) = (node.store().image()?, node.now(), mpsc::channel(4));
    node.audit(&call.caller, SubjectKind::Server, &"backup".into(), "took a backup");
    // Ends with the backup, or when the reply is dropped.
    spawn_blocking(move || {
        image
            .write_backup(now.epoch_ms, Pipe(pipe))
            .inspect_err(|error| tracing::warn!(%error, "a backup is incomplete"))
    });
    let pieces = stream::poll_fn(move |context| pieces.poll_recv(context)).take_until(call.fronts.stopping());
    Ok(respond(StatusCode::OK, const { HeaderValue::from_static("application/gzip") }, Body::streaming(pieces)))
}

async fn restore(call: Call, (Query(how), file): (Query<Restoring>, Bytes)) -> Result<Json<BackupSummary>, Failure> {
    let (node, backup) = (call.operations.node(), Arc::new(off_thread(move || Backup::read(&file[..])).await?));
    // A backup from a server that asked for no credentials must not lock the operator out of one that does.
    let own = if has_first_admin(backup.contents.rows_by_table.keys().map(String::as_str)) {
        Fate::Spare
    } else {
        Fate::Kept
    };
    let fate = move |table: &str, key: &Key| match table {
        _ if is_made_at_first_start(table, key) => own,
        _ if holds_logouts(table) => Fate::Kept,
        _ => Fate::Lost,
    };
    for _ in 0..ATTEMPTS {
        node.store().catch_up_to_write().await?;
        let (present, planned) = (node.store().image()?, Arc::clone(&backup));
        let plan = off_thread(move || planned.restoration(present, fate)).await?;
        if !how.replace && !plan.lost_by_table.is_empty() {
            let rows = Vec::from_iter(plan.lost_by_table.iter().map(|(table, rows)| format!("{rows} in {table}")));
            let rows = rows.join(", ");
            return Err(
                Code::Conflict.because(format_args!("the server holds rows already ({rows}); --replace discards them"))
            );
        }
        if node.store().commit(plan.transaction).await? != Outcome::Conflict {
            let what = format!("restored a backup of revision {}", backup.contents.revision);
            node.audit(&call.caller, SubjectKind::Server, &"backup".into(), what);
            return Ok(Json(backup.contents.clone().into()));
        }
    }
    Err(Code::Conflict
        .because("other writes kept getting in between, and nothing was restored; stop them and try again"))
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, BackupError> + Send + 'static,
) -> Result<T, Failure> {
    spawn_blocking(work).await.map_err(|error| Code::Unavailable.because(error))?.map_err(failure)
}

pub fn failure(error: BackupError) -> Failure {
    match error {
        BackupError::Store(error) => error.into(),
        BackupError::TooLarge => Code::TooLarge.because(error),
        BackupError::DirectoryInUse(_) => Code::Conflict.because(error),
        _ => Code::Invalid.because(error),
    }
}
