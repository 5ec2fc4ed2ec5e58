use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::{CONFIGS, GROUP, about, columns, link, md5, params, publish, query};
use crate::support::{Link, Server, Web, eventually};

const NOTICE: &str = "ConfigChangeNotifyRequest";
const LISTENER: &str = "/v1/cs/configs/listener";

async fn listen(link: &Link, contexts: Value) -> Value {
    link.call("ConfigBatchListenRequest", json!({"configListenContexts": contexts})).await.ok()["changedConfigs"]
        .clone()
}

async fn poll(web: Web, records: String) -> String {
    let web = web.header("Long-Pulling-Timeout", "50000");
    web.submit("POST", LISTENER, &[("Listening-Configs", &records)]).await.ok().text().trim().to_owned()
}

async fn await_listeners(web: &Web, data_id: &str, count: usize) {
    let listed =
        async || web.ask("GET", LISTENER, &params(data_id, &[])).await.json()["lisentersGroupkeyStatus"].clone();
    eventually(listed, |listed| listed.as_object().unwrap().len() == count).await;
}

#[tokio::test]
async fn s20_each_listener_is_told_in_its_own_spelling() {
    let server = Server::start(&[]).await;
    let (web, links) = (server.nacos(), [("", link(&server).await), ("public", link(&server).await)]);
    let mut held = String::new();
    for (round, written) in ["", "public"].into_iter().enumerate() {
        for (tenant, link) in &links {
            assert_eq!(listen(link, json!([about("app", json!({"tenant": tenant, "md5": held}))])).await, json!([]));
        }
        let polls = [("127.0.0.2", ""), ("127.0.0.3", "\u{2}public")].map(|(ip, tenant)| {
            tokio::spawn(poll(web.clone().header("x-real-ip", ip), format!("app\u{2}{GROUP}\u{2}{held}{tenant}\u{1}")))
        });
        await_listeners(&web, "app", 3).await;
        let content = format!("as '{written}'");
        publish(&web, "app", &content, &[("tenant", written)]).await;
        held = md5(&content);

        for (tenant, link) in &links {
            let notices = link.await_pushes(NOTICE, |notices| notices.len() == round + 1).await;
            assert_eq!(notices[round]["tenant"], *tenant);
            assert_eq!(query(link, "app").await["content"], content);
        }
        for (poll, expected) in polls.into_iter().zip(["app%02shop%01", "app%02shop%02public%01"]) {
            assert_eq!(poll.await.unwrap(), expected);
        }
    }
}

#[tokio::test]
async fn s27_a_listen_without_an_md5_is_accepted() {
    let server = Server::start(&[]).await;
    let (web, link) = (server.nacos(), link(&server).await);
    publish(&web, "there", "x", &[]).await;
    let changed =
        listen(&link, json!([about("there", json!({})), about("later", json!({"md5": null, "tenant": null}))])).await;
    assert_eq!(changed, json!([about("there", json!({"tenant": ""}))]));
    assert_eq!(listen(&link, Value::Null).await, json!([]));
    publish(&web, "later", "x", &[]).await;
    assert_eq!(link.await_pushes(NOTICE, |notices| !notices.is_empty()).await[0]["dataId"], "later");
}

#[tokio::test]
async fn a_read_after_a_notice_is_never_older() {
    let server = Server::start(&[]).await;
    let (writer, listener) = (link(&server).await, link(&server).await);
    listen(&listener, json!([about("app", json!({}))])).await;
    for number in 1..=100 {
        let write = writer.call("ConfigPublishRequest", about("app", json!({"content": number.to_string()})));
        let read = async {
            listener.await_pushes(NOTICE, |notices| notices.len() == number).await;
            query(&listener, "app").await
        };
        assert_eq!(tokio::join!(write, read).1["content"], number.to_string());
    }
}

#[tokio::test]
async fn held_polls_all_wake_and_end_with_their_caller_or_the_server() {
    let mut server = Server::start(&[]).await;
    let web = server.nacos();
    let hold = async |data_id: &str| {
        let mut polls = JoinSet::new();
        for number in 0..200 {
            let web = web.clone().header("x-real-ip", &format!("127.0.1.{number}"));
            polls.spawn(poll(web, format!("{data_id}\u{2}{GROUP}\u{2}\u{1}")));
        }
        await_listeners(&web, data_id, 200).await;
        polls
    };
    let woken = hold("woken").await;
    publish(&web, "woken", "x", &[]).await;
    assert_eq!(woken.join_all().await, ["woken%02shop%01"; 200]);

    drop(hold("abandoned").await);
    await_listeners(&web, "abandoned", 0).await;

    let released = hold("released").await;
    assert!(server.end(Signal::TERM).await.success());
    assert_eq!(released.join_all().await, [""; 200]);
}

#[tokio::test]
async fn polls_are_read_as_old_clients_write_them() {
    let server = Server::start(&[]).await;
    let web = server.nacos();
    publish(&web, "app", "x", &[]).await;
    assert_eq!(poll(web.clone(), "app%02shop%02%01".into()).await, "app%02shop%01");
    let short = web.submit("POST", LISTENER, &[("Listening-Configs", "app\u{2}shop\u{2}\u{1}")]).await;
    assert_eq!(short.headers["probe-modify-response"], "app:shop;");
    for (records, status) in [(10_000, 200), (10_001, 400)] {
        let records: String = (0..records).map(|number| format!("c{number}\u{2}shop\u{2}\u{1}")).collect();
        assert_eq!(web.submit("POST", LISTENER, &[("Listening-Configs", &records)]).await.status, status);
    }
}

#[tokio::test]
async fn a_fuzzy_watch_catches_up_from_what_the_client_holds() {
    let server = Server::start(&[]).await;
    let (web, link) = (server.nacos(), link(&server).await);
    for number in 0..25 {
        publish(&web, &format!("order-{number:02}"), "x", &[]).await;
    }
    let held = ["order-00+shop+public", "order-gone+shop+public"];
    let watch = json!({"groupKeyPattern": "public>>shop>>order*", "watchType": "WATCH", "receivedGroupKeys": held});
    link.call("ConfigFuzzyWatchRequest", watch).await.ok();
    let syncs = link.await_pushes("ConfigFuzzyWatchSyncRequest", |syncs| syncs.len() == 3).await;
    assert_eq!(Vec::from_iter(syncs.iter().map(|sync| sync["contexts"].as_array().unwrap().len())), [20, 4, 0]);

    publish(&web, "order-01", "an edit is not told", &[]).await;
    publish(&web, "order-beta", "nor is a variant", &[("betaIps", "127.0.0.1")]).await;
    web.ask("DELETE", CONFIGS, &params("order-02", &[])).await.ok();
    let changes = link.await_pushes("ConfigFuzzyWatchChangeNotifyRequest", |changes| changes.len() == 2).await;
    let expected = json!([["order-gone+shop+public", "DELETE_CONFIG"], ["order-02+shop+public", "DELETE_CONFIG"]]);
    assert_eq!(columns(&changes.into(), &["groupKey", "changeType"]), expected);
}
