//! How far a drain has come on one node.

use std::time::Duration;

use foldhash::HashMap;
use rollcall_node::cluster::Question;
use rollcall_node::naming::Naming;
use rollcall_registry::delivery::Interest;
use rollcall_registry::services::{Host, Services, Unlisted};
use rollcall_registry::{Address, ClientKind, Name, Subject, Tick};
use serde::{Deserialize, Serialize};

use super::MAX_HOLDOUTS_NAMED;
use crate::{ClientInfo, DrainProgress, Holdout, Obstacle};

/// A poll takes time, and so does acting on it.
const POLL_MARGIN: Duration = Duration::from_secs(1);
/// By then the SDKs that were subscribed before a restart have mostly subscribed again.
const TIME_TO_RESUBSCRIBE: Duration = Duration::from_secs(15);
/// By their agents' beginnings. Node's SDK calls itself by this version of Java's.
const IGNORE_AN_EMPTY_LIST: [&str; 4] =
    ["Nacos-Go-Client", "Nacos-Python-Client", RUST_SDK, "Nacos-Java-Client:v1.0.0"];
/// It also ignores a list in which no instance can be called.
const RUST_SDK: &str = "Nacos-Rust-Client";

#[derive(Serialize, Deserialize)]
pub(super) struct Survey {
    pub(super) service: Name,
    pub(super) spellings: [Address; 2],
    pub(super) poll_interval: Duration,
}

impl Question for Survey {
    const NAME: &'static str = "drain-progress";
    type Answer = DrainProgress;
}

struct Findings {
    node: String,
    now: Tick,
    progress: DrainProgress,
}

impl Findings {
    fn hold(&mut self, obstacle: Obstacle, subscriber: Option<&Interest>, words: &str) {
        if self.progress.holdouts.len() < MAX_HOLDOUTS_NAMED {
            let client = subscriber.map(|interest| ClientInfo::on(&self.node, &interest.subscriber));
            let who = client.as_ref().map(|client| format!("subscriber {} ({}) ", client.id, client.agent));
            let place = if self.node.is_empty() { String::new() } else { format!("on node {}: ", self.node) };
            let words = format!("{place}{}{words}", who.unwrap_or_default());
            self.progress.holdouts.push(Holdout { obstacle, node: self.node.clone(), client, words });
        }
    }
}

impl Survey {
    pub(super) fn take(&self, naming: &Naming) -> DrainProgress {
        let node = naming.node();
        let (now, progress) = (node.now().tick, DrainProgress::default());
        let mut findings = Findings { node: node.cluster().this_member().address, now, progress };
        if node.ran_before() && now < Tick::START + TIME_TO_RESUBSCRIBE {
            findings.hold(
                Obstacle::NodeRestarted,
                None,
                "the server has just restarted, and subscribers may be missing",
            );
        }
        naming.registry().read(&self.service, |subject| self.examine(subject, &mut findings));
        findings.progress
    }

    fn examine(&self, subject: &Subject<Services>, findings: &mut Findings) {
        findings.progress.subscribers = subject.subscriber_count();
        let mut listed = subject.hosts();
        listed.retain(|host| host.instance.enabled);
        if listed.iter().any(|host| self.spellings.contains(&host.instance.address)) {
            let words = "it is still listed: it was undrained, a new process has registered there, or the mark is late";
            return findings.hold(Obstacle::StillListed, None, words);
        }
        let unlisted = subject.unlisted(&self.spellings);
        let next_poll = |last: Tick| last + self.poll_interval + POLL_MARGIN;
        if let Some(poll) = unlisted.last_poll.filter(|poll| findings.now < next_poll(poll.at)) {
            let left = (next_poll(poll.at) - findings.now).as_secs() + 1;
            let words =
                format!("clients that poll, the last from {}, are given {left} s more to read again", poll.from);
            findings.hold(Obstacle::Polling, None, &words);
        }

        let mut verdicts = HashMap::default();
        for subscription in subject.subscriptions() {
            let interest = subscription.interest();
            let agent = IGNORE_AN_EMPTY_LIST.iter().find(|sdk| interest.subscriber.agent.starts_with(**sdk));
            let keeps_it = agent.is_some_and(|&sdk| {
                let clusters = &*interest.filter;
                *verdicts
                    .entry((sdk, clusters))
                    .or_insert_with(|| is_left_with_nothing(sdk, clusters, &listed, &unlisted))
            });
            // Whoever is pushed to over UDP polls as well, and a datagram may never get through.
            let has_polled = interest.subscriber.kind == ClientKind::Lease && findings.now >= next_poll(unlisted.at);
            if keeps_it {
                let words =
                    "is left with no instance, and its SDK then keeps the old list; start another instance first";
                findings.hold(Obstacle::IgnoresEmptyList, Some(interest), words);
            } else if subscription.acknowledged() >= unlisted.version || has_polled {
                findings.progress.acknowledged += 1;
            } else {
                findings.hold(Obstacle::Unacknowledged, Some(interest), "has not acknowledged a list without it");
            }
        }
    }
}

/// Whether a subscriber to `clusters` could see the instance, and now gets a list that its SDK takes for empty.
fn is_left_with_nothing(sdk: &str, clusters: &str, listed: &[Host<'_>], unlisted: &Unlisted) -> bool {
    let sees = |cluster: &str| clusters.is_empty() || clusters.split(',').any(|wanted| wanted == cluster);
    let counts = |Host { instance, .. }: &Host<'_>| sdk != RUST_SDK || (instance.healthy && instance.weight.0 > 0.0);
    unlisted.cluster.as_deref().is_none_or(sees)
        && !listed.iter().any(|host| sees(&host.instance.cluster) && counts(host))
}
