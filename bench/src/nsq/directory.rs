//! Which topic is on which node, and the checks of a server's answers against that.

use serde::{Deserialize, Serialize};

use super::link::Link;
use super::node::{CHANNELS, DEPTH, Mock};
use crate::failure::{Result, ensure, excerpt};
use crate::trial::{Task, Trial, gather, random_name};

#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub nodes: usize,
    pub topics: usize,
    pub nodes_per_topic: usize,
    /// The topics and channels go with their last node.
    pub is_ephemeral: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Node {
    hostname: String,
    broadcast_address: String,
    tcp_port: u16,
    http_port: u16,
    version: String,
}

pub(crate) struct Topic {
    pub name: String,
    channels: [String; 3],
    nodes: Vec<Node>,
}

pub(crate) struct Directory {
    pub topics: Vec<Topic>,
    nodes: Vec<Node>,
    mocks: Vec<Mock>,
    tasks: Vec<Task>,
}

impl Directory {
    /// A directory whose nodes stay registered until it is dropped.
    pub(crate) async fn at_rest(trial: &Trial<'_>, size: Size) -> Result<Self> {
        let (mut directory, links) = Self::register(trial, size).await?;
        directory.tasks.extend(links.into_iter().map(|link| link.keep_alive(&trial.background)));
        Ok(directory)
    }

    /// Starts the nodes and registers their topics, which last as long as the links.
    pub(crate) async fn register(trial: &Trial<'_>, size: Size) -> Result<(Self, Vec<Link>)> {
        let mut rng = trial.rng();
        let mocks = gather((0..size.nodes).map(|_| Mock::serve(&trial.background))).await?;
        let nodes: Vec<_> = mocks.iter().map(|mock| Node::new(random_name(&mut rng, "nsqd-"), mock.port)).collect();
        let mut turns = nodes.iter().cycle();
        let suffix = if size.is_ephemeral { "#ephemeral" } else { "" };
        let topics = (0..size.topics).map(|_| Topic {
            name: random_name(&mut rng, "topic-") + suffix,
            channels: CHANNELS.map(|name| name.to_owned() + suffix),
            nodes: turns.by_ref().take(size.nodes_per_topic).cloned().collect(),
        });
        let directory = Self { topics: topics.collect(), nodes, mocks, tasks: Vec::new() };
        directory.mocks.iter().zip(&directory.nodes).for_each(|(mock, node)| mock.hold(directory.topics_of(node)));
        let links = gather(directory.nodes.iter().map(async |node| {
            let mut link = Link::identify(trial.server.addresses().lookup_tcp, node).await?;
            let mut lines = String::new();
            for Topic { name, channels, .. } in directory.topics_on(node) {
                lines.extend(channels.iter().map(|channel| format!("REGISTER {name} {channel}\n")));
            }
            link.command(&lines).await.map(|()| link)
        }))
        .await?;
        Ok((directory, links))
    }

    /// The HTTP address of a node of the first topic.
    pub(crate) fn first_node(&self) -> String {
        format!("{}:{}", self.nodes[0].broadcast_address, self.nodes[0].http_port)
    }

    /// A topic that each node has, in the order of the links.
    pub(crate) fn first_topics(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().filter_map(|node| self.topics_of(node).next())
    }

    fn topics_of(&self, node: &Node) -> impl Iterator<Item = &str> {
        self.topics_on(node).map(|topic| topic.name.as_str())
    }

    fn topics_on(&self, node: &Node) -> impl Iterator<Item = &Topic> {
        self.topics.iter().filter(|topic| topic.nodes.iter().any(|other| other.tcp_port == node.tcp_port))
    }

    /// Checks the answer to `/nodes`.
    pub(crate) fn check_nodes(&self, json: &[u8]) -> Result<()> {
        #[derive(Deserialize)]
        struct Reply {
            producers: Vec<Producer>,
        }
        #[derive(Deserialize)]
        struct Producer {
            #[serde(flatten)]
            node: Node,
            topics: Vec<String>,
            tombstones: Vec<bool>,
        }
        let Reply { producers } = serde_json::from_slice(json)?;
        ensure!(same(producers.iter().map(|p| &p.node), &self.nodes), "other nodes: {}", excerpt(json));
        for Producer { node, topics, tombstones } in &producers {
            ensure!(same(topics.iter().map(String::as_str), self.topics_of(node)), "other topics on {node:?}");
            ensure!(*tombstones == vec![false; topics.len()], "other tombstones on {node:?}");
        }
        Ok(())
    }
}

impl Node {
    /// Both ports are the mock's, so that a server which calls the node reaches nothing else.
    fn new(hostname: String, port: u16) -> Self {
        Self {
            hostname,
            broadcast_address: "127.0.0.1".into(),
            tcp_port: port,
            http_port: port,
            version: "1.3.0".into(),
        }
    }
}

impl Topic {
    pub(crate) fn lookup_target(&self) -> String {
        format!("/lookup?topic={}", self.name.replace('#', "%23"))
    }

    /// Checks the answer to `/lookup`.
    pub(crate) fn check_lookup(&self, json: &[u8]) -> Result<()> {
        #[derive(Deserialize)]
        struct Reply {
            channels: Vec<String>,
            producers: Vec<Node>,
        }
        let Reply { channels, producers } = serde_json::from_slice(json)?;
        ensure!(
            same(&channels, &self.channels) && same(&producers, &self.nodes),
            "{} has {}",
            self.name,
            excerpt(json)
        );
        Ok(())
    }

    /// Checks that the admin API's view of the topic adds up all its nodes.
    pub(crate) fn check_view(&self, json: &[u8]) -> Result<()> {
        #[derive(Deserialize)]
        struct View<'a> {
            topic_name: &'a str,
            depth: u64,
            nodes: Vec<NodeView<'a>>,
            channels: Vec<ChannelView<'a>>,
        }
        #[derive(Deserialize)]
        struct NodeView<'a> {
            hostname: &'a str,
        }
        #[derive(Deserialize)]
        struct ChannelView<'a> {
            channel_name: &'a str,
            depth: u64,
        }
        let view: View = serde_json::from_slice(json)?;
        let depth = DEPTH * self.nodes.len() as u64;
        ensure!(view.topic_name == self.name && view.depth == depth, "{} has {}", self.name, excerpt(json));
        let hostnames = self.nodes.iter().map(|node| node.hostname.as_str());
        ensure!(same(view.nodes.iter().map(|node| node.hostname), hostnames), "{} has other nodes", self.name);
        let channels = view.channels.iter().map(|channel| (channel.channel_name, channel.depth));
        ensure!(same(channels, CHANNELS.map(|name| (name, depth))), "{} has other channels or depths", self.name);
        Ok(())
    }
}

/// Whether both hold the same items, equally often, in any order.
fn same<T: Ord>(left: impl IntoIterator<Item = T>, right: impl IntoIterator<Item = T>) -> bool {
    let (mut left, mut right) = (Vec::from_iter(left), Vec::from_iter(right));
    left.sort_unstable();
    right.sort_unstable();
    left == right
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_lookup_must_list_each_node_and_channel_once() {
        let (a, b) = (Node::new("a".into(), 1), Node::new("b".into(), 2));
        let topic =
            Topic { name: "orders".into(), channels: CHANNELS.map(Into::into), nodes: vec![a.clone(), b.clone()] };
        let check = |channels: &[&str], producers: &[&Node]| {
            topic.check_lookup(json!({"channels": channels, "producers": producers}).to_string().as_bytes())
        };
        check(&CHANNELS, &[&b, &a]).unwrap();
        assert!(check(&CHANNELS, &[&a]).is_err());
        assert!(check(&CHANNELS, &[&a, &b, &b]).is_err());
        assert!(check(&CHANNELS[1..], &[&a, &b]).is_err());
    }
}
