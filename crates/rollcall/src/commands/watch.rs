use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::{Method, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use rollcall_operations::{Endpoint, Failure, Update};
use tokio::time::{sleep, timeout};

use super::Outcome;
use super::naming::Service;
use super::report::{Report, harmless, notice, pairs, print, time};
use crate::client::{Client, ClientError, decode};

/// The server sends something every 10 s.
const LONGEST_SILENCE: Duration = Duration::from_secs(25);
const RECONNECT_AFTER: Duration = Duration::from_millis(500);

#[derive(Debug, clap::Args)]
pub(crate) struct Watch {
    #[command(flatten)]
    of: Service,

    /// The name is a topic's
    #[arg(long)]
    topic: bool,

    #[command(flatten)]
    client: Client,
}

impl Watch {
    /// Runs until nobody reads its output. Once it has got through, it resumes whenever the stream breaks.
    pub(super) async fn run(self) -> Outcome {
        let (mut last, mut events) = (None, self.open(None).await?);
        loop {
            match self.follow(events, &mut last).await {
                Err(error) if error.may_pass() => notice(format_args!("{error}. Trying again.")),
                ended => return ended.map(|()| Report::NOTHING),
            }
            events = loop {
                sleep(RECONNECT_AFTER).await;
                match self.open(last.as_ref()).await {
                    Err(error) if error.may_pass() => {}
                    opened => break opened?,
                }
            };
            notice("Resumed.");
        }
    }

    async fn open(&self, last: Option<&Update>) -> Result<Incoming, ClientError> {
        let params = self.of.params_as(if self.topic { "topic" } else { "service" });
        let request = self.client.request(Method::GET, "/watch", &params);
        self.client
            .open(last.iter().fold(request, |request, last| request.header("last-event-id", &last.id)), Bytes::new())
            .await
    }

    async fn follow(&self, mut events: Incoming, last: &mut Option<Update>) -> Result<(), ClientError> {
        let (mut unread, mut is_failure) = (Vec::new(), false);
        loop {
            let frame =
                timeout(LONGEST_SILENCE, events.frame()).await.map_err(|late| self.client.unreachable(&late))?;
            let frame = frame.ok_or_else(|| self.client.unreachable(&std::io::Error::other("the stream ended")))?;
            let data = frame.map_err(|error| self.client.unreachable(&error))?.into_data().unwrap_or_default();
            for piece in data.split_inclusive(|&byte| byte == b'\n') {
                unread.extend_from_slice(piece);
                let Some(line) = unread.strip_suffix(b"\n") else { continue };
                is_failure |= line == b"event: failure";
                if let Some(json) = line.strip_prefix(b"data: ") {
                    if is_failure {
                        return Err(decode::<Failure>(StatusCode::OK, json)?.into());
                    }
                    let update = decode(StatusCode::OK, json)?;
                    if !print(&(self.client.report(&update, || describe(&update, last.as_ref())).text + "\n"))? {
                        return Ok(());
                    }
                    *last = Some(update);
                }
                unread.clear();
            }
        }
    }
}

fn describe(update: &Update, before: Option<&Update>) -> String {
    let endpoint = |sign: char, it: &Endpoint| {
        let health = if it.healthy { "healthy" } else { "unhealthy" };
        let values = if it.cluster.is_empty() {
            String::new()
        } else {
            format!("{health}  weight {}  {}  ", it.weight, it.cluster)
        };
        format!("{sign} {}  {values}{}", it.address, pairs(&it.metadata))
    };
    let mut lines = Vec::from_iter(update.snapshot.then(|| format!("snapshot: {} listed", update.added.len())));
    lines.extend(update.added.iter().map(|it| endpoint('+', it)));
    lines.extend(update.changed.iter().map(|it| endpoint('~', it)));
    lines.extend(update.removed.iter().map(|it| format!("- {}", it.address)));
    if update.channels != before.map_or(&[][..], |before| &before.channels) {
        lines.push(format!("channels: {}", update.channels.join(",")));
    }
    let now = time(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64);
    Vec::from_iter(lines.iter().map(|line| format!("{now}  {}", harmless(line.trim_end())))).join("\n")
}
