//! The admin API's actions: who may, what is sent, and who is told.

use serde_json::{Value, json};

use super::mock::{Mock, closed_port};
use super::wire::Wire;
use super::{ADMIN, admin, order};
use crate::support::Server;

#[tokio::test]
async fn each_action_is_journalled_and_notified_in_order() {
    let (endpoint, node) = (Mock::always(Value::Null).await, Mock::always(Value::Null).await);
    let url = format!("http://{}/hook?key=1", endpoint.address);
    let server = Server::start(&["--notification-http-endpoint", &url, "--log-level", "debug"]).await;
    let _wire = node.register(&server, "a", &["t", "u"]).await;
    let web = admin(&server).header("user-agent", "script").header("authorization", "Basic YW5uOng=");
    let orders = [
        ("POST", "/api/topics".to_owned(), json!({"Topic": "t", "channel": "c#ephemeral"})),
        ("POST", "/api/topics/t/c%23ephemeral".into(), json!({"action": "pause"})),
        ("POST", "/api/topics/t".into(), json!({"action": "empty"})),
        ("DELETE", format!("/api/nodes/{}", node.address), json!({"topic": "u"})),
        ("DELETE", "/api/topics/t".into(), Value::Null),
    ];
    for (method, path, body) in orders {
        assert_eq!(order(&web, method, &path, body).await.json(), json!({"message": ""}));
    }
    let sent = [
        "POST /channel/create?topic=t&channel=c%23ephemeral",
        "POST /channel/pause?topic=t&channel=c%23ephemeral",
        "POST /topic/empty?topic=t",
        "POST /topic/delete?topic=u",
        "POST /topic/delete?topic=t",
    ];
    assert_eq!(node.calls(), sent);

    let requests = endpoint.await_requests(6).await;
    let notes: Vec<Value> = requests.iter().map(|request| serde_json::from_slice(request.body()).unwrap()).collect();
    let actions =
        ["create_topic", "create_channel", "pause_channel", "empty_topic", "tombstone_topic_producer", "delete_topic"];
    assert_eq!(super::column(&json!(notes), "action"), json!(actions));
    let url = format!("http://{}/api/topics/t/c%23ephemeral", server.address(ADMIN));
    let fields = ["topic", "channel", "user", "user_agent", "url"].map(|field| &notes[2][field]);
    assert_eq!(fields, ["t", "c#ephemeral", "ann", "script", &url]);
    assert_eq!((&notes[4]["node"], &endpoint.calls()[0][..]), (&json!(node.address), "POST /hook?key=1"));
    server.logged("pause_channel c#ephemeral was done on 1 nsqd").await;
}

#[tokio::test]
async fn an_unreachable_notification_endpoint_is_only_logged() {
    let (_socket, address) = closed_port();
    let server = Server::start(&["--notification-http-endpoint", &format!("http://{address}/")]).await;
    order(&admin(&server), "POST", "/api/topics", json!({"topic": "t"})).await.ok();
    server.logged("notification was not delivered").await;
    order(&admin(&server), "DELETE", "/api/topics/t", Value::Null).await.ok();
}

#[tokio::test]
async fn an_action_that_reaches_no_node_is_an_error_and_is_not_notified() {
    let (endpoint, (_socket, down)) = (Mock::always(Value::Null).await, closed_port());
    let url = format!("http://{}", endpoint.address);
    let server = Server::start(&["--notification-http-endpoint", &url, "--log-level", "debug"]).await;
    let _wire = Wire::nsqd(&server, "a", down.port(), &["t"]).await;
    let reply = order(&admin(&server), "POST", "/api/topics/t", json!({"action": "pause"})).await.json();
    assert_eq!((&reply["error"], &reply["missing"]), (&json!("NOT_CARRIED_OUT"), &json!([down])));
    server.logged("pause_topic t failed: no nsqd carried out the action").await;
    order(&admin(&server), "POST", "/api/topics", json!({"topic": "u"})).await.ok();
    assert!(str::from_utf8(endpoint.await_requests(1).await[0].body()).unwrap().contains("create_topic"));
}

#[tokio::test]
async fn an_action_goes_to_all_nodes_at_once_and_outlives_its_caller() {
    let server = Server::start(&["--http-client-request-timeout", "1m", "--log-level", "debug"]).await;
    let nodes = [Mock::always(Value::Null).await, Mock::always(Value::Null).await];
    let _wires = (nodes[0].register(&server, "a", &["t"]).await, nodes[1].register(&server, "b", &["t"]).await);
    nodes.iter().for_each(|node| node.set_answering(false));
    let web = admin(&server);
    tokio::select! {
        reply = order(&web, "POST", "/api/topics/t", json!({"action": "unpause"})) => panic!("{reply:?}"),
        _ = async { tokio::join!(nodes[0].await_requests(1), nodes[1].await_requests(1)) } => {}
    }
    nodes.iter().for_each(|node| node.set_answering(true));
    server.logged("unpause_topic t was done on 2 nsqd").await;
}

#[tokio::test]
async fn the_acl_header_counts_only_from_a_named_proxy() {
    let create = async |server: &Server, user: &str| {
        order(&admin(server).header("x-user", user), "POST", "/api/topics", json!({"topic": "t"})).await.status
    };
    let acl = ["--admin-user", "ann", "--admin-user", "bo", "--acl-http-header", "X-User"];
    let server = Server::start(&acl).await;
    assert_eq!([create(&server, "bo").await, create(&server, "cy").await, create(&server, "").await], [200, 403, 403]);
    admin(&server).ask("GET", "/api/topics", &[]).await.ok();

    let elsewhere = ["--acl-proxy-cidr", "127.0.0.2/32", "--allow-config-from-cidr", "127.0.0.2/32"];
    let server = Server::start(&[&acl[..], &elsewhere].concat()).await;
    assert_eq!(create(&server, "bo").await, 403);
    assert_eq!(admin(&server).ask("GET", "/config/log_level", &[]).await.status, 403);
}
