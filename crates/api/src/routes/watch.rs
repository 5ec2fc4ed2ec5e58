//! A watch as server-sent events.

use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use rollcall_net::{Response, event_stream};
use rollcall_operations::{Code, Failure, Subject, Update, Watch, Watched};
use serde::Serialize;
use tokio::time::timeout;

use super::journal::{Named, Unwatchable};
use crate::input::LastEventId;
use crate::openapi::Description;
use crate::{Call, Output, Query, Route};

/// Keeps proxies from closing a quiet stream, and lets each end notice that the other is gone.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

struct Updates(Response);

impl Output for Updates {
    fn into_response(self) -> Response {
        self.0
    }

    fn describe(description: &mut Description<'_>) {
        description.gives::<Update>("text/event-stream");
    }
}

pub(super) fn routes() -> Vec<Route> {
    vec![Route::get("/watch", "Follow a service or a topic: a snapshot, and then changes", watch)]
}

async fn watch(call: Call, (Query(named), LastEventId(id)): (Query<Named>, LastEventId)) -> Result<Updates, Failure> {
    let watched = match named.subject(Unwatchable::default())? {
        Subject::Service(name) => Watched::Service(name.key()?),
        Subject::Topic { topic } => Watched::Topic(topic.parse()?),
        _ => return Err(Code::Invalid.because("only a service or a topic can be watched")),
    };
    let watch = call.operations.watch(&call.caller, watched, id.as_deref())?;
    let opening = stream::iter([Bytes::from_static(b"retry: 1000\n\n")]);
    let events = stream::unfold(Some(watch), next_event);
    Ok(Updates(event_stream(opening.chain(events).take_until(call.fronts.stopping()))))
}

async fn next_event(watch: Option<Watch>) -> Option<(Bytes, Option<Watch>)> {
    let mut watch = watch?;
    Some(match timeout(KEEP_ALIVE, watch.next()).await {
        Err(_) => (Bytes::from_static(b":\n\n"), Some(watch)),
        Ok(Err(failure)) => (event("event: failure", &failure)?, None),
        Ok(Ok(update)) => {
            let name = if update.snapshot { "snapshot" } else { "change" };
            (event(&format!("event: {name}\nid: {}", update.id), &update)?, Some(watch))
        }
    })
}

fn event(fields: &str, data: &impl Serialize) -> Option<Bytes> {
    Some(format!("{fields}\ndata: {}\n\n", serde_json::to_string(data).ok()?).into())
}
