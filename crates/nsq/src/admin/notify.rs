//! Tells the operator's endpoint of each action.

use std::sync::Arc;
use std::time::SystemTime;

use http::Method;
use http::header::CONTENT_TYPE;
use rollcall_access::Caller;
use rollcall_net::Tasks;
use serde::Serialize;
use tokio::sync::mpsc;

use crate::upstream::{Endpoint, Upstream, successful};

const MAX_WAITING: usize = 1024;

/// The request that asked for an action.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Origin {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub user: String,
    pub user_agent: String,
    pub url: String,
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct Notice<'a> {
    pub(super) action: &'a str,
    pub(super) topic: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) channel: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) node: Option<&'a str>,
}

#[derive(Serialize)]
struct Notification<'a> {
    #[serde(flatten)]
    notice: Notice<'a>,
    #[serde(flatten)]
    origin: &'a Origin,
    timestamp: u64,
    remote_ip: String,
    via: &'a str,
}

pub(super) struct Notifier {
    waiting: mpsc::Sender<Vec<u8>>,
    hostname: String,
}

impl Notifier {
    /// Sends in order, one at a time. When `tasks` stop, those still waiting are sent until one fails.
    pub(super) fn start(endpoint: Endpoint, upstream: Arc<Upstream>, hostname: String, tasks: &Tasks) -> Self {
        let (waiting, mut queue) = mpsc::channel::<Vec<u8>>(MAX_WAITING);
        let stopping = tasks.stopping();
        tasks.spawn(async move {
            let mut stopping = std::pin::pin!(stopping);
            loop {
                let (body, stopped) = tokio::select! {
                    biased;
                    () = &mut stopping => (queue.try_recv().ok(), true),
                    body = queue.recv() => (body, false),
                };
                let Some(body) = body else { return };
                let request = endpoint.request(Method::POST, None).header(CONTENT_TYPE, "application/json");
                if let Err(error) = upstream.send(request, body.into()).await.and_then(successful) {
                    tracing::warn!(%error, "an NSQ action's notification was not delivered");
                    if stopped {
                        return;
                    }
                }
            }
        });
        Self { waiting, hostname }
    }

    pub(super) fn notify(&self, notice: Notice<'_>, caller: &Caller, origin: &Origin) {
        let timestamp = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let remote_ip = caller.address().to_string();
        let body = serde_json::to_vec(&Notification { notice, origin, timestamp, remote_ip, via: &self.hostname });
        if !body.is_ok_and(|body| self.waiting.try_send(body).is_ok()) {
            tracing::warn!(notice.action, notice.topic, "a notification was dropped: {MAX_WAITING} are waiting");
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rollcall_access::OutboundPolicy;

    use super::*;
    use crate::upstream::{Timeouts, Tls};

    /// It never yields, so nothing is sent.
    #[tokio::test]
    async fn a_notification_past_the_limit_is_dropped() {
        let endless = Timeouts { connect: Duration::ZERO, request: Duration::ZERO };
        let upstream = Upstream::new(OutboundPolicy::default(), Tls::default(), endless);
        let notifier =
            Notifier::start("http://127.0.0.1:0".parse().unwrap(), upstream, "here".into(), &Tasks::default());
        let notice = Notice { action: "pause_topic", topic: "orders", channel: None, node: None };
        for sent in 1..=MAX_WAITING + 1 {
            notifier.notify(notice, &Caller::server(), &Origin::default());
            assert_eq!(notifier.waiting.max_capacity() - notifier.waiting.capacity(), sent.min(MAX_WAITING));
        }
    }
}
