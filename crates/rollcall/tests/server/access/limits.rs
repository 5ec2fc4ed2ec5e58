//! The limits of `docs/limits.md` that no test of their own area covers, each at the limit and one past it.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{
    ADMIN_HTTP, LOOKUP_HTTP, LOOKUP_TCP, as_admin, connect_from, exchange, guarded, identify, nsqd, publish, status,
};
use crate::support::{Server, Web};

pub(super) const KIB: usize = 1 << 10;
pub(super) const MIB: usize = 1 << 20;

pub(super) async fn assert_limit(what: &str, limit: usize, is_taken: impl AsyncFn(usize) -> bool) {
    assert!(is_taken(limit).await, "{what} should be taken at {limit}");
    assert!(!is_taken(limit + 1).await, "{what} should be refused past {limit}");
}

pub(super) fn text(length: usize) -> String {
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
    let selector = |n: usize| json!({"type": "label", "expression": " ".repeat(n)}).to_string();
    assert_limit("selector", 4 * KIB, async |n| {
        web.submit("PUT", "/v1/ns/service?serviceName=probed&protectThreshold=0", &[("selector", &selector(n))])
            .await
            .status
            == 200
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
    let multipart = web.header("content-type", "multipart/form-data; boundary=b");
    let parts = |n| "--b\r\nContent-Disposition: form-data; name=\"content\"\r\n\r\nc\r\n".repeat(n) + "--b--\r\n";
    assert_limit("parts", 100, async |n| is_ok(&multipart, "POST", "/v1/cs/configs?dataId=d&group=g", parts(n)).await)
        .await;
}

#[tokio::test]
async fn large_bodies_of_strangers_share_a_budget_that_known_callers_do_not_need() {
    let server = guarded(&[]).start().await;
    let announce = async |bytes: usize| {
        let head =
            format!("POST /nacos/v1/cs/configs HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {bytes}\r\n\r\n");
        let mut stream = connect_from("127.0.0.1", server.address("Nacos HTTP")).await;
        assert!(exchange(&mut stream, head).await.starts_with("HTTP/1.1 100"));
        stream
    };
    let mut held = join_all([32 * MIB; 4].map(announce)).await;
    let mut late = std::pin::pin!(announce(64 * KIB + 1));
    let others = async {
        announce(64 * KIB).await;
        publish(&as_admin(&server).await, "d", &text(MIB)).await.ok();
    };
    tokio::select! {
        _ = &mut late => panic!("it should wait for room"),
        () = others => held.pop(),
    };
    late.await;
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

#[tokio::test]
async fn notifications_that_wait() {
    let endpoint = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", endpoint.local_addr().unwrap());
    let server = Server::start(&["--notification-http-endpoint", &url, "--http-client-request-timeout", "10m"]).await;
    let admin = Web::new(server.address(ADMIN_HTTP), "");
    let create =
        async |topic: &str| assert!(is_ok(&admin, "POST", "/api/topics", json!({"topic": topic}).to_string()).await);
    create("under-way").await;
    let _unanswered = endpoint.accept().await.unwrap();
    for _ in 0..1024 {
        create("waiting").await;
    }
    create("dropped").await;
    assert_eq!(server.logged("a notification was dropped").await["notice.topic"], "dropped");
}

/// The server asks for a body only if it means to read it, so none of these has to be sent.
#[tokio::test]
async fn the_largest_bodies() {
    let server = Server::start(&[]).await;
    for (port, target, limit) in [
        ("Nacos HTTP", "/nacos/v1/cs/configs?import=true", 32 * MIB),
        ("Nacos HTTP", "/nacos/v3/admin/cs/config/import", 32 * MIB),
        (ADMIN_HTTP, "/api/v1/restore", 256 * MIB),
        (ADMIN_HTTP, "/api/v1/migration", 96 * MIB),
        (ADMIN_HTTP, "/configs/import", 32 * MIB),
        (ADMIN_HTTP, "/namespaces/create", 256 * KIB),
    ] {
        assert_limit(target, limit, async |length| {
            let headers = "Host: localhost\r\nX-Rollcall-Console: 1\r\nExpect: 100-continue";
            let head = format!("POST {target} HTTP/1.1\r\n{headers}\r\nContent-Length: {length}\r\n\r\n");
            let reply = exchange(&mut connect_from("127.0.0.1", server.address(port)).await, head).await;
            let is_wanted = reply.starts_with("HTTP/1.1 100");
            assert!(is_wanted || reply.contains(&format!("limit of {limit} bytes")), "{reply}");
            is_wanted
        })
        .await;
    }
}
