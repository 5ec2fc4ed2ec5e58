use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{instance, ports};
use crate::support::{Link, Relay, Server, eventually};

const CHANGE: &str = "NamingFuzzyWatchChangeNotifyRequest";
const SYNC: &str = "NamingFuzzyWatchSyncRequest";

#[tokio::test]
async fn s01_a_client_that_vanishes_is_dropped_and_an_idle_one_is_not() {
    let server = Server::start(&["--client-timeout", "3s", "--log-level", "debug"]).await;
    let relay = Relay::to(server.address("Nacos gRPC")).await;
    let (idle, subscriber) = (server.provider("s", instance(1)).await, server.subscriber("s").await);
    let vanishing = Link::open(relay.address, "naming").await;
    vanishing.register("s", instance(2)).await;
    subscriber.told("s", &[1, 2]).await;
    relay.set_flowing(false);
    subscriber.told("s", &[1]).await;
    server.logged("127.0.0.1:2 removed: the connection fell silent").await;
    idle.await_pushes("ClientDetectionRequest", |probes| probes.len() >= 2).await;
    assert_eq!(ports(&idle.query("s").await), [1]);
    relay.set_flowing(true);
    vanishing.closed().await;
}

#[tokio::test]
async fn s16_metadata_comes_back_unchanged_over_either_protocol() {
    let server = Server::start(&[]).await;
    let metadata =
        json!({"url": "a+b%20c%zz&d=e,f", "quotes": "\"'\\", "区域": "杭州 🚀", "controls": " \t\r\n\u{1} ", "": ""});
    let (web, text) = (server.nacos(), metadata.to_string());
    let link = server.provider("s", json!({"ip": "127.0.0.1", "port": 1, "metadata": metadata})).await;
    web.register("s", 2, &[("metadata", &text)]).await;
    let beat = json!({"ip": "127.0.0.1", "port": 3, "metadata": metadata}).to_string();
    web.ask("PUT", "/v1/ns/instance/beat", &[("serviceName", "s"), ("beat", &beat)]).await.ok();
    assert_eq!(web.beat("s", 2).await, 10200);
    for info in [link.query("s").await, web.list("s").await] {
        assert_eq!(
            info["hosts"].as_array().unwrap().iter().map(|host| &host["metadata"]).collect::<Vec<_>>(),
            [&metadata; 3]
        );
    }
}

#[tokio::test]
async fn s17_ipv6_addresses_come_back_as_sent_from_a_server_on_ipv6() {
    let server = Server::start(&["--bind", "::1"]).await;
    let (link, web) = (server.link().await, server.nacos());
    for ip in ["::1", "[::1]", "::1%lo", "0:0:0:0:0:0:0:1", "localhost"] {
        link.register("g", json!({"ip": ip, "port": 1})).await;
        assert_eq!(link.query("g").await["hosts"][0]["ip"], ip);
        link.deregister("g", json!({"ip": ip, "port": 1})).await;

        web.register("h", 1, &[("ip", ip)]).await;
        assert!(web.about("PUT", "instance/beat", "h", 1, &[("ip", ip)]).await.contains("10200"));
        web.about("PUT", "instance", "h", 1, &[("ip", ip), ("weight", "2")]).await;
        let host = web.list("h").await["hosts"][0].take();
        assert_eq!((&host["ip"], &host["weight"]), (&json!(ip), &json!(2.0)));
        web.about("DELETE", "instance", "h", 1, &[("ip", ip)]).await;
        assert_eq!((ports(&link.query("g").await), ports(&web.list("h").await)), (vec![], vec![]));
    }
}

#[tokio::test]
async fn s18_a_batch_and_a_single_registration_replace_each_other() {
    let server = Server::start(&[]).await;
    let (provider, subscriber) = (server.provider("s", instance(1)).await, server.subscriber("s").await);
    provider.batch("s", [2, 3].map(instance)).await.ok();
    assert_eq!(ports(&subscriber.query("s").await), [2, 3]);
    subscriber.told("s", &[2, 3]).await;
    provider.register("s", instance(4)).await;
    assert_eq!(ports(&subscriber.query("s").await), [4]);
    subscriber.told("s", &[4]).await;
}

#[tokio::test]
async fn s19_lists_and_the_gauge_follow_a_batch_that_changes_size() {
    let server = Server::start(&[]).await;
    let (provider, web) = (server.link().await, server.nacos());
    let gauge = async || {
        web.ask("GET", "/v1/ns/operator/metrics", &[("onlyStatus", "false")]).await.json()["instanceCount"].take()
    };
    for members in [&[1, 2, 3][..], &[1, 2, 3, 4, 5], &[1, 2, 4, 5]] {
        provider.batch("s", members.iter().copied().map(instance)).await.ok();
        assert_eq!((&*ports(&web.list("s").await), gauge().await), (members, json!(members.len())));
    }
    drop(provider);
    web.await_ports("s", &[]).await;
    assert_eq!(gauge().await, 0);
}

#[tokio::test]
async fn under_racing_writers_and_readers_a_stamp_stands_for_one_list_and_stays_near_the_clock() {
    let server = Server::start(&[]).await;
    let churn = async |port: u16| {
        let (link, mut seen) = (server.link().await, Vec::new());
        for revision in 0..300 {
            link.register("s", json!({"ip": "127.0.0.1", "port": port, "metadata": {"revision": revision}})).await;
            let info = link.query("s").await;
            let own = info["hosts"].as_array().unwrap().iter().find(|host| host["port"] == port).unwrap();
            assert_eq!(own["metadata"]["revision"], revision.to_string());
            let (stamp, clock) = (info["lastRefTime"].as_u64().unwrap(), std::time::UNIX_EPOCH.elapsed().unwrap());
            assert!(u128::from(stamp) < clock.as_millis() + 50);
            seen.push((stamp, info["hosts"].clone()));
        }
        seen
    };
    let mut seen: Vec<_> = join_all((1..=4).map(churn)).await.concat();
    seen.sort_by_key(|(stamp, _)| *stamp);
    assert!(seen.windows(2).all(|pair| pair[0].0 < pair[1].0 || pair[0].1 == pair[1].1));
}

#[tokio::test]
async fn an_unacknowledged_push_is_sent_again_with_the_newest_view() {
    let server = Server::start(&["--push-timeout", "300ms", "--log-level", "debug"]).await;
    let (provider, subscriber) = (server.provider("s", instance(1)).await, server.subscriber("s").await);
    subscriber.told("s", &[1]).await;
    subscriber.set_acknowledging(false);
    provider.register("s", instance(2)).await;
    subscriber.told("s", &[2]).await;
    provider.register("s", instance(3)).await;
    eventually(async || subscriber.views("s").iter().filter(|info| ports(info) == [3]).count(), |&count| count >= 2)
        .await;
    server.logged("a push was not acknowledged in time").await;
}

#[tokio::test]
async fn a_second_subscription_replaces_the_filter() {
    let server = Server::start(&[]).await;
    let in_cluster = |port, cluster| json!({"ip": "127.0.0.1", "port": port, "clusterName": cluster});
    let (provider, subscriber) = (server.link().await, server.link().await);
    for clusters in ["east", "west,north"] {
        subscriber.naming("SubscribeServiceRequest", "s", json!({"subscribe": true, "clusters": clusters})).await.ok();
    }
    provider.batch("s", [in_cluster(1, "east"), in_cluster(2, "west")]).await.ok();
    subscriber.told("s", &[2]).await;
    assert!(subscriber.views("s").iter().all(|info| info["clusters"] == "west,north"));
}

#[tokio::test]
async fn a_fuzzy_watch_is_told_the_difference_and_then_each_change() {
    let server = Server::start(&[]).await;
    let (provider, watcher) = (server.link().await, server.link().await);
    let key = |name: &str| format!("public@@DEFAULT_GROUP@@{name}");
    for name in ["pay-known", "pay-new", "other"] {
        provider.register(name, instance(1)).await;
    }
    let known = [key("pay-known"), key("pay-gone")];
    let watch = json!({"groupKeyPattern": "public>>*>>pay*", "watchType": "WATCH", "receivedGroupKeys": known});
    watcher.call("NamingFuzzyWatchRequest", watch).await.ok();
    let syncs = watcher.await_pushes(SYNC, |syncs| syncs.len() == 2).await;
    assert_eq!(syncs[0]["contexts"], json!([{"serviceKey": key("pay-new"), "changedType": "ADD_SERVICE"}]));
    assert_eq!(syncs[0]["syncType"], "FUZZY_WATCH_DIFF_SYNC_NOTIFY");
    provider.deregister("pay-new", instance(1)).await;
    let notices = watcher.await_pushes(CHANGE, |notices| notices.len() == 2).await;
    let told: Value = notices.iter().map(|notice| json!([notice["serviceKey"], notice["changedType"]])).collect();
    assert_eq!(told, json!([[key("pay-gone"), "DELETE_SERVICE"], [key("pay-new"), "DELETE_SERVICE"]]));
}

#[tokio::test]
async fn a_client_that_is_asked_to_move_keeps_its_instance_meanwhile() {
    let server = Server::start(&["--log-level", "debug"]).await;
    let (provider, web) = (server.provider("s", instance(1)).await, server.nacos());
    web.ask("POST", "/v3/admin/core/loader/reloadCurrent", &[("count", "0"), ("redirectAddress", "127.0.0.2:8848")])
        .await
        .ok();
    let resets = provider.await_pushes("ConnectResetRequest", |resets| !resets.is_empty()).await;
    assert_eq!((&resets[0]["serverIp"], &resets[0]["serverPort"]), (&json!("127.0.0.2"), &json!("8848")));
    drop(provider);
    server.logged("kept as provisional").await;
    assert_eq!(ports(&web.list("s").await), [1]);
    drop(server.provider("s", instance(1)).await);
    web.await_ports("s", &[]).await;
}
