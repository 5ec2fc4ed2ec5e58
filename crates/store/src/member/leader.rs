//! Writes and fresh reads, which go through the leader wherever it is.

use std::sync::Arc;
use std::time::Duration;

use openraft::ReadPolicy;
use openraft::async_runtime::WatchReceiver;
use openraft::errors::{ClientWriteError, RaftError};
use rollcall_peer::{Request, Roster, SILENCE, View};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout};

use super::Member;
use crate::raft::{Batch, time_for};
use crate::transaction::Step;
use crate::{Outcome, StoreError};

/// How long a read or a write waits for a leader. It covers an election, and finding out that nodes have fallen silent.
const PATIENCE: Duration = Duration::from_secs(5);
/// Without a majority in contact a write fails after this, which is before an SDK gives up on it.
const PATIENCE_WHEN_CUT_OFF: Duration = Duration::from_secs(2);
/// If a majority is in contact and still no leader is for this long, the leader is behind a broken link.
const LEADERLESS: Duration = Duration::from_secs(6);
const RETRY_PAUSE: Duration = Duration::from_millis(25);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// Reads now show every write that was acknowledged before the call, on any node.
    Current,
    /// No leader can be had, so what this node holds may be behind.
    OwnCopy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Leadership {
    /// Set only if it is in contact.
    pub(super) leader: Option<u64>,
    /// No leader that has a majority is to be expected.
    pub(super) cut_off: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Forward(pub(super) Arc<[Vec<Step>]>);

#[derive(Serialize, Deserialize)]
pub(super) enum Written {
    At {
        index: u64,
        outcomes: Vec<Outcome>,
    },
    /// Nothing was written.
    Declined,
    Unknown,
}

impl Request for Forward {
    const NAME: &'static str = "write";
    type Reply = Written;
}

#[derive(Serialize, Deserialize)]
pub(super) struct ReadPoint;

impl Request for ReadPoint {
    const NAME: &'static str = "read-point";
    type Reply = Option<u64>;
}

impl Member {
    /// The leader, if it is in contact.
    pub fn leader(&self) -> Option<u64> {
        self.leadership.borrow().leader
    }

    pub(super) fn update_card(&self) {
        let (stored, lineage) = (self.engine.state.members_if_at_rest(), self.lineage.borrow().clone());
        let roster = stored.map(|stored| Roster {
            edition: stored.log_id().map_or(0, |since| since.index + 1),
            addresses: stored.nodes().map(|(id, node)| (*id, node.addr.clone())).collect(),
            voters: stored.membership().get_joint_config().clone(),
        });
        self.peers.edit_card(|card| {
            card.roster = roster.unwrap_or_else(|| std::mem::take(&mut card.roster));
            card.cluster = lineage.as_ref().map(|lineage| lineage.cluster);
            card.replaces = lineage.map(|lineage| lineage.replaces).unwrap_or_default();
        });
    }

    /// Keeps the card and the leadership current.
    pub(super) async fn track_leader(self: Arc<Self>) {
        let (mut views, mut led) = (self.peers.watch(), Instant::now());
        loop {
            let mut metrics = self.engine.running().map(|raft| raft.server_metrics());
            let named = metrics.as_mut().and_then(|metrics| metrics.borrow_and_update().current_leader);
            self.update_card();
            let (leader, has_quorum) = {
                let view = views.borrow_and_update();
                (named.filter(|&leader| view.reaches(leader)), view.has_quorum() || !view.has_tried_everyone())
            };
            if leader.is_some() || !has_quorum {
                led = Instant::now();
            }
            let now = Leadership { leader, cut_off: !has_quorum || led.elapsed() > LEADERLESS };
            let before = *self.leadership.borrow();
            if now != before {
                self.leadership.send_replace(now);
            }
            if let Some(leader) = leader.filter(|_| leader != before.leader) {
                tracing::info!(
                    leader = format!("{leader:016x}"),
                    this_node = leader == self.id,
                    "there is a new leader"
                );
            }
            let raft_changed = async {
                if let Some(metrics) = &mut metrics
                    && metrics.changed().await.is_ok()
                {
                    return;
                }
                std::future::pending().await
            };
            tokio::select! {
                biased;
                _ = views.changed() => {}
                () = raft_changed => {}
                () = sleep(4 * RETRY_PAUSE) => {}
            }
        }
    }

    /// Returns once the batch is applied here. `since` is when the first of its transactions was queued.
    pub(crate) async fn write(&self, batch: Batch, since: Instant) -> Result<Vec<Outcome>, StoreError> {
        let patience = PATIENCE + self.time_for_disks() + time_for(batch.weight());
        loop {
            let Leadership { leader, cut_off } = *self.leadership.borrow();
            let written = match leader {
                None => Written::Declined,
                Some(leader) if leader == self.id => self.write_as_leader(batch.clone()).await,
                Some(leader) => match self.peers.call(leader, &Forward(batch.0.clone()), patience).await {
                    Ok(written) => written,
                    Err(error) if error.had_no_effect() => Written::Declined,
                    Err(_) => Written::Unknown,
                },
            };
            match written {
                Written::At { index, outcomes } if timeout(patience, self.apply_through(index)).await == Ok(true) => {
                    return Ok(outcomes);
                }
                Written::At { .. } | Written::Unknown => return Err(StoreError::Unconfirmed),
                Written::Declined => self.pause(since, cut_off).await?,
            }
        }
    }

    /// What earlier writes add to any wait for the leader.
    fn time_for_disks(&self) -> Duration {
        self.engine.state.busy_until().saturating_duration_since(Instant::now())
    }

    async fn pause(&self, since: Instant, cut_off: bool) -> Result<(), StoreError> {
        let deadline = match cut_off {
            true => since + PATIENCE_WHEN_CUT_OFF,
            false => since.max(self.engine.state.busy_until()) + PATIENCE,
        };
        if Instant::now() > deadline {
            return Err(self.engine.state.disk.health().err().unwrap_or(StoreError::NoQuorum));
        }
        sleep(RETRY_PAUSE).await;
        Ok(())
    }

    pub(super) async fn write_as_leader(&self, batch: Batch) -> Written {
        let able = !self.must_grow() && self.peers.view(View::has_quorum);
        let Some(raft) = self.engine.running().filter(|_| able) else { return Written::Declined };
        match timeout(SILENCE + self.time_for_disks() + time_for(batch.weight()), raft.client_write(batch)).await {
            Ok(Ok(response)) => Written::At { index: response.log_id.index, outcomes: response.data },
            Ok(Err(RaftError::APIError(ClientWriteError::ForwardToLeader(_)))) => Written::Declined,
            _ => Written::Unknown,
        }
    }

    pub(super) async fn apply_through(&self, index: u64) -> bool {
        let Some(raft) = self.engine.running() else { return false };
        raft.wait(None).applied_index_at_least(Some(index), "catching up").await.is_ok()
    }

    pub(crate) async fn catch_up(&self) -> Result<Freshness, StoreError> {
        let patience = PATIENCE + self.time_for_disks();
        timeout(patience, self.reads.share(|| self.read_round())).await.map_err(|_| StoreError::NoQuorum)
    }

    pub(crate) async fn catch_up_to_write(&self) -> Result<(), StoreError> {
        let since = Instant::now();
        while self.catch_up().await? != Freshness::Current {
            self.pause(since, true).await?;
        }
        Ok(())
    }

    async fn read_round(&self) -> Freshness {
        let mut changes = self.leadership.subscribe();
        loop {
            let Leadership { leader, cut_off } = *changes.borrow_and_update();
            if let Some(leader) = leader {
                tokio::select! {
                    biased;
                    confirmed = self.confirm_with(leader) => if confirmed { return Freshness::Current },
                    _ = changes.changed() => continue,
                }
            }
            if cut_off {
                return Freshness::OwnCopy;
            }
            timeout(RETRY_PAUSE, changes.changed()).await.ok();
        }
    }

    async fn confirm_with(&self, leader: u64) -> bool {
        let point = match leader == self.id {
            true => self.read_point_as_leader().await,
            false => self.peers.call(leader, &ReadPoint, SILENCE).await.ok().flatten(),
        };
        match point {
            Some(index) => self.apply_through(index).await,
            None => false,
        }
    }

    /// How much of the log a reader has to have applied, once a majority has confirmed that this node still leads.
    pub(super) async fn read_point_as_leader(&self) -> Option<u64> {
        let raft = self.engine.running().filter(|_| self.peers.view(View::has_quorum))?;
        let linearizer = timeout(SILENCE, raft.get_read_linearizer(ReadPolicy::ReadIndex)).await.ok()?.ok()?;
        Some(linearizer.read_log_id().index())
    }
}
