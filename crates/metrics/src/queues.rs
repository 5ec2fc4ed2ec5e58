//! NSQ's depths and message counts, summed over the nsqd nodes.
//!
//! A sum of the nodes' own counters would fall whenever one restarts or fails to answer, which Prometheus would read as
//! a burst of messages. So each node's rise since the last reading is added to totals that are kept here.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use compact_str::CompactString;
use foldhash::HashMap;
use rollcall_access::{Action, Caller, Resource};
use rollcall_nsq::admin::{Admin, AdminError, Partial, TopicStats};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::exposition::Exposition;

/// Topics and channels together. The deepest are shown.
const MAX_QUEUES: usize = 10_000;
/// Such channels are named at random, so a topic's are shown as one.
const EPHEMERAL: &str = "#ephemeral";
const FORGET_AFTER: Duration = Duration::from_secs(3600);

/// A topic, and for a channel its name.
type Queue = (CompactString, Option<CompactString>);
/// Messages, requeues and timeouts.
type Counts = [i64; 3];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Figures {
    depth: i64,
    in_flight: i64,
    deferred: i64,
    clients: i64,
    paused: bool,
    counts: Counts,
}

type Figure = fn(&Figures) -> i64;

const TOPIC_METRICS: &[(&str, &str, Figure)] = &[
    ("rollcall_nsq_topic_depth", "Messages that no channel has taken yet.", |it| it.depth),
    ("rollcall_nsq_topic_paused", "1 if the topic is paused on some nsqd.", |it| it.paused.into()),
    ("rollcall_nsq_topic_messages_total", "Messages published.", |it| it.counts[0]),
];
const CHANNEL_METRICS: &[(&str, &str, Figure)] = &[
    ("rollcall_nsq_channel_depth", "Messages that wait for a consumer.", |it| it.depth),
    ("rollcall_nsq_channel_in_flight", "Messages that consumers are working on.", |it| it.in_flight),
    ("rollcall_nsq_channel_deferred", "Messages that are held until later.", |it| it.deferred),
    ("rollcall_nsq_channel_clients", "Connections of consumers.", |it| it.clients),
    ("rollcall_nsq_channel_paused", "1 if the channel is paused on some nsqd.", |it| it.paused.into()),
    ("rollcall_nsq_channel_messages_total", "Messages received.", |it| it.counts[0]),
    ("rollcall_nsq_channel_requeues_total", "Messages that a consumer gave back.", |it| it.counts[1]),
    ("rollcall_nsq_channel_timeouts_total", "Messages that a consumer kept too long.", |it| it.counts[2]),
];

pub(crate) struct Queues {
    nsq: Arc<Admin>,
    ledger: Mutex<Ledger>,
}

#[derive(Default)]
struct Ledger {
    /// What each nsqd last said, and when.
    nodes: HashMap<CompactString, (Instant, HashMap<Queue, Counts>)>,
    totals: HashMap<Queue, (Instant, Counts)>,
    last: Option<(Instant, Arc<Reading>)>,
}

pub(crate) struct Reading {
    /// The deepest first.
    queues: Vec<(Queue, Figures)>,
    unreachable: usize,
}

impl Queues {
    pub(crate) fn new(nsq: Arc<Admin>) -> Self {
        Self { nsq, ledger: Mutex::default() }
    }

    /// Asks every nsqd. Scrapes that come meanwhile share the reading, so readings reach the ledger in order.
    pub(crate) async fn read(&self) -> Arc<Reading> {
        let asked = Instant::now();
        let mut ledger = self.ledger.lock().await;
        if let Some((_, reading)) = ledger.last.as_ref().filter(|(finished, _)| *finished > asked) {
            return Arc::clone(reading);
        }
        let (topics, unreachable) = match self.nsq.statistics(&Caller::server()).await {
            Ok(Partial { value, failures }) => (value, failures.0.len()),
            Err(AdminError::NoAnswer(_, failures)) => (Vec::new(), failures.0.len()),
            Err(_) => (Vec::new(), 1),
        };
        let reading = Arc::new(Reading { queues: ledger.enter(&topics, Instant::now()), unreachable });
        ledger.last = Some((Instant::now(), Arc::clone(&reading)));
        reading
    }
}

fn queues_of(topic: &TopicStats) -> impl Iterator<Item = (Queue, Figures)> {
    let counts = [topic.message_count, 0, 0];
    let own = Figures { depth: topic.depth, paused: topic.paused, counts, ..Figures::default() };
    let channels = topic.channels().iter().map(|channel| {
        let figures = Figures {
            depth: channel.depth,
            in_flight: channel.in_flight_count,
            deferred: channel.deferred_count,
            clients: channel.client_count,
            paused: channel.paused,
            counts: [channel.message_count, channel.requeue_count, channel.timeout_count],
        };
        (Some(channel.channel_name.clone()), figures)
    });
    [(None, own)].into_iter().chain(channels).map(|(channel, figures)| ((topic.topic_name.clone(), channel), figures))
}

impl Ledger {
    fn enter(&mut self, topics: &[TopicStats], now: Instant) -> Vec<(Queue, Figures)> {
        let (mut sums, mut said) = (BTreeMap::<Queue, Figures>::new(), HashMap::<_, HashMap<_, _>>::default());
        for topic in topics {
            let known = self.nodes.get(&topic.node).map(|(_, queues)| queues);
            for (queue, figures) in queues_of(topic) {
                // What a node counted before it was first asked is not news.
                let before = known.map_or(figures.counts, |queues| queues.get(&queue).copied().unwrap_or_default());
                let channel = queue.1.as_deref().map(|name| if name.ends_with(EPHEMERAL) { EPHEMERAL } else { name });
                let shown = (queue.0.clone(), channel.map(Into::into));
                let (seen, totals) = self.totals.entry(shown.clone()).or_insert((now, Counts::default()));
                *seen = now;
                for ((total, count), before) in totals.iter_mut().zip(figures.counts).zip(before) {
                    let rise = if count < before { count } else { count.saturating_sub(before) };
                    *total = total.saturating_add(rise.max(0));
                }
                sums.entry(shown).or_default().take_in(&figures, *totals);
                said.entry(topic.node.clone()).or_default().insert(queue, figures.counts);
            }
        }
        self.nodes.extend(said.into_iter().map(|(node, queues)| (node, (now, queues))));
        self.nodes.retain(|_, (seen, _)| now - *seen < FORGET_AFTER);
        self.totals.retain(|_, (seen, _)| now - *seen < FORGET_AFTER);
        let mut queues = Vec::from_iter(sums);
        queues.sort_by_key(|(_, figures)| Reverse(figures.depth));
        queues
    }
}

impl Figures {
    fn take_in(&mut self, node: &Self, totals: Counts) {
        self.depth = self.depth.saturating_add(node.depth);
        self.in_flight = self.in_flight.saturating_add(node.in_flight);
        self.deferred = self.deferred.saturating_add(node.deferred);
        self.clients = self.clients.saturating_add(node.clients);
        self.paused |= node.paused;
        self.counts = totals;
    }
}

impl Reading {
    pub(crate) fn write(&self, out: &mut Exposition, caller: &Caller) {
        let may_read = |topic: &str| caller.may(Action::Read, Resource::Topic(topic));
        let readable: Vec<_> = self.queues.iter().filter(|((topic, _), _)| may_read(topic)).collect();
        let (shown, omitted) = readable.split_at(readable.len().min(MAX_QUEUES));
        for (metrics, of_channels) in [(TOPIC_METRICS, false), (CHANNEL_METRICS, true)] {
            for &(name, help, figure) in metrics {
                let out = if name.ends_with("_total") { out.counter(name, help) } else { out.gauge(name, help) };
                for ((topic, channel), figures) in shown.iter().filter(|(queue, _)| queue.1.is_some() == of_channels) {
                    let labels = [("topic", &**topic), ("channel", channel.as_deref().unwrap_or_default())];
                    out.sample(&labels[..1 + usize::from(of_channels)], figure(figures));
                }
            }
        }
        out.gauge("rollcall_nsq_omitted_queues", "Topics and channels that are left out, being too many.")
            .sample(&[], omitted.len());
        if may_read("*") {
            out.gauge("rollcall_nsq_unreachable_nodes", "Listed nsqd nodes that did not give their statistics.")
                .sample(&[], self.unreachable);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_total_rises_by_what_was_published_while_nodes_come_go_and_restart() {
        let (mut ledger, now) = (Ledger::default(), Instant::now());
        let mut total = |nodes: &[(&str, i64)]| {
            let topic = |&(node, message_count): &(&str, i64)| TopicStats {
                node: node.into(),
                message_count,
                ..TopicStats::default()
            };
            ledger.enter(&Vec::from_iter(nodes.iter().map(topic)), now)[0].1.counts[0]
        };
        assert_eq!(total(&[("a", 1000)]), 0);
        assert_eq!(total(&[("a", 1005), ("b", 7000)]), 5, "b's past is not news");
        assert_eq!(total(&[("b", 7010)]), 15, "a does not answer");
        assert_eq!(total(&[("a", 1007), ("b", 3)]), 20, "a is back, and b has restarted");
    }
}
