use std::time::Duration;

use http::Method;
use rollcall_node::parse_duration;
use rollcall_operations::{DrainProgress, Evicted};
use tokio::time::{Instant, sleep, timeout};

use super::Outcome;
use super::naming::Instance;
use super::report::{harmless, notice, progress_bar};
use crate::client::{Client, ClientError};

/// How long the server holds each answer back, and so how often the progress bar moves.
const STEP: Duration = Duration::from_millis(250);
/// Longer than a server waits for the other nodes.
const TIME_TO_ANSWER: Duration = Duration::from_secs(10);

#[derive(Debug, clap::Args)]
pub(crate) struct Waiting {
    /// How long to wait for the consumers. The instance stays drained whatever comes of it
    #[arg(long, default_value = "20s", value_name = "TIME", value_parser = parse_duration)]
    timeout: Duration,

    /// The longest pause of the clients that poll the service and do not subscribe
    #[arg(long, default_value = "10s", value_name = "TIME", value_parser = parse_duration)]
    poll_interval: Duration,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Drain {
    #[command(flatten)]
    instance: Instance,

    #[command(flatten)]
    waiting: Waiting,

    #[command(flatten)]
    client: Client,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Undrain {
    #[command(flatten)]
    instance: Instance,

    #[command(flatten)]
    client: Client,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Evict {
    /// As `rollcall clients` and `rollcall instances` show it
    #[arg(value_name = "CLIENT")]
    id: String,

    #[command(flatten)]
    client: Client,
}

impl Waiting {
    /// Sets the mark once, and follows it until it is done or the time is up. It rides out a restart of the server.
    pub(super) async fn drain(&self, client: &Client, instance: &Instance) -> Result<DrainProgress, ClientError> {
        let (began, poll_interval) = (Instant::now(), self.poll_interval.as_millis().to_string());
        let bar = progress_bar("{bar:24} {pos}/{len} subscribers  {wide_msg}", 0);
        let mut method = Method::PUT;
        loop {
            let wait = STEP.min(self.timeout.saturating_sub(began.elapsed())).as_millis().to_string();
            let params = [instance.params(), vec![("wait_ms", &wait), ("poll_interval_ms", &poll_interval)]].concat();
            let answer = timeout(TIME_TO_ANSWER, client.call::<DrainProgress>(method.clone(), "/drain", &params)).await;
            let is_late = began.elapsed() >= self.timeout;
            match answer.unwrap_or_else(|silence| Err(client.unreachable(&silence))) {
                Ok(progress) if !progress.done && !is_late => {
                    bar.set_length(progress.subscribers as u64);
                    bar.set_position(progress.acknowledged as u64);
                    bar.set_message(progress.holdouts.first().map_or(String::new(), |it| harmless(&it.words).into()));
                    method = Method::GET;
                }
                Err(error) if error.may_pass() && !is_late => {
                    bar.set_message(harmless(&error.to_string()).into_owned());
                    sleep(STEP).await;
                }
                outcome => return outcome,
            }
        }
    }
}

pub(super) fn verdict(address: &str, progress: &DrainProgress) -> Vec<String> {
    let DrainProgress { acknowledged, subscribers, .. } = progress;
    let state = if progress.done { "is drained" } else { "may still get calls" };
    let headline = format!("{address} {state}: {acknowledged} of {subscribers} subscribers hold a list without it.");
    let holdouts = progress.holdouts.iter().map(|holdout| format!("  {}", harmless(&holdout.words)));
    [headline].into_iter().chain(holdouts).collect()
}

impl Drain {
    pub(super) async fn run(self) -> Outcome {
        let progress = self.waiting.drain(&self.client, &self.instance).await?;
        Ok(self
            .client
            .report(&progress, || verdict(&self.instance.address, &progress).join("\n"))
            .amiss_unless(progress.done))
    }
}

impl Undrain {
    pub(super) async fn run(self) -> Outcome {
        self.client.call::<()>(Method::DELETE, "/drain", &self.instance.params()).await?;
        Ok(self.client.confirm(format_args!("{} is not drained any more.", self.instance.address)))
    }
}

impl Evict {
    pub(super) async fn run(self) -> Outcome {
        let evicted: Evicted = self.client.call(Method::DELETE, "/client", &[("id", &self.id)]).await?;
        evicted
            .unreachable
            .iter()
            .for_each(|node| notice(format_args!("{node} did not answer, and may still list it.")));
        let words = || format!("Evicted {}. If its program is still running, it will come back.", harmless(&self.id));
        Ok(self.client.report(&evicted, words).amiss_unless(evicted.unreachable.is_empty()))
    }
}
