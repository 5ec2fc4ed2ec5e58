//! Three real processes, through crashes, stalls, cut links and wipes.

mod application;
mod commands;
mod console;
mod durable;
mod ephemeral;
mod leases;
mod membership;
mod moving;
mod nsq;
mod switchboard;
mod transfers;

use std::net::SocketAddr;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::Value;

use self::switchboard::Switchboard;
use crate::support::{Launch, Reply, Server, Web, eventually};

const ALL: [usize; 3] = [0, 1, 2];
const SECRET: &str = "what the nodes of this test prove";
const DEFAULT_PORTS: [&str; 4] =
    ["--nacos-port=8848", "--lookup-tcp-port=4160", "--lookup-http-port=4161", "--admin-port=4171"];

/// Loopback addresses that no other test has, so that every port can keep its default.
#[derive(Clone, Copy)]
struct Subnet(u8, u8);

impl Subnet {
    fn new() -> Self {
        static NEXT: AtomicU8 = AtomicU8::new(0);
        Self(100 + (std::process::id() % 150) as u8, NEXT.fetch_add(1, Relaxed))
    }

    fn at(self, host: usize, port: u16) -> SocketAddr {
        ([127, self.0, self.1, host as u8 + 1], port).into()
    }

    fn ip(self, host: usize) -> String {
        self.at(host, 0).ip().to_string()
    }

    /// The command line of the design, for the node at `host`.
    fn place(self, launch: Launch, host: usize, peers: &[usize]) -> Launch {
        let peers: Vec<_> = peers.iter().map(|&peer| self.ip(peer)).collect();
        let launch = launch.args(&DEFAULT_PORTS).args(&["--bind", &self.ip(host)]);
        launch.variable("ROLLCALL_PEERS", &peers.join(",")).variable("ROLLCALL_CLUSTER_SECRET", SECRET)
    }
}

struct Cluster {
    subnet: Subnet,
    nodes: Vec<Server>,
    links: Switchboard,
}

impl std::ops::Index<usize> for Cluster {
    type Output = Server;

    fn index(&self, node: usize) -> &Server {
        &self.nodes[node]
    }
}

async fn start_all(launches: impl IntoIterator<Item = Launch>) -> Vec<Server> {
    join_all(launches.into_iter().map(async |launch| launch.start().await)).await
}

impl Cluster {
    async fn start(args: &[&str]) -> Self {
        Self::of(ALL.map(|_| Launch::new(args))).await
    }

    async fn of(launches: [Launch; 3]) -> Self {
        let subnet = Subnet::new();
        let links = Switchboard::between(subnet).await;
        let placed = ALL.into_iter().zip(launches).map(|(node, launch)| {
            let hidden = Switchboard::behind(subnet, node).to_string();
            subnet.place(launch, node, &ALL).args(&["--advertise", &subnet.ip(node), "--cluster-port", &hidden])
        });
        Self { subnet, nodes: start_all(placed).await, links }
    }

    async fn kill(&mut self, node: usize) {
        self.nodes[node].end(Signal::KILL).await;
    }

    async fn revive(&mut self, nodes: &[usize]) {
        let started = start_all(nodes.iter().map(|&node| self[node].launch.clone())).await;
        nodes.iter().zip(started).for_each(|(&node, server)| self.nodes[node] = server);
    }

    async fn restart_all(&mut self, signal: Signal) {
        join_all(self.nodes.iter_mut().map(|node| node.end(signal))).await;
        self.revive(&ALL).await;
    }

    async fn wipe(&mut self, node: usize) {
        self.kill(node).await;
        std::fs::remove_dir_all(self[node].launch.data_dir()).unwrap();
    }

    /// The leader, and then the two others.
    async fn roles(&self) -> [usize; 3] {
        let find = async || self[0].members().await.iter().position(|member| member["role"] == "leader");
        let leader = eventually(find, Option::is_some).await.unwrap();
        [leader, (leader + 1) % 3, (leader + 2) % 3]
    }

    async fn await_ports(&self, service: &str, expected: &[u16]) {
        for node in &self.nodes {
            node.nacos().await_ports(service, expected).await;
        }
    }
}

impl Server {
    fn api(&self) -> Web {
        Web::new(self.address("admin HTTP"), "/api/v1")
    }

    async fn members(&self) -> Vec<Value> {
        serde_json::from_value(self.api().ask("GET", "/cluster", &[]).await.ok().json()["members"].take()).unwrap()
    }

    /// Waits until this node sees `count` members, all of them voters in contact, and one the leader.
    async fn await_members(&self, count: usize) -> Vec<Value> {
        let is_whole = |members: &Vec<Value>| {
            let with =
                |role| members.iter().filter(|member| member["role"] == role && member["reachable"] == true).count();
            (members.len(), with("leader"), with("follower")) == (count, 1, count - 1)
        };
        eventually(async || self.members().await, is_whole).await
    }

    async fn try_publish(&self, name: &str, content: &str) -> Reply {
        self.nacos().submit("POST", "/v1/cs/configs", &[("dataId", name), ("group", "g"), ("content", content)]).await
    }

    /// Tries again while there is no leader.
    async fn publish(&self, name: &str, content: &str) {
        eventually(async || self.try_publish(name, content).await, |reply| reply.status == 200).await;
    }

    async fn try_config(&self, name: &str) -> Reply {
        self.nacos().ask("GET", "/v1/cs/configs", &[("dataId", name), ("group", "g")]).await
    }

    /// The first answer that is no error of the server's.
    async fn config(&self, name: &str) -> String {
        eventually(async || self.try_config(name).await, |reply| reply.status < 500).await.text().into()
    }

    /// What every member's journal says of a service.
    async fn await_journal(&self, service: &str, words: &str) -> Value {
        let journal = async || self.api().ask("GET", "/timeline", &[("service", service)]).await.ok().json();
        eventually(journal, |journal| journal.to_string().contains(words)).await
    }
}
