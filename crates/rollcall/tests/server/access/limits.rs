//! The limits of `docs/limits.md` that no test of their own area covers, each at the limit and one past it.

use std::collections::HashMap;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{ADMIN_HTTP, LOOKUP_HTTP, LOOKUP_TCP, connect_from, exchange, identify, nsqd, status};
use crate::support::{Link, Server, Web, envelope};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

async fn assert_limit(what: &str, limit: usize, is_taken: impl AsyncFn(usize) -> bool) {
    assert!(is_taken(limit).await, "{what} should be taken at {limit}");
    assert!(!is_taken(limit + 1).await, "{what} should be refused past {limit}");
}

fn text(length: usize) -> String {
    "x".repeat(length)
}

async fn is_ok(web: &Web, method: &str, target: &str, body: String) -> bool {
    web.send(method, target, body).await.is_some_and(|reply| reply.status == 200)
}

#[tokio::test]
async fn names_and_texts() {
    let server = Server::start(&[]).await;
    let web = server.nacos();
    web.ask("POST", "/v1/ns/service?serviceName=probed", &[]).await.ok();
    let instance = "POST /v1/ns/instance serviceName=s&ip=::1&port=1";
    let config = "POST /v1/cs/configs dataId=d&group=g&content=c";
    let namespace = "POST /v2/console/namespace namespaceName=n";
    let cases = [
        (instance, "namespaceId", 64),
        (instance, "groupName", 128),
        (instance, "serviceName", 512),
        (instance, "clusterName", 64),
        (instance, "ip", 128),
        (config, "dataId", 256),
        (config, "tag", 64),
        (config, "appName", 128),
        (config, "desc", 256),
        (config, "config_tags", 64),
        (config, "use", 64),
        (config, "effect", 64),
        (config, "schema", 32 * KIB),
        (config, "encryptedDataKey", 4 * KIB),
        (namespace, "namespaceName", 256),
        (namespace, "namespaceDesc", KIB),
        ("GET /v1/ns/instance/list serviceName=s", "clusters", 4 * KIB),
        ("GET /v1/ns/catalog/services pageNo=1&pageSize=1", "serviceNameParam", KIB),
    ];
    for (request, param, limit) in cases {
        let [method, path, rest] = Vec::from_iter(request.split(' ')).try_into().unwrap();
        assert_limit(param, limit, async |n| is_ok(&web, method, path, format!("{param}={}&{rest}", text(n))).await)
            .await;
    }
    let publish = async |web: &Web, more: String| {
        is_ok(web, "POST", "/v1/cs/configs", format!("dataId=d&group=g&content=c&{more}")).await
    };
    assert_limit("config tags", 16, async |n| {
        publish(&web, format!("config_tags={}", Vec::from_iter((0..n).map(|tag| tag.to_string())).join(","))).await
    })
    .await;
    assert_limit("beta addresses", 32 * KIB, async |n| {
        publish(&web.clone().header("betaIps", &text(n)), String::new()).await
    })
    .await;
    assert_limit("weight", 10_000, async |n| {
        is_ok(&web, "POST", "/v1/ns/instance", format!("serviceName=s&ip=::1&port=1&weight={n}")).await
    })
    .await;
    assert_limit("a probe's settings", 4 * KIB, async |n| {
        set_cluster(&web, "c", json!({"type": "HTTP", "path": format!("/{}", text(n - 1))})).await
    })
    .await;
    let link = server.link().await;
    let with_id = |n| json!({"ip": "::1", "port": 1, "instanceId": text(n)});
    assert_limit("instance id", KIB, async |n| link.try_register("t", with_id(n)).await.body["resultCode"] == 200)
        .await;
    let watch = |n| json!({"groupKeyPattern": format!("n>>g>>{}", text(n - 6)), "watchType": "WATCH"});
    assert_limit("fuzzy pattern", KIB, async |n| {
        link.call("NamingFuzzyWatchRequest", watch(n)).await.body["resultCode"] == 200
    })
    .await;
}

async fn set_cluster(web: &Web, name: &str, checker: Value) -> bool {
    let fixed = "/v1/ns/cluster?serviceName=probed&checkPort=1&useInstancePort4Check=true";
    web.submit("PUT", fixed, &[("clusterName", name), ("healthChecker", &checker.to_string())]).await.status == 200
}

#[tokio::test]
async fn clusters_with_settings() {
    let server = Server::start(&[]).await;
    let web = server.nacos();
    web.ask("POST", "/v1/ns/service?serviceName=probed", &[]).await.ok();
    for number in 1..=1001 {
        assert_eq!(set_cluster(&web, &number.to_string(), json!({"type": "NONE"})).await, number <= 1000);
    }
}

#[tokio::test]
async fn http_heads_and_bodies() {
    let server = Server::start(&[]).await;
    let (web, admin) = (server.nacos(), Web::new(server.address(ADMIN_HTTP), ""));
    let ping = async |head: String| {
        let mut stream = connect_from("127.0.0.1", server.address(LOOKUP_HTTP)).await;
        exchange(&mut stream, head + "\r\n").await.starts_with("HTTP/1.1 200")
    };
    assert_limit("URL", 65_534, async |n| ping(format!("GET /ping?{} HTTP/1.1\r\n", text(n - 6))).await).await;
    assert_limit("headers", 100, async |n| ping(format!("GET /ping HTTP/1.1\r\n{}", "A: b\r\n".repeat(n))).await).await;
    assert_limit("head", 128 * KIB, async |n| ping(format!("GET /ping HTTP/1.1\r\nA: {}\r\n", text(n - 27))).await)
        .await;

    let bodies = [
        (&web, "POST", "/v1/ns/instance", "serviceName=s&ip=::1&port=1&x=", MIB),
        (&web, "POST", "/v1/cs/configs", "dataId=d&group=g&content=c&x=", 32 * MIB),
        (&web, "POST", "/v1/cs/configs/listener", "Listening-Configs=d%02g%02%01&x=", 8 * MIB),
        (&admin, "POST", "/api/topics", r#"{"topic":"t"}"#, 64 * KIB),
        (&admin, "PUT", "/config/log_level", "info", MIB),
    ];
    for (web, method, path, start, limit) in bodies {
        assert_limit(path, limit, async |n| {
            is_ok(web, method, path, start.to_owned() + &" ".repeat(n - start.len())).await
        })
        .await;
    }
    let poll = |n| format!("Listening-Configs={}", String::from_iter((0..n).map(|id| format!("{id}%02g%02stale%01"))));
    assert_limit("configs in a long poll", 10_000, async |n| {
        is_ok(&web, "POST", "/v1/cs/configs/listener", poll(n)).await
    })
    .await;
    let multipart = web.header("content-type", "multipart/form-data; boundary=b");
    let parts = |n| "--b\r\nContent-Disposition: form-data; name=\"content\"\r\n\r\nc\r\n".repeat(n) + "--b--\r\n";
    assert_limit("parts", 100, async |n| is_ok(&multipart, "POST", "/v1/cs/configs?dataId=d&group=g", parts(n)).await)
        .await;
}

#[tokio::test]
async fn grpc_headers_nesting_and_listens() {
    let server = Server::start(&[]).await;
    let link = Link::open(server.address("Nacos gRPC"), "config").await;
    // The type, the header's name and their framing take 33 bytes.
    let with_header = |n: usize| envelope("HealthCheckRequest", &HashMap::from([("app".into(), text(n - 33))]), "{}");
    assert_limit("payload headers", 64 * KIB, async |n| link.call_raw(with_header(n)).await.is_ok()).await;

    let nested = format!(r#"{{"dataId":"d","group":"g","unknown":{}{}}}"#, "[".repeat(MIB), "]".repeat(MIB));
    let skipped = link.call_raw(envelope("ConfigQueryRequest", &HashMap::new(), nested)).await.unwrap();
    assert_eq!(skipped.body["errorCode"], 300, "an unknown member is skipped at any depth");

    let listen = async |ids: std::ops::Range<usize>| {
        let contexts = Value::from_iter(ids.map(|id| json!({"dataId": id.to_string(), "group": "g", "md5": ""})));
        link.call("ConfigBatchListenRequest", json!({"listen": true, "configListenContexts": contexts})).await.body["resultCode"]
            == 200
    };
    assert!(
        join_all((0..10).map(|batch| listen(batch * 10_000..(batch + 1) * 10_000)))
            .await
            .into_iter()
            .all(|taken| taken)
    );
    assert!(!listen(100_000..100_001).await);
}

#[tokio::test]
async fn nsq_names_and_channels() {
    let server = Server::start(&[]).await;
    let lookup = Web::new(server.address(LOOKUP_HTTP), "");
    assert_limit("topic", 64, async |n| {
        status(&lookup, "POST", &format!("/topic/create?topic={}", text(n))).await == 200
    })
    .await;
    assert_limit("a field of IDENTIFY", KIB, async |n| {
        exchange(&mut connect_from("127.0.0.1", server.address(LOOKUP_TCP)).await, identify(&text(n)))
            .await
            .contains("tcp_port")
    })
    .await;
    let mut node = nsqd(&server, "127.0.0.1", "a", "t").await;
    for channel in 1..=10_001 {
        assert_eq!(exchange(&mut node, format!("REGISTER t {channel}\n")).await.ends_with("OK"), channel <= 10_000);
    }
}
