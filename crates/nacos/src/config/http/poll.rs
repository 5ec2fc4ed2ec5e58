//! The long poll of 1.x clients. While it is held it is a set of listeners with an outbox, and no thread.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use http::{HeaderValue, StatusCode};
use rollcall_config::{ConfigKey, Listen, Listener, Listens};
use rollcall_net::text;
use rollcall_node::Node;
use rollcall_registry::delivery::{Outbox, Rendered, RetryPolicy};
use rollcall_registry::{Address, ClientKind, NodeId, Profile};

use super::content::forbid_caching;
use crate::clipped;
use crate::config::namespace;
use crate::http::{Call, Outcome};
use crate::refusal::Refusal;

const MAX_RECORDS: usize = 10_000;
/// Room for that many records of the longest names.
pub(super) const MAX_BODY_BYTES: usize = 8 << 20;
const SHORTEST_HOLD: Duration = Duration::from_secs(10);
const LONGEST_HOLD: Duration = Duration::from_secs(600);
/// The answer leaves this long before the time that the client asked for.
const MARGIN: Duration = Duration::from_millis(500);

const FIELD_END: char = '\u{2}';
const RECORD_END: char = '\u{1}';

pub(super) async fn poll(call: &Call<'_>) -> Outcome {
    // Some clients encode it twice.
    let records = percent_encoding::percent_decode_str(call.required("Listening-Configs")?).decode_utf8_lossy();
    let (wanted, hold) = (read_records(&records)?, hold(call)?);
    let node = call.nacos.node();
    let once = RetryPolicy { ack_timeout: Duration::ZERO, pause: Duration::ZERO, attempts: 1 };
    let mut outbox = Outbox::new(once, Arc::clone(node.journal()));
    let mut listens = Listens::new(&call.nacos.configs, Arc::new(profile(call)));
    let outdated = listens.add(&call.caller, &wanted, call.client_tag(), &mut outbox)?;
    let Some(hold) = hold.filter(|_| outdated.is_empty()) else {
        return answer(call, outdated.iter().map(|listen| (&listen.key, listen.spelling)));
    };
    let changed = tokio::select! {
        changed = poll_fn(|context| poll_changed(&mut outbox, node, context)) => changed,
        () = tokio::time::sleep(hold) => Vec::new(),
        () = call.nacos.tasks.stopping() => Vec::new(),
    };
    answer(call, changed.iter().map(|listener| (&listener.key, &*listener.spelling)))
}

fn poll_changed(outbox: &mut Outbox<Arc<Listener>>, node: &Node, context: &Context<'_>) -> Poll<Vec<Arc<Listener>>> {
    let (now, mut changed) = (node.now(), Vec::new());
    while let Some((push, listener)) = outbox.next(now, context.waker(), |_, listener, _| {
        listener.notice().map_or(Rendered::Nothing, |revision| Rendered::Message(revision, Arc::clone(listener)))
    }) {
        // A lost answer needs no retry: the next poll compares MD5s again.
        outbox.answered(push, true, now);
        changed.push(listener);
    }
    if changed.is_empty() { Poll::Pending } else { Poll::Ready(changed) }
}

pub(crate) fn read_records(records: &str) -> Result<Vec<Listen<'_>>, Refusal> {
    let records = records.split(RECORD_END).filter(|record| !record.trim().is_empty());
    if !(1..=MAX_RECORDS).contains(&records.clone().count()) {
        return Err(Refusal::invalid(format_args!("Listening-Configs must name 1 to {MAX_RECORDS} configs")));
    }
    let listens = records.map(|record| {
        let (data_id, group, held_md5, spelling) = match record.splitn(5, FIELD_END).collect::<Vec<_>>()[..] {
            [data_id, group, md5] => (data_id, group, md5, ""),
            [data_id, group, md5, tenant] => (data_id, group, md5, tenant),
            _ => {
                return Err(Refusal::invalid("a record of Listening-Configs is dataId, group, MD5 and perhaps tenant"));
            }
        };
        Ok(Listen { key: ConfigKey::new(namespace(spelling), group, data_id)?, spelling, held_md5 })
    });
    listens.collect()
}

/// `None` if the client wants its answer at once.
fn hold(call: &Call<'_>) -> Result<Option<Duration>, Refusal> {
    let Some(asked) = call.request.header("long-pulling-timeout") else { return Ok(None) };
    let millis =
        asked.trim().parse().map_err(|_| Refusal::invalid("Long-Pulling-Timeout must be a number of milliseconds"))?;
    let at_once =
        call.request.header("long-pulling-timeout-no-hangup").is_some_and(|word| word.eq_ignore_ascii_case("true"));
    Ok((!at_once).then(|| hold_within(millis)))
}

fn hold_within(timeout_ms: u64) -> Duration {
    Duration::from_millis(timeout_ms).saturating_sub(MARGIN).clamp(SHORTEST_HOLD, LONGEST_HOLD)
}

fn profile(call: &Call<'_>) -> Profile {
    let (node, request) = (call.nacos.node(), call.request);
    Profile {
        id: request.peer.to_string().into(),
        kind: ClientKind::Connection,
        origin: NodeId(node.store().node_id()),
        address: Address::new(call.client_ip(), request.peer.port()),
        agent: clipped(request.header("user-agent").unwrap_or_default()),
        app: clipped(request.header("client-appname").unwrap_or_default()),
        since_epoch_ms: node.now().epoch_ms,
    }
}

pub(crate) fn write_records<'a>(changed: impl Iterator<Item = (&'a ConfigKey, &'a str)>) -> String {
    let records = changed.map(|(key, spelling)| match spelling.trim() {
        "" => format!("{}{FIELD_END}{}{RECORD_END}", key.data_id(), key.group()),
        _ => format!("{}{FIELD_END}{}{FIELD_END}{spelling}{RECORD_END}", key.data_id(), key.group()),
    });
    form_urlencoded::byte_serialize(records.collect::<String>().as_bytes()).collect()
}

fn answer<'a>(call: &Call<'_>, changed: impl Iterator<Item = (&'a ConfigKey, &'a str)> + Clone) -> Outcome {
    let encoded = write_records(changed.clone());
    let mut response = text(StatusCode::OK, if encoded.is_empty() { String::new() } else { format!("{encoded}\n") });
    forbid_caching(response.headers_mut());
    // The oldest clients poll without waiting, and look for the answer in headers.
    if call.request.header("long-pulling-timeout").is_none() {
        let listed = changed.map(|(key, _)| format!("{}:{};", key.data_id(), key.group())).collect();
        for (name, value) in [("probe-modify-response", listed), ("probe-modify-response-new", encoded)] {
            HeaderValue::try_from(value).ok().and_then(|value| response.headers_mut().insert(name, value));
        }
    }
    Ok(response)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_hold_ends_just_before_the_clients_timeout_and_stays_in_its_range() {
        let holds = [0, 10_501, 30_000, 600_500, u64::MAX].map(|timeout| super::hold_within(timeout).as_millis());
        assert_eq!(holds, [10_000, 10_001, 29_500, 600_000, 600_000]);
    }
}
