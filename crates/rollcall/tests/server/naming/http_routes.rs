use rustix::process::Signal;
use serde_json::json;

use super::instance;
use crate::support::{Server, Web};

#[tokio::test]
async fn s27_routes_outside_the_sdks_answer_in_nacos_form() {
    let server = Server::start(&[]).await;
    let (web, _provider) = (server.nacos(), server.provider("s", instance(1)).await);
    let page = [("serviceName", "s"), ("clusterName", "DEFAULT"), ("pageNo", "1"), ("pageSize", "10")];
    let catalog = web.ask("GET", "/v1/ns/catalog/instances", &page).await.ok().json();
    assert_eq!(
        json!([catalog["count"], catalog["list"][0]["instanceId"]]),
        json!([1, "127.0.0.1#1#DEFAULT#DEFAULT_GROUP@@s"])
    );
    let ready = web.ask("GET", "/v1/console/health/readiness", &[]).await.ok();
    assert!(ready.text() == "OK" && ready.headers["content-type"].as_bytes().starts_with(b"text/plain"));
    assert_eq!(web.ask("HEAD", "/v1/console/health/liveness/", &[]).await.status, 200);
    for (path, expected) in [
        ("/actuator/health", r#"{"status":"UP"}"#),
        ("/v1/cs/health", "UP"),
        ("/v2/core/loader/smartReloadCluster", "Ok"),
    ] {
        assert_eq!(web.ask("GET", path, &[]).await.ok().text(), expected);
    }
    let metrics = web.ask("GET", "/v1/ns/operator/metrics", &[("onlyStatus", "false")]).await.ok().json();
    for (figure, most) in [("cpu", 1.0), ("mem", 1.0), ("load", f64::MAX)] {
        let known = if cfg!(target_os = "linux") { 0.0..=most } else { -1.0..=-1.0 };
        assert!(known.contains(&metrics[figure].as_f64().unwrap()), "{metrics}");
    }
    assert_eq!(web.ask("GET", "/v1/ns/nothing", &[]).await.status, 501);
}

#[tokio::test]
async fn the_context_path_is_a_setting() {
    for (setting, prefix) in [("/", ""), ("registry/eu/", "/registry/eu")] {
        let server = Server::start(&["--context-path", setting]).await;
        Web::new(server.address("Nacos HTTP"), prefix).register("s", 1, &[]).await;
        assert_eq!(server.nacos().ask("GET", "/v1/console/health/liveness", &[]).await.status, 404);
    }
}

#[tokio::test]
async fn the_three_versions_show_one_service() {
    let server = Server::start(&[]).await;
    let web = server.nacos();
    let key = [("namespaceId", "dev"), ("groupName", "blue"), ("serviceName", "s")];
    let settings = [("ephemeral", "true"), ("protectThreshold", "0.1"), ("metadata", "owner=ops")];
    web.ask("POST", "/v2/ns/service", &[&key[..], &settings].concat()).await.ok();
    for (port, path, healthy) in
        [("1", "/v1/ns/instance", "True"), ("2", "/v2/ns/instance", "false"), ("3", "/v3/client/ns/instance", "true")]
    {
        web.submit("POST", path, &[&key[..], &[("ip", "127.0.0.1"), ("port", port), ("healthy", healthy)]].concat())
            .await
            .ok();
    }
    let read = async |path, more: &[(&str, &str)]| web.ask("GET", path, &[&key[..], more].concat()).await.ok().json();
    let hosts = read("/v1/ns/instance/list", &[]).await["hosts"].take();
    assert_eq!(hosts.as_array().unwrap().len(), 3);
    assert_eq!(read("/v2/ns/instance/list", &[]).await["data"]["hosts"], hosts);
    assert_eq!(read("/v3/client/ns/instance/list", &[]).await["data"], hosts);
    let listed = read("/v3/admin/ns/service/list", &[("withInstances", "true")]).await["data"]["pageItems"][0].take();
    assert_eq!((&listed["clusterMap"]["DEFAULT"]["hosts"], &listed["protectThreshold"]), (&hosts, &json!(0.1)));
    let second_healthy =
        read("/v2/ns/catalog/instances", &[("healthyOnly", "true"), ("pageNo", "2"), ("pageSize", "1")]).await;
    assert_eq!(second_healthy["data"], json!({"count": 2, "instances": [hosts[2]]}));
}

#[tokio::test]
async fn namespaces_settings_and_switches_are_durable() {
    let mut server = Server::start(&[]).await;
    let web = server.nacos();
    web.submit("POST", "/v1/console/namespaces", &[("customNamespaceId", ""), ("namespaceName", "测试")]).await.ok();
    web.create_probed("s", json!({"type": "MYSQL", "user": "u", "pwd": "p", "cmd": "select 1"})).await;
    web.ask("PUT", "/v1/ns/operator/switches", &[("entry", "healthCheckEnabled"), ("value", "false")]).await.ok();
    web.ask("PUT", "/v1/ns/operator/switches", &[("entry", "lightBeatEnabled"), ("value", "false")]).await.ok();
    web.register("s", 1, &[("ephemeral", "false")]).await;
    server.restart(Signal::KILL).await;
    let web = server.nacos();
    let namespace = web.ask("GET", "/v2/console/namespace/list", &[]).await.json()["data"][1].take();
    assert_eq!((&namespace["namespaceShowName"], namespace["namespace"].as_str().unwrap().len()), (&json!("测试"), 36));
    assert!(web.about("GET", "service", "s", 1, &[]).await.contains(r#""cmd":"select 1""#));
    assert!(web.about("PUT", "instance/beat", "other", 1, &[]).await.contains(r#""lightBeatEnabled":false"#));
}
