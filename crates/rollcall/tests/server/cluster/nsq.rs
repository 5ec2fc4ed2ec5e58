use rustix::process::Signal;

use super::{ALL, Cluster};
use crate::nsq::wire::Wire;
use crate::nsq::{await_lookup, column, get, lookup, lookupd, post};

async fn await_everywhere(cluster: &Cluster, topic: &str, expected: &str) {
    for node in &cluster.nodes {
        await_lookup(node, topic, expected).await;
    }
}

#[tokio::test]
async fn an_nsqd_is_listed_once_on_each_node_however_many_it_is_linked_to() {
    let mut cluster = Cluster::start(&[]).await;
    let _one = Wire::nsqd(&cluster[0], "one", 1, &["events archive"]).await;
    let mut all = Vec::new();
    for node in ALL {
        all.push(Wire::nsqd(&cluster[node], "all", 2, &["events", "logs"]).await);
    }
    await_everywhere(&cluster, "events", "[archive] on [all,one]").await;
    for node in &cluster.nodes {
        let producers = get(&lookupd(node), "/nodes").await["producers"].take();
        assert_eq!(column(&producers, "topics"), serde_json::json!([["events"], ["events", "logs"]]));
    }
    cluster.kill(0).await;
    assert_eq!(lookup(&cluster[1], "events").await, "[archive] on [all,one]");
    let _one_again = Wire::nsqd(&cluster[2], "one", 1, &["events archive"]).await;
    cluster.revive(&[0]).await;
    assert_eq!(lookup(&cluster[0], "events").await, "[archive] on [all,one]");
    drop(all);
    await_everywhere(&cluster, "events", "[archive] on [one]").await;
}

#[tokio::test]
async fn what_an_operator_does_on_one_node_holds_on_all_also_on_one_that_was_away() {
    let mut cluster = Cluster::start(&["--tombstone-lifetime=10m"]).await;
    let mut nsqd = Wire::nsqd(&cluster[0], "one", 1, &["events archive", "logs", "old"]).await;
    await_everywhere(&cluster, "old", "[] on [one]").await;
    nsqd.must("UNREGISTER old").await;
    cluster.nodes[2].end(Signal::TERM).await;

    for target in ["/topic/tombstone?topic=logs&node=127.0.0.1:1", "/topic/delete?topic=old", "/topic/create?topic=new"]
    {
        post(&cluster[1], target).await;
    }
    post(&cluster[1], "/channel/delete?topic=events&channel=archive").await;
    assert_eq!(lookup(&cluster[0], "logs").await, "[] on []");
    cluster.revive(&[2]).await;
    for (topic, state) in
        [("logs", "[] on []"), ("old", "TOPIC_NOT_FOUND"), ("new", "[] on []"), ("events", "[] on [one]")]
    {
        await_everywhere(&cluster, topic, state).await;
    }
}

#[tokio::test]
async fn a_deleted_channel_that_its_nsqd_registers_again_is_listed_on_every_node() {
    let cluster = Cluster::start(&["--tombstone-lifetime=10m"]).await;
    let mut nsqd = Wire::nsqd(&cluster[0], "one", 1, &["events archive"]).await;
    await_everywhere(&cluster, "events", "[archive] on [one]").await;
    // The other nodes cannot tell the second from the first when its two lines reach them in one batch.
    for lines in [&["REGISTER events archive"][..], &["UNREGISTER events archive", "REGISTER events archive"]] {
        post(&cluster[1], "/channel/delete?topic=events&channel=archive").await;
        await_everywhere(&cluster, "events", "[] on [one]").await;
        for line in lines {
            nsqd.must(line).await;
        }
        await_everywhere(&cluster, "events", "[archive] on [one]").await;
    }
}
