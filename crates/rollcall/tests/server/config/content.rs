use std::sync::Arc;

use rollcall_config::MAX_CONTENT_BYTES;
use serde_json::json;
use tokio::task::JoinSet;

use super::{CONFIGS, GROUP, about, content, link, md5, params, publish, query};
use crate::support::Server;

#[tokio::test]
async fn content_comes_back_byte_for_byte_by_every_way() {
    let server = Server::start(&[]).await;
    let (web, link) = (server.nacos(), link(&server).await);
    let samples =
        ["\u{feff}a=1\r\n\r\n", " \t两 🌏\u{2028}\n ", "\0\u{1}\u{2}\u{7f}", "%zz+%41&a=\"\\n\\\"", "null", "1e3"];
    for (sample, over_http) in samples.into_iter().flat_map(|sample| [(sample, true), (sample, false)]) {
        publish(&web, "app", "something else", &[]).await;
        match over_http {
            true => publish(&web, "app", sample, &[]).await,
            false => drop(link.call("ConfigPublishRequest", about("app", json!({"content": sample}))).await.ok()),
        }
        let v1 = web.ask("GET", CONFIGS, &params("app", &[])).await;
        let v2 = web.ask("GET", "/v2/cs/config", &params("app", &[])).await.json();
        let v3 = web.ask("GET", "/v3/client/cs/config", &params("app", &[("groupName", GROUP)])).await.json();
        let grpc = query(&link, "app").await;
        assert_eq!([&json!(v1.text()), &v2["data"], &v3["data"]["content"], &grpc["content"]], [sample; 4]);
        assert_eq!([v1.headers["content-md5"].to_str().unwrap(), grpc["md5"].as_str().unwrap()], [&md5(sample); 2]);
    }
}

#[tokio::test]
async fn thirty_two_racing_swaps_lose_no_update() {
    let server = Arc::new(Server::start(&[]).await);
    let mut writers = JoinSet::new();
    for writer in 0..32 {
        let server = Arc::clone(&server);
        writers.spawn(async move {
            let (web, link) = (server.nacos(), link(&server).await);
            for round in 0..3 {
                loop {
                    let seen = query(&link, "list").await;
                    // Dubbo sends "0" for a config that does not exist.
                    let (old, cas) = (seen["content"].as_str().unwrap_or(""), seen["md5"].as_str().unwrap_or("0"));
                    let new = format!("{old}{writer}.{round} ");
                    let swapped = if writer % 4 == 0 {
                        let form = params("list", &[("content", &new)]);
                        web.clone().header("casMd5", cas).submit("POST", CONFIGS, &form).await.status == 200
                    } else {
                        let request = about("list", json!({"content": new, "casMd5": cas}));
                        link.call("ConfigPublishRequest", request).await.body["success"] == true
                    };
                    if swapped {
                        break;
                    }
                }
            }
        });
    }
    writers.join_all().await;
    let list = content(&server.nacos(), "list", &[]).await.unwrap();
    let mut found: Vec<_> = list.split_whitespace().collect();
    let mut expected: Vec<_> = (0..96).map(|number| format!("{}.{}", number / 3, number % 3)).collect();
    found.sort_unstable();
    expected.sort_unstable();
    assert_eq!(found, expected);
}

#[tokio::test]
async fn the_largest_content_is_taken_and_one_byte_more_is_not() {
    let server = Server::start(&[]).await;
    let (web, largest) = (server.nacos(), "x".repeat(MAX_CONTENT_BYTES));
    publish(&web, "app", &largest, &[]).await;
    let refused = web.submit("POST", CONFIGS, &params("app", &[("content", &format!("{largest}y"))])).await;
    assert!(refused.status == 400 && refused.text().contains("10485760 bytes"), "{refused:?}");
    assert!(content(&web, "app", &[]).await == Some(largest));
}

#[tokio::test]
async fn bad_publishes_name_their_cause_and_change_nothing() {
    let server = Server::start(&[]).await;
    let (web, long) = (server.nacos(), "x".repeat(300));
    publish(&web, "app", "kept", &[]).await;
    let cases = [
        ("dataId", "a b", "dataId"),
        ("dataId", &long, "256"),
        ("group", "..", "'..'"),
        ("tenant", "a.b", "namespace"),
        ("content", " \n", "content"),
        ("tag", "a/b", "tag"),
        ("betaIps", ",", "beta"),
        ("desc", &long, "description"),
        ("config_tags", &long, "tag"),
        ("encryptedDataKey", "a\nb", "key"),
    ];
    for (name, value, cause) in cases {
        let reply = web.submit("POST", CONFIGS, &params("app", &[(name, value), ("content", "lost")])).await;
        assert!(reply.status == 400 && reply.text().contains(cause), "{name}: {reply:?}");
    }
    let not_utf8 = web.send("POST", CONFIGS, "dataId=app&group=shop&content=%C4%E3").await.unwrap();
    assert!(not_utf8.status == 400 && not_utf8.text().contains("UTF-8"), "{not_utf8:?}");
    assert_eq!(content(&web, "app", &[]).await.unwrap(), "kept");
}

#[tokio::test]
async fn variants_go_to_their_clients_alone() {
    let server = Server::start(&[]).await;
    let (web, mut link) = (server.nacos(), link(&server).await);
    publish(&web, "app", "main", &[("encryptedDataKey", "k1")]).await;
    publish(&web.clone().header("betaIps", "127.0.0.7"), "app", "trial", &[]).await;
    publish(&web, "app", "for blue", &[("tag", "blue")]).await;

    assert_eq!(
        content(&web.clone().header("x-forwarded-for", "127.0.0.7, 127.0.0.8"), "app", &[]).await.unwrap(),
        "trial"
    );
    assert_eq!(content(&web.clone().header("vipserver-tag", "green"), "app", &[]).await.unwrap(), "main");
    assert_eq!(content(&web, "app", &[("tag", "green")]).await, None);
    assert_eq!(query(&link, "app").await["encryptedDataKey"], "k1");
    link.headers.insert("Vipserver-Tag".into(), "blue".into());
    assert_eq!(query(&link, "app").await["content"], "for blue");

    for spelling in ["blue", "tag_blue"] {
        publish(&web, "app", "for blue", &[("tag", "blue")]).await;
        web.ask("DELETE", CONFIGS, &params("app", &[("tag", spelling)])).await.ok();
        assert_eq!(query(&link, "app").await["content"], "main");
    }
}

#[tokio::test]
async fn markup_is_served_in_a_sandbox() {
    let server = Server::start(&[]).await;
    for format in ["html", "xml"] {
        publish(&server.nacos(), "page", "<script>1</script>", &[("type", format)]).await;
        let reply = server.nacos().ask("GET", CONFIGS, &params("page", &[])).await;
        assert_eq!(reply.headers["content-security-policy"], "sandbox");
    }
}
