use serde_json::{Value, json};

use super::{CONFIGS, GROUP, columns, content, params, publish, stored};
use crate::support::{Server, Web};

async fn clone(web: &Web, target: &str, choices: Value) -> Value {
    web.clone()
        .header("content-type", "application/json")
        .send("POST", target, choices.to_string())
        .await
        .unwrap()
        .json()
}

#[tokio::test]
async fn a_clone_copies_by_id_and_namespaces_count_their_configs() {
    let server = Server::start(&[]).await;
    let web = server.nacos();
    publish(&web, "app", "a: 1", &[("type", "yaml"), ("appName", "shop")]).await;
    let id = stored(&web, "", &["id"]).await[0][0].clone();
    let choices = json!([{"cfgId": id}, null, {"cfgId": id, "dataId": "renamed"}]);
    let v1 = format!("{CONFIGS}?clone=true&tenant=prod");
    assert_eq!(clone(&web, &v1, choices.clone()).await["code"], 100_001);

    web.submit("POST", "/v1/console/namespaces", &[("customNamespaceId", "prod"), ("namespaceName", "p")]).await.ok();
    assert_eq!(clone(&web, &v1, json!([])).await["code"], 100_006);
    assert_eq!(clone(&web, &v1, choices.clone()).await["data"], json!({"succCount": 2, "skipCount": 0}));
    let again = clone(&web, "/v3/admin/cs/config/clone?namespaceId=prod&policy=SKIP", choices).await;
    assert_eq!([&again["code"], &again["data"]["skipCount"]], [0, 2]);
    let copies = json!([["app", "a: 1", "yaml", "shop"], ["renamed", "a: 1", "yaml", "shop"]]);
    assert_eq!(stored(&web, "prod", &["dataId", "content", "type", "appName"]).await, copies);

    web.ask("DELETE", "/v3/admin/cs/config/batch", &[("ids", &format!("1,{}", id.as_str().unwrap()))]).await.ok();
    let namespaces = web.ask("GET", "/v1/console/namespaces", &[]).await.json();
    assert_eq!(columns(&namespaces["data"], &["configCount"]), json!([[0], [2]]));
}

#[tokio::test]
async fn history_says_who_changed_what_and_stays_with_its_config() {
    let server = Server::start(&[]).await;
    let web = server.nacos();
    publish(&web, "app", "one", &[("src_user", "ann"), ("desc", "first")]).await;
    publish(&web, "app", "two", &[("src_user", "bo")]).await;
    publish(&web, "app", "blue", &[("tag", "blue")]).await;
    let v3 = params("app", &[("groupName", GROUP)]);
    let listed = web.ask("GET", "/v3/admin/cs/history/list", &v3).await.json();
    let expected = json!([["3", "I", "tag_blue", null], ["2", "U", "", "bo"], ["1", "I", "", "ann"]]);
    assert_eq!(columns(&listed["data"]["pageItems"], &["id", "opType", "grayName", "srcUser"]), expected);

    let entry = web.ask("GET", "/v1/cs/history", &params("app", &[("nid", "2")])).await.json();
    let before: Value = serde_json::from_str(entry["extInfo"].as_str().unwrap()).unwrap();
    assert_eq!(
        (&entry["content"], before),
        (&json!("one"), json!({"type": "text", "c_desc": "first", "src_user": "ann"}))
    );
    assert_eq!(web.ask("GET", "/v1/cs/history/previous", &params("app", &[])).await.json(), entry);
    assert_eq!(
        web.ask("GET", "/v2/cs/history", &params("other", &[("nid", "2")])).await.ok().json()["data"],
        Value::Null
    );
}

#[tokio::test]
async fn search_reads_content_and_pages_to_any_depth() {
    let server = Server::start(&[]).await;
    let web = server.nacos();
    for (data_id, content) in [("a", "url=jdbc:mysql://db"), ("b", "url=redis://cache"), ("c", "jdbc")] {
        publish(&web, data_id, content, &[]).await;
    }
    for (number, size, expected) in [
        ("1", "2147483647", json!([["a"], ["c"]])),
        ("2", "1", json!([["c"]])),
        ("2147483647", "2147483647", json!([])),
    ] {
        let search = [("config_detail", "*jdbc*"), ("pageNo", number), ("pageSize", size)];
        let page = web.ask("GET", "/v2/cs/config/searchDetail", &search).await.json();
        assert_eq!((&page["totalCount"], columns(&page["pageItems"], &["dataId"])), (&json!(2), expected));
    }
}

#[tokio::test]
async fn another_versions_name_for_the_namespace_does_not_reach_the_default_one() {
    let server = Server::start(&[]).await;
    let web = server.nacos();
    publish(&web, "app", "default", &[("tenant", "null")]).await;
    publish(&web, "app", "test", &[("namespaceId", "test")]).await;
    assert_eq!(content(&web, "app", &[("tenant", "test")]).await.unwrap(), "test");
    web.ask("DELETE", "/v2/cs/config", &params("app", &[("tenant", "test")])).await.ok();
    assert_eq!(content(&web, "app", &[]).await.unwrap(), "default");
}

#[tokio::test]
async fn a_page_of_history_holds_at_most_500_entries() {
    let server = Server::start(&[]).await;
    let web = server.nacos();
    for round in 0..10 {
        let publishes = (0..51).map(async |writer| publish(&web, "busy", &format!("{round} {writer}"), &[]).await);
        futures_util::future::join_all(publishes).await;
    }
    for asked in ["500", "501"] {
        let page = web.ask("GET", "/v2/cs/history/list", &params("busy", &[("pageSize", asked)])).await.ok().json();
        assert_eq!(page["data"]["pageItems"].as_array().unwrap().len(), 500);
    }
}
