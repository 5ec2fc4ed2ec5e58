//! `rollcall migrate`, from another Rollcall.

use std::process::Stdio;

use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::process::Child;

use crate::access::{PASSWORD, as_admin, guarded, permit, publish, try_login};
use crate::backup::content;
use crate::naming::{instance, ports};
use crate::support::{Server, Web, eventually};

/// Of `from nacos`, at the lowest cost.
const BCRYPT: &str = "$2a$04$abcdefghijklmnopqrstuubk6uIDA.kCiuQcwPf4tunaYFlVpG7Q2";

pub(crate) fn from(source: &Server) -> String {
    format!("--from={}", source.address("Nacos HTTP"))
}

/// Killed when it is dropped.
pub(crate) fn follow(source: &Server, target: &Server) -> Child {
    let mut command = target.cli().command(&["migrate", &from(source), "--follow", "--interval=100ms"]);
    command.current_dir(target.launch.path("")).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

async fn furnish(web: &Web) {
    let namespace = [("customNamespaceId", "prod"), ("namespaceName", "生产"), ("namespaceDesc", "a&b")];
    web.submit("POST", "/v1/console/namespaces", &namespace).await.ok();
    let config = [
        ("dataId", "app"),
        ("group", "g"),
        ("tenant", "prod"),
        ("type", "yaml"),
        ("desc", "d"),
        ("config_tags", "b,a"),
    ];
    web.submit("POST", "/v1/cs/configs", &[&config[..], &[("content", "a: 1\r\n配置: %41+")]].concat()).await.ok();
    let beta = web.clone().header("betaIps", "127.0.0.9");
    beta.submit("POST", "/v1/cs/configs", &[&config[..], &[("content", "a: 2")]].concat()).await.ok();
    for number in 0..60 {
        publish(web, &format!("c{number}"), "x").await.ok();
    }
    web.create_probed("db", json!({"type": "NONE"})).await;
    web.register("db", 5432, &[("ephemeral", "false"), ("healthy", "false"), ("weight", "2.5"), ("metadata", "a=b")])
        .await;
    let settings =
        [("serviceName", "a:b"), ("namespaceId", "prod"), ("ephemeral", "true"), ("protectThreshold", "0.1")];
    web.submit("POST", "/v2/ns/service", &settings).await.ok();
    web.submit("POST", "/v1/auth/users", &[("username", "app"), ("password", "pw")]).await.ok();
    web.submit("POST", "/v1/auth/roles", &[("username", "app"), ("role", "shop")]).await.ok();
    permit(web, "POST", "shop", "prod:*:*", "rw").await;
}

/// What `furnish` made, as Nacos's own routes show it.
async fn furniture(web: &Web) -> Vec<Value> {
    let mut seen = Vec::new();
    for target in [
        "/v1/console/namespaces",
        "/v1/cs/configs?show=all&dataId=app&group=g&tenant=prod",
        "/v3/admin/cs/config/beta?dataId=app&groupName=g&namespaceId=prod",
        "/v2/ns/service?serviceName=db",
        "/v2/ns/service?serviceName=a:b&namespaceId=prod",
        "/v3/admin/ns/instance/list?serviceName=db",
        "/v3/auth/role/list?username=app",
        "/v3/auth/permission/list",
    ] {
        let mut answer = web.ask("GET", target, &[]).await.ok().json();
        let mut data = if answer["code"].is_number() { answer["data"].take() } else { answer };
        let varies = |name: &str| ["id", "lastModified", "modifyTime"].contains(&name) || name.starts_with("create");
        data.as_object_mut().into_iter().for_each(|members| members.retain(|name, _| !varies(name)));
        seen.push(data);
    }
    seen
}

#[tokio::test]
async fn everything_is_copied_over_either_api_and_compares_equal() {
    let source = guarded(&[]).start().await;
    let (web, from) = (as_admin(&source).await, from(&source));
    furnish(&web).await;
    for api in ["v1", "v3"] {
        let target = Server::start(&[]).await;
        let migrate = async |more: &[&str]| {
            let login = ["--from-user", "admin", "--from-password", PASSWORD];
            target.cli().call(&[&["migrate", &from, "--from-api", api, "--json"], &login[..], more].concat()).await
        };
        target.cli().call(&["migrate", &from]).await.failed_with("--from-user");
        assert_eq!(migrate(&["--dry-run"]).await.ok().json()["kinds"]["config"]["to_copy"], 62);
        assert_eq!(migrate(&["--compare"]).await.code, 3);
        assert_eq!(crate::backup::rows(&target).await.len(), 1, "nothing has been written");

        let report = migrate(&[]).await.ok().json();
        assert_eq!(
            report["kinds"]["config"],
            json!({"copied": 62, "same": 62, "to_copy": 0, "differs": 0, "refused": 0})
        );
        assert_eq!(report["users_without_password"], json!(["admin", "app"]));
        assert_eq!(furniture(&target.nacos()).await, furniture(&web).await, "{api}");
        assert_eq!(migrate(&[]).await.ok().json()["kinds"]["config"]["copied"], 0);
        migrate(&["--compare"]).await.ok();
    }
}

#[tokio::test]
async fn what_differs_here_is_left_unless_it_is_to_be_overwritten() {
    let (source, target) = tokio::join!(Server::start(&[]), Server::start(&[]));
    for (server, data_id, text) in [(&source, "a", "theirs"), (&source, "b", "new"), (&target, "a", "ours")] {
        publish(&server.nacos(), data_id, text).await.ok();
    }
    source.nacos().register("db", 1, &[("ephemeral", "false")]).await;
    let provider = target.provider("db", instance(2)).await;
    let said = target.cli().call(&["migrate", &from(&source)]).await.failed_with("differ").out;
    assert!(said.contains("public/g/a") && said.contains("the service is ephemeral here"), "{said}");
    assert_eq!(content(&target.nacos(), "a").await.unwrap(), "ours");
    assert_eq!(content(&target.nacos(), "b").await.unwrap(), "new");

    provider.deregister("db", instance(2)).await;
    target.nacos().ask("DELETE", "/v1/ns/service?serviceName=db", &[]).await.ok();
    target.cli().call(&["migrate", &from(&source), "--overwrite"]).await.ok();
    assert_eq!(content(&target.nacos(), "a").await.unwrap(), "theirs");
    target.cli().call(&["migrate", &from(&target)]).await.failed_with("itself");
}

#[tokio::test]
async fn a_bcrypt_hash_verifies_and_a_user_without_one_cannot_log_in() {
    let server = guarded(&[]).start().await;
    let api = Web::new(server.address("admin HTTP"), "/api/v1");
    let api = crate::access::bearing(
        api,
        try_login(&server.nacos(), "admin", PASSWORD).await.json()["accessToken"].as_str().unwrap(),
    );
    let costly = BCRYPT.replace("$04$", "$31$");
    let users = [("hashed", Some(BCRYPT)), ("bare", None), ("costly", Some(&costly)), ("admin", None)].map(
        |(name, hash)| json!({"item": {"user": {"name": name, "password_hash": hash, "roles": []}}, "gone": false}),
    );
    let batch = json!({"compare_only": false, "overwrite": true, "changes": users});
    let verdicts = api.send("POST", "/migration", batch.to_string()).await.unwrap().ok().json();
    assert_eq!([&verdicts[0], &verdicts[1]], ["written"; 2]);
    assert!(
        verdicts[2]["refused"].to_string().contains("cost")
            && verdicts[3]["refused"].to_string().contains("ROLE_ADMIN")
    );
    for (user, password, status) in [
        ("hashed", "from nacos", 200),
        ("hashed", "from Nacos", 403),
        ("hashed", BCRYPT, 403),
        ("bare", " ", 403),
        ("bare", "x", 403),
    ] {
        assert_eq!(try_login(&server.nacos(), user, password).await.status, status, "{user} with {password:?}");
    }
}

#[tokio::test]
async fn following_carries_changes_over_but_spares_those_made_here() {
    let (source, target) = tokio::join!(Server::start(&[]), Server::start(&[]));
    let (there, here) = (source.nacos(), target.nacos());
    let arrives = async |data_id, expected: Option<&str>| {
        eventually(async || content(&here, data_id).await, |found| found.as_deref() == expected).await
    };
    for data_id in ["edited", "edited-then-gone", "gone", "updated"] {
        publish(&there, data_id, "1").await.ok();
    }
    there.register("db", 1, &[("ephemeral", "false")]).await;
    let _following = follow(&source, &target);
    for data_id in ["edited", "edited-then-gone"] {
        arrives(data_id, Some("1")).await;
        publish(&here, data_id, "ours").await.ok();
    }
    here.await_ports("db", &[1]).await;
    publish(&there, "new", "1").await.ok();
    arrives("new", Some("1")).await;
    for (updated, gone) in [("edited", "edited-then-gone"), ("updated", "gone")] {
        publish(&there, updated, "2").await.ok();
        there.ask("DELETE", "/v1/cs/configs", &[("dataId", gone), ("group", "g")]).await.ok();
    }
    there.register("db", 2, &[("ephemeral", "false")]).await;
    there.about("DELETE", "instance", "db", 1, &[("ephemeral", "false")]).await;
    for (data_id, expected) in
        [("updated", Some("2")), ("gone", None), ("edited", Some("ours")), ("edited-then-gone", Some("ours"))]
    {
        arrives(data_id, expected).await;
    }
    here.await_ports("db", &[2]).await;
}

#[tokio::test]
async fn live_instances_stay_listed_until_their_clients_come_or_the_grace_runs_out() {
    let (mut source, target) = tokio::join!(Server::start(&[]), Server::start(&["--grace-period=9s"]));
    let providers = [source.provider("orders", instance(1)).await, source.provider("orders", instance(2)).await];
    source.nacos().register("orders", 3, &[("metadata", "preserved.ip.delete.timeout=600000,zone=a")]).await;
    let early = source.provider("orders", instance(4)).await;
    let (_following, web) = (follow(&source, &target), target.nacos());
    web.await_ports("orders", &[1, 2, 3, 4]).await;
    let subscriber = target.subscriber("orders").await;

    drop(early);
    subscriber.told("orders", &[1, 2, 3]).await;
    source.end(Signal::KILL).await;
    drop(providers);
    let moved = target.provider("orders", instance(1)).await;
    assert_eq!(web.beat("orders", 3).await, 10200, "a light beat is enough");
    subscriber.told("orders", &[1, 3]).await;
    assert_eq!(web.list("orders").await["hosts"][1]["metadata"]["zone"], "a");
    let mut lists: Vec<_> = subscriber.views("orders").iter().map(ports).collect();
    lists.dedup();
    assert!(lists.ends_with(&[vec![1, 2, 3], vec![1, 3]]) && lists.len() <= 3, "{lists:?}");
    drop(moved);
    subscriber.told("orders", &[3]).await;
}
