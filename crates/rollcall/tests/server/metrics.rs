//! `/metrics`, Prometheus's service discovery, liveness and readiness.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::access::{ADMIN_HTTP, api_token, as_admin, bearing, guarded, publish};
use crate::naming::instance;
use crate::nsq::mock::{Mock, closed_port, stats};
use crate::nsq::wire::Wire;
use crate::support::{Server, Web, eventually};

type Samples = BTreeMap<String, f64>;

fn admin_port(server: &Server) -> Web {
    Web::new(server.address(ADMIN_HTTP), "")
}

/// By name and labels, less the prefix `rollcall_` and the quotes.
async fn scrape(web: &Web) -> Samples {
    let reply = web.ask("GET", "/metrics", &[]).await.ok();
    let samples = reply.text().lines().filter(|line| !line.starts_with('#')).map(|line| line.rsplit_once(' ').unwrap());
    samples
        .map(|(name, value)| (name.trim_start_matches("rollcall_").replace('"', ""), value.parse().unwrap()))
        .collect()
}

#[track_caller]
fn assert_has(samples: &Samples, expected: &[(&str, u32)]) {
    for &(name, value) in expected {
        assert_eq!(samples.get(name), Some(&value.into()), "{name} in {samples:#?}");
    }
}

#[tokio::test]
async fn requests_instances_clients_and_pushes_are_counted() {
    let server = Server::start(&[]).await;
    let (web, nacos) = (admin_port(&server), server.nacos());
    let subscriber = server.subscriber("orders").await;
    let provider = server.provider("orders", instance(1)).await;
    subscriber.told("orders", &[1]).await;
    nacos.register("sick", 2, &[("healthy", "false"), ("namespaceId", "prod")]).await;
    nacos.ask("POST", "/v1/ns/instance", &[]).await;
    for path in ["/made-up", "/another"] {
        nacos.ask("GET", path, &[]).await;
    }
    provider.call("MadeUpRequest", json!({})).await;
    drop(provider);
    subscriber.told("orders", &[]).await;

    let pushed = "push_latency_seconds_count{kind=service}";
    let samples = eventually(async || scrape(&web).await, |samples| samples[pushed] == 2.0).await;
    assert_has(
        &samples,
        &[
            ("requests_total{protocol=nacos-grpc,operation=InstanceRequest,outcome=ok}", 1),
            ("requests_total{protocol=nacos-grpc,operation=unknown,outcome=not_found}", 1),
            ("requests_total{protocol=nacos-http,operation=POST /v1/ns/instance,outcome=ok}", 1),
            ("requests_total{protocol=nacos-http,operation=POST /v1/ns/instance,outcome=invalid}", 1),
            ("requests_total{protocol=nacos-http,operation=unknown,outcome=not_found}", 2),
            ("instances{nacos_namespace=prod,state=unhealthy}", 1),
            ("instances{nacos_namespace=public,state=healthy}", 0),
            ("unavailable_services{nacos_namespace=public}", 1),
            ("subscriptions{nacos_namespace=public}", 1),
            ("clients{kind=connection}", 1),
            ("clients{kind=lease}", 1),
            ("registrations_total{kind=service}", 2),
            ("removals_total{kind=service,cause=closed}", 1),
            ("push_latency_seconds_bucket{kind=service,le=+Inf}", 2),
            ("raft_has_leader", 1),
            ("store_healthy", 1),
        ],
    );
}

#[tokio::test]
async fn lag_counts_from_the_first_change_that_a_subscriber_missed() {
    let server = Server::start(&[]).await;
    let (web, provider) = (admin_port(&server), server.provider("orders", instance(1)).await);
    let subscriber = server.subscriber("orders").await;
    subscriber.set_acknowledging(false);
    let lag = async || scrape(&web).await["push_lag_seconds{nacos_namespace=public}"];
    assert_eq!(lag().await, 0.0);
    provider.register("orders", instance(2)).await;
    let first = eventually(async || lag().await, |lag| *lag > 0.5).await;
    provider.register("orders", instance(3)).await;
    assert!(lag().await >= first);
    assert_has(&scrape(&web).await, &[("lagging_subscriptions{nacos_namespace=public}", 1)]);
    subscriber.set_acknowledging(true);
    eventually(async || lag().await, |lag| *lag == 0.0).await;
}

#[tokio::test]
async fn namespaces_beyond_the_limit_are_summed() {
    let server = Server::start(&[]).await;
    let link = server.link().await;
    for number in 0..205 {
        let request = json!({"namespace": format!("n{number}"), "type": "registerInstance", "instance": instance(1)});
        link.naming("InstanceRequest", "orders", request).await.ok();
    }
    let samples = scrape(&admin_port(&server)).await;
    assert_eq!(samples.keys().filter(|name| name.starts_with("services{")).count(), 201);
    assert_has(&samples, &[("services{nacos_namespace=(other)}", 5)]);
}

#[tokio::test]
async fn depths_are_summed_over_the_nsqd_nodes_that_answer() {
    let server = Server::start(&[]).await;
    let odd = "a\"b\\c\nd";
    let mocks =
        [Mock::always(stats(3, &["c", "x#ephemeral", "y#ephemeral"])).await, Mock::always(stats(4, &["c", odd])).await];
    let (_closed, nowhere) = closed_port();
    let _links = [
        mocks[0].register(&server, "one", &["t"]).await,
        mocks[1].register(&server, "two", &["t"]).await,
        Wire::nsqd(&server, "down", nowhere.port(), &["t"]).await,
    ];
    let expected = [
        ("nsq_topic_depth{topic=t}", 7),
        ("nsq_channel_depth{topic=t,channel=c}", 7),
        ("nsq_channel_depth{topic=t,channel=#ephemeral}", 6),
        (r"nsq_channel_depth{topic=t,channel=a\b\\c\nd}", 4),
        ("nsq_unreachable_nodes", 1),
    ];
    assert_has(&scrape(&admin_port(&server)).await, &expected);
    let targets = admin_port(&server).ask("GET", "/prometheus/nsqd", &[]).await.ok().json();
    let one = targets.as_array().unwrap().iter().find(|it| it["labels"]["__meta_rollcall_nsqd_hostname"] == "one");
    assert_eq!(one.unwrap()["targets"], json!([mocks[0].address]));
}

#[tokio::test]
async fn a_caller_is_shown_only_what_it_may_read() {
    let server = guarded(&[]).start().await;
    let (web, admin) = (admin_port(&server), as_admin(&server).await);
    for namespace in ["shop", "bank"] {
        admin.register("orders", 1, &[("namespaceId", namespace)]).await;
    }
    publish(&admin, "a", "b").await.ok();
    for (path, status) in [("/healthz", 200), ("/readyz", 200), ("/metrics", 403), ("/prometheus/services", 403)] {
        assert_eq!(web.ask("GET", path, &[]).await.status, status, "{path}");
    }
    let narrow = api_token(&admin, "shop", &[("shop:*:*", "r")]).await;
    let samples = scrape(&bearing(web.clone(), &narrow)).await;
    assert_has(&samples, &[("services{nacos_namespace=shop}", 1)]);
    assert!(samples.keys().all(|name| name.contains("=shop") || name == "nsq_omitted_queues"), "{samples:?}");
    for (web, path) in [(web.clone(), "/prometheus/services"), (server.nacos(), "/prometheus")] {
        assert_eq!(bearing(web, &narrow).ask("GET", path, &[]).await.json().as_array().unwrap().len(), 1, "{path}");
    }
    let wide = api_token(&admin, "prometheus", &[("*:*:*", "r")]).await;
    assert_has(&scrape(&bearing(web, &wide)).await, &[("services{nacos_namespace=bank}", 1), ("raft_is_leader", 1)]);
}

#[tokio::test]
async fn both_kinds_of_discovery_give_labels_that_prometheus_accepts() {
    let server = Server::start(&[]).await;
    let (web, nacos) = (admin_port(&server), server.nacos());
    let metadata = r#"{"management.port":"9","1st-区":"x","":"y"}"#;
    nacos.register("g@@a:b", 80, &[("ip", "::1"), ("healthy", "false"), ("metadata", metadata)]).await;
    nacos.register("other", 81, &[("namespaceId", "prod")]).await;

    let labels = json!({"__meta_clusterName": "DEFAULT", "management_port": "9", "_1st__": "x", "_": "y"});
    let listed = nacos.ask("GET", "/prometheus/namespaceId/public/service/a%3Ab", &[]).await.ok().json();
    assert_eq!(listed, json!([{"targets": ["[::1]:80"], "labels": labels}]));
    let listed = web.ask("GET", "/prometheus/services", &[("group", "g")]).await.ok().json();
    let label = |name: &str| &listed[0]["labels"][format!("__meta_rollcall_{name}")];
    assert_eq!(["service", "healthy", "metadata_management_port"].map(label), ["a:b", "false", "9"]);

    let addresses =
        |list: Value| Vec::from_iter(list.as_array().unwrap().iter().map(|it| it["targets"][0].to_string()));
    for (web, target, count) in [
        (&nacos, "/prometheus", 2),
        (&nacos, "/prometheus/namespaceId/prod", 1),
        (&nacos, "/prometheus/namespaceId/prod/service/a:b", 0),
        (&web, "/prometheus/services", 2),
        (&web, "/prometheus/services?namespace=prod&service=other", 1),
    ] {
        assert_eq!(addresses(web.ask("GET", target, &[]).await.ok().json()).len(), count, "{target}");
    }
    assert_eq!(web.ask("GET", "/prometheus/services?servce=a", &[]).await.status, 400);
}
