//! Walks the real route tables and gRPC types.

use std::collections::BTreeSet;

use rollcall_nsq::admin::AdminApi;
use rollcall_nsq::lookup::LookupApi;
use serde_json::json;

use super::{ADMIN_HTTP, LOOKUP_HTTP, api_token, as_admin, bearing, guarded, link_bearing, nsqd, publish};
use crate::support::{Server, Web};

/// As `docs/security.md` lists them.
const PUBLIC: &[&str] = &[
    "/health/liveness",
    "/health/readiness",
    "/state/liveness",
    "/state/readiness",
    "/v1/console/server/state",
    "/v3/admin/core/state",
    "/ns/operator/metrics",
    "/ns/ops/metrics",
    "/v1/ns/health/server",
    "/v1/cs/health",
    "/actuator/health",
    "/login",
    "/v1/auth/users/admin",
    "/v3/auth/user/admin",
    "/healthz",
    "/readyz",
    "/ping",
    "/info",
];

/// Enough for any route to get past its parameters. Everything is named `hidden`.
const PARAMS: &str = "serviceName=hidden&groupName=g&group=g&dataId=hidden&ip=127.0.0.1&port=7&pageNo=1&pageSize=9\
    &search=blur&content=overwritten&topic=hidden&channel=c&node=127.0.0.1:1&key=g@@hidden&id=1&ids=1&nid=1&role=r\
    &name=n&resource=*&action=rw&newPassword=p&clusterName=DEFAULT&healthy=false&weight=2&metadata=a%3Db&count=0\
    &connectionId=c&clientId=c&entry=pushEnabled&value=false&logLevel=error&namespaceName=n&customNamespaceId=n";

fn every_route(server: &Server) -> Vec<(Web, String, String)> {
    let [lookup, admin] = [LOOKUP_HTTP, ADMIN_HTTP].map(|port| Web::new(server.address(port), ""));
    let nacos = rollcall_nacos::http_routes().map(|(method, path)| (server.nacos(), method, path));
    let nsq = LookupApi::routes().map(|(method, path)| (lookup.clone(), method, path));
    let nsq = nsq.chain(
        AdminApi::routes().chain(rollcall_metrics::routes()).map(|(method, path)| (admin.clone(), method, path)),
    );
    let native = rollcall_api::routes().map(|(method, path)| (admin.clone(), method.to_string(), path));
    let filled = |path: &str| {
        Vec::from_iter(path.split('/').map(|part| if part.starts_with('{') { "hidden" } else { part })).join("/")
    };
    nacos.chain(nsq).map(|(web, method, path)| (web, method.to_string(), filled(path))).chain(native).collect()
}

#[tokio::test]
async fn s29_only_the_declared_routes_answer_a_stranger_whatever_it_claims() {
    let server = guarded(&["--trust", "10.0.0.0/8"]).start().await;
    let claims = [
        ("user-agent", "Nacos-Server:2.5.1"),
        ("serverIdentity", "security"),
        ("x-forwarded-for", "10.0.0.1"),
        ("x-real-ip", "10.0.0.1"),
        ("x-forwarded-user", "admin"),
    ];
    let (routes, mut answered) = (every_route(&server), BTreeSet::new());
    assert!(routes.len() > 300);
    for (web, method, path) in routes {
        let claimant = claims.iter().fold(web.clone(), |web, (name, value)| web.header(name, value));
        for web in [web, claimant] {
            if ![401, 403].contains(&web.ask(&method, &path, &[]).await.status) {
                answered.insert(path.clone());
            }
        }
    }
    answered.retain(|path| !PUBLIC.iter().any(|public| path.ends_with(public)));
    assert_eq!(answered, BTreeSet::new());

    let mut link = server.link().await;
    link.headers.extend(claims.map(|(name, value)| (name.into(), value.into())));
    let mut served = Vec::new();
    for kind in rollcall_nacos::grpc_types() {
        if link.call(kind, json!({})).await.body["errorCode"] != 403 {
            served.push(kind);
        }
    }
    assert_eq!(served, ["HealthCheckRequest", "ServerCheckRequest"]);
}

#[tokio::test]
async fn a_caller_with_rights_elsewhere_learns_nothing_and_changes_nothing_by_any_route() {
    let server = guarded(&["--trust", "127.0.0.2", "--log-level", "debug"]).start().await;
    let admin = as_admin(&server).await;
    publish(&admin, "hidden", "classified").await.ok();
    publish(&admin, "classified", "x").await.ok();
    for service in ["g@@hidden", "g@@classified"] {
        admin.register(service, 7, &[("metadata", r#"{"k":"classified","preserved.heart.beat.timeout":"900000","preserved.ip.delete.timeout":"900000"}"#)]).await;
    }
    let _nodes =
        [nsqd(&server, "127.0.0.2", "classified", "hidden").await, nsqd(&server, "127.0.0.2", "b", "classified").await];
    let token = api_token(&admin, "outsider", &[("public:other:*", "rw"), ("nsq:*:topic/other", "rw")]).await;

    for (web, method, path) in every_route(&server) {
        let web = bearing(web, &token).header("content-type", "application/json");
        for params in [
            PARAMS.into(),
            PARAMS.replace("=hidden", "=").replace("Name=g", "Name=") + "&onlyStatus=false&exportV2=true",
        ] {
            let body = json!({"topic": "hidden", "action": "pause"}).to_string();
            let reply = web.send(&method, &format!("{path}?{params}"), body).await.unwrap();
            assert!(!String::from_utf8_lossy(&reply.body).contains("classified"), "{method} {path}: {reply:?}");
        }
    }
    let key = json!({"dataId": "hidden", "group": "g"});
    let request = json!({
        "serviceName": "hidden", "groupName": "g", "dataId": "hidden", "group": "g", "content": "overwritten",
        "instance": {"ip": "127.0.0.1", "port": 8}, "instances": [{"ip": "127.0.0.1", "port": 8}], "type": "registerInstance",
        "subscribe": true, "listen": true, "configListenContexts": [key], "pageNo": 1, "pageSize": 9,
        "groupKeyPattern": "public>>*>>*", "watchType": "WATCH", "initializing": true,
    });
    let link = link_bearing(&server, "naming", &token).await;
    for kind in rollcall_nacos::grpc_types() {
        assert!(!link.call(kind, request.clone()).await.body.to_string().contains("classified"), "{kind}");
    }
    for kind in ["NamingFuzzyWatchSyncRequest", "ConfigFuzzyWatchSyncRequest"] {
        let pushes = link.await_pushes(kind, |pushes| !pushes.is_empty()).await;
        assert_eq!(pushes[0]["syncType"], "FINISH_FUZZY_WATCH_INIT_NOTIFY");
    }

    let outsider = bearing(server.nacos(), &token);
    assert_eq!(outsider.ask("GET", "/v1/console/namespaces", &[]).await.json()["data"][0]["configCount"], 0);
    assert_eq!(admin.ask("GET", "/v1/cs/configs?dataId=hidden&group=g", &[]).await.text(), "classified");
    let hosts = admin.list("g@@hidden").await["hosts"].take();
    assert_eq!((hosts.as_array().unwrap().len(), &hosts[0]["weight"]), (1, &json!(1.0)));
    publish(&admin, "last", "x").await.ok();
    server.logged("@last").await;
    let by_the_outsider = server.log().into_iter().filter(|line| line["by"].to_string().contains("token:outsider"));
    assert_eq!(Vec::from_iter(by_the_outsider), Vec::<serde_json::Value>::new());
}
