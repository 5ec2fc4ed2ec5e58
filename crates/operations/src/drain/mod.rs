//! Taking an instance out of every consumer's list, and knowing when that is done.

mod survey;

use std::sync::Arc;
use std::time::Duration;

use rollcall_access::{Action, Caller};
use rollcall_node::cluster::PATIENCE;
use rollcall_node::naming::resource;
use rollcall_registry::Address;
use rollcall_registry::journal::SubjectKind;
use rollcall_registry::services::ServiceKey;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use self::survey::Survey;
use crate::names::spellings;
use crate::{ClientInfo, Code, Failure, Operations};

const MAX_WAIT_MS: u64 = 60_000;
const MAX_POLL_INTERVAL_MS: u64 = 300_000;
const MAX_HOLDOUTS_NAMED: usize = 100;
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Patience {
    /// How long to hold the answer back while the drain is not done. At most 60,000.
    pub wait_ms: u64,
    /// The longest pause of the clients that poll this service and do not subscribe. At most 300,000.
    pub poll_interval_ms: u64,
}

impl Default for Patience {
    /// SDKs that poll are told to do so every 10 s.
    fn default() -> Self {
        Self { wait_ms: 0, poll_interval_ms: 10_000 }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct DrainProgress {
    /// Whether no consumer that the servers know of still holds the instance.
    pub done: bool,
    pub subscribers: usize,
    /// How many of them hold a list without it.
    pub acknowledged: usize,
    /// What is still in the way: the first 100.
    pub holdouts: Vec<Holdout>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Holdout {
    pub obstacle: Obstacle,
    /// Empty on a standalone server.
    pub node: String,
    pub client: Option<ClientInfo>,
    /// All of it in a sentence, for people.
    pub words: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    NodeUnreachable,
    /// The mark has not reached the node, or it has ended: by an undrain, or because another process has the address.
    StillListed,
    /// The node's subscribers may not have come back yet.
    NodeRestarted,
    /// The subscriber's SDK keeps its last list when it is sent an empty one.
    IgnoresEmptyList,
    Unacknowledged,
    /// A client that does not subscribe has read the old list, and is not due to read again yet.
    Polling,
}

impl Operations {
    pub(crate) fn answer_about_drains(self: &Arc<Self>) {
        self.answer(|this, survey: Survey| survey.take(&this.naming));
    }

    /// Marks the registration at `HOST:PORT` as drained, and then does as [`Operations::drain_progress`].
    pub async fn drain(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        address: &str,
        patience: Patience,
    ) -> Result<DrainProgress, Failure> {
        patience.check()?;
        let address = self.audit_at(caller, service, address, "drained").await?;
        // A node that does not answer is named among the holdouts.
        self.naming.set_drained(service, &address, true).await;
        Ok(self.await_drain(service, [address.clone(), address], patience).await)
    }

    pub async fn undrain(&self, caller: &Caller, service: &ServiceKey, address: &str) -> Result<(), Failure> {
        let address = self.audit_at(caller, service, address, "undrained").await?;
        if self.naming.set_drained(service, &address, false).await {
            return Ok(());
        }
        Err(Code::Unavailable.because(format_args!("the node that holds {address} did not answer; try again")))
    }

    /// Journals what is about to be done to an address, and returns that as it is registered.
    async fn audit_at(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        address: &str,
        verb: &str,
    ) -> Result<Address, Failure> {
        let (address, _) = self.registered_at(caller, service, address).await?;
        self.node().audit(caller, SubjectKind::Service, service.full(), format!("{verb} {address}"));
        Ok(address)
    }

    /// Who may still send calls to the address, on any node.
    pub async fn drain_progress(
        &self,
        caller: &Caller,
        service: &ServiceKey,
        address: &str,
        patience: Patience,
    ) -> Result<DrainProgress, Failure> {
        // Whoever may start a drain may see it through.
        caller.require(Action::Register, resource(service)).or(caller.require(Action::Read, resource(service)))?;
        patience.check()?;
        Ok(self.await_drain(service, spellings(address)?, patience).await)
    }

    async fn await_drain(&self, service: &ServiceKey, spellings: [Address; 2], patience: Patience) -> DrainProgress {
        let poll_interval = Duration::from_millis(patience.poll_interval_ms);
        let survey = Survey { service: service.full().clone(), spellings, poll_interval };
        let (deadline, mut pause) =
            (Instant::now() + Duration::from_millis(patience.wait_ms), Duration::from_millis(1));
        loop {
            let progress = self.survey_all(&survey).await;
            if progress.done || Instant::now() >= deadline || self.node().is_stopping() {
                return progress;
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    async fn survey_all(&self, survey: &Survey) -> DrainProgress {
        let answers = self.node().cluster().ask(survey, PATIENCE).await;
        let mut progress = DrainProgress::default();
        for member in answers.unreachable {
            let words = format!("node {} does not answer, so its subscribers may still hold it", member.address);
            progress.holdouts.push(Holdout {
                obstacle: Obstacle::NodeUnreachable,
                node: member.address,
                client: None,
                words,
            });
        }
        for (_, part) in answers.answered {
            progress.subscribers += part.subscribers;
            progress.acknowledged += part.acknowledged;
            progress.holdouts.extend(part.holdouts);
        }
        progress.holdouts.sort_by_key(|holdout| holdout.obstacle);
        progress.holdouts.truncate(MAX_HOLDOUTS_NAMED);
        DrainProgress { done: progress.holdouts.is_empty(), ..progress }
    }
}

impl Patience {
    fn check(self) -> Result<(), Failure> {
        let limits =
            [("wait_ms", self.wait_ms, MAX_WAIT_MS), ("poll_interval_ms", self.poll_interval_ms, MAX_POLL_INTERVAL_MS)];
        let broken = limits.into_iter().find(|(_, value, limit)| value > limit);
        broken.map_or(Ok(()), |(name, _, limit)| Err(Code::Invalid.because(format_args!("{name} is at most {limit}"))))
    }
}
