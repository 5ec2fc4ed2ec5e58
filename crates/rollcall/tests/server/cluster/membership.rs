//! How a cluster forms, grows, moves and recovers. The nodes call each other directly.

use rustix::process::Signal;

use super::{ALL, Cluster, SECRET, Subnet, start_all};
use crate::naming::{instance, ports};
use crate::support::{Launch, Server, eventually};

fn launch(subnet: Subnet, host: usize, peers: &[usize]) -> Launch {
    subnet.place(Launch::new(&[]), host, peers)
}

#[tokio::test]
async fn nodes_may_start_one_by_one_and_write_nothing_until_all_have_met() {
    let subnet = Subnet::new();
    let first = launch(subnet, 0, &ALL).start().await;
    let _provider = first.provider("orders", instance(1)).await;
    let second = launch(subnet, 1, &ALL).start().await;
    assert_eq!(ports(&second.nacos().list("orders").await), [1]);
    assert_eq!((second.try_publish("app", "early").await.status, second.try_config("app").await.status), (500, 500));
    assert_eq!(second.cli().run("cluster status").await.code, 3);

    let third = launch(subnet, 2, &ALL).start().await;
    first.try_publish("app", "1").await.ok();
    third.await_members(3).await;
    let table = third.cli().must("cluster status").await;
    assert_eq!((table.lines().count(), table.matches(" up ").count()), (4, 3), "{table}");
    let members = second.nacos().ask("GET", "/v1/core/cluster/simple/nodes", &[]).await.ok().json();
    assert_eq!(members["data"], serde_json::json!(ALL.map(|node| subnet.at(node, 8848))));
}

#[tokio::test]
async fn a_standalone_server_grows_into_a_cluster_whichever_node_starts_first() {
    for data_first in [true, false] {
        let (subnet, mut alone) = (Subnet::new(), Server::start(&[]).await);
        alone.publish("app", "from before").await;
        let _provider = alone.provider("orders", instance(1)).await;
        alone.end(Signal::TERM).await;
        let (grown, empty) =
            (subnet.place(alone.launch.clone(), 1, &ALL), [0, 2].map(|host| launch(subnet, host, &ALL)));
        let (mut grown, others) = if data_first {
            let grown = grown.start().await;
            assert_eq!(grown.try_publish("app", "on one disk").await.status, 500);
            (grown, start_all(empty).await)
        } else {
            let others = start_all(empty).await;
            (grown.start().await, others)
        };
        grown.end(Signal::KILL).await;
        for node in &others {
            assert_eq!(node.config("app").await, "from before");
            node.nacos().await_ports("orders", &[1]).await;
        }
        others[0].publish("app", "after").await;
        assert!(alone.launch.refusal().await.contains("start it with --peers"));
    }
}

#[tokio::test]
async fn two_servers_with_data_do_not_make_a_cluster() {
    let (subnet, mut servers) = (Subnet::new(), start_all([Launch::new(&[]), Launch::new(&[])]).await);
    let mut refusals = Vec::new();
    for (host, server) in servers.iter_mut().enumerate() {
        server.end(Signal::TERM).await;
        let launch = subnet.place(server.launch.clone(), host, &ALL);
        refusals.push(Box::pin(async move { launch.refusal().await }));
    }
    assert!(futures_util::future::select_all(refusals).await.0.contains("hold data"));
}

#[tokio::test]
async fn s23_a_server_and_a_whole_cluster_keep_their_data_at_new_addresses() {
    let mut alone = Server::start(&["--bind=127.0.0.2"]).await;
    alone.publish("app", "alone").await;
    alone.end(Signal::TERM).await;
    assert_eq!(alone.launch.clone().args(&["--bind=127.0.0.3"]).start().await.config("app").await, "alone");

    let subnet = Subnet::new();
    let mut nodes = start_all(ALL.map(|host| launch(subnet, host, &ALL))).await;
    nodes[0].publish("app", "together").await;
    // New addresses, and then each other's.
    for hosts in [[10, 11, 12], [11, 12, 10]] {
        futures_util::future::join_all(nodes.iter_mut().map(|node| node.end(Signal::KILL))).await;
        nodes = start_all(nodes.iter().zip(hosts).map(|(node, host)| subnet.place(node.launch.clone(), host, &hosts)))
            .await;
        assert_eq!(nodes[1].config("app").await, "together");
        nodes[2].publish("moved", &hosts[0].to_string()).await;
        assert_eq!(nodes[0].await_members(3).await[0]["address"], subnet.at(10, 7848).to_string());
    }
}

#[tokio::test]
async fn members_are_added_and_removed_and_a_removed_one_stops() {
    let subnet = Subnet::new();
    let mut nodes = start_all(ALL.map(|host| launch(subnet, host, &ALL))).await;
    nodes[0].publish("app", "1").await;
    for host in [3, 4] {
        let (newcomer, address) = (launch(subnet, host, &[0, 1, 2, host]), subnet.ip(host));
        let (started, _) =
            tokio::join!(newcomer.start(), async { nodes[1].cli().must(&format!("cluster add {address}")).await });
        assert_eq!(started.config("app").await, "1");
        nodes.push(started);
    }
    let members = nodes[4].await_members(5).await;
    let leader = members.iter().position(|member| member["role"] == "leader").unwrap();
    let (dead, witness) = ((leader + 1) % 5, (leader + 2) % 5);
    nodes[dead].end(Signal::KILL).await;
    nodes[witness].cli().must(&format!("cluster remove {}", members[dead]["id"].as_str().unwrap())).await;
    nodes[witness].cli().must(&format!("cluster remove {}", subnet.ip(leader))).await;
    nodes[leader].logged("removed from its cluster").await;
    nodes[witness].await_members(3).await;
    assert!(nodes[dead].launch.refusal().await.contains("removed from its cluster"));

    nodes[witness].cli().fails("cluster remove nobody", 4, "error: no member has the id or address nobody\n").await;
}

#[tokio::test]
async fn a_lost_majority_is_recovered_from_the_last_node() {
    let mut cluster = Cluster::start(&[]).await;
    let recover = "cluster recover --others-are-gone";
    cluster[0].publish("app", "precious").await;
    cluster[0].cli().fails(recover, 7, "nothing to recover").await;
    cluster.wipe(1).await;
    cluster.kill(2).await;
    eventually(async || cluster[0].cli().run(recover).await, |said| said.code == 0).await;
    cluster[0].try_publish("more", "alone").await.ok();

    assert!(cluster[2].launch.refusal().await.contains("recovered without this node"));
    std::fs::remove_dir_all(cluster[2].launch.data_dir()).unwrap();
    cluster.revive(&[1, 2]).await;
    cluster.kill(0).await;
    assert_eq!([cluster[1].config("app").await, cluster[2].config("more").await], ["precious", "alone"]);
}

#[tokio::test]
async fn a_stopping_leader_hands_over_and_the_secret_is_changed_node_by_node() {
    let mut cluster = Cluster::start(&[]).await;
    let new = "the secret that takes its place";
    for other in [SECRET, ""] {
        for node in ALL {
            cluster[node].await_members(3).await;
            cluster.nodes[node].end(Signal::TERM).await;
            let launch = cluster[node].launch.clone().variable("ROLLCALL_CLUSTER_SECRET", new);
            cluster.nodes[node] = launch.variable("ROLLCALL_CLUSTER_OTHER_SECRET", other).start().await;
            cluster[node].publish("app", &format!("{node}{other}")).await;
        }
    }
    let [leader, ..] = cluster.roles().await;
    let leaders = |node: &Server| node.log().iter().filter(|line| line["message"] == "there is a new leader").count();
    let before = leaders(&cluster[leader]);
    cluster.nodes[leader].end(Signal::TERM).await;
    eventually(async || leaders(&cluster[leader]), |&count| count > before).await;

    let stale = cluster[leader].launch.clone().variable("ROLLCALL_CLUSTER_SECRET", SECRET).start().await;
    stale.logged("it has another cluster secret").await;
    assert_eq!(stale.try_publish("app", "stale").await.status, 500);
}

#[tokio::test]
async fn settings_that_cannot_make_a_cluster_are_refused() {
    let refusal = async |args: &[&str]| launch(Subnet::new(), 0, &ALL).args(args).refusal().await;
    assert!(Launch::new(&["--peers=127.0.0.1"]).refusal().await.contains("ROLLCALL_CLUSTER_SECRET"));
    assert!(refusal(&["--cluster-port=off"]).await.contains("--cluster-port"));
    assert!(refusal(&["--peers=http://127.0.0.1"]).await.contains("'http://127.0.0.1' is not a host"));
    let alone = Server::start(&[]).await;
    assert!(alone.cli().must("cluster status").await.contains("leader"));
    alone.cli().fails("cluster add 127.0.0.2", 7, "standalone").await;
}
