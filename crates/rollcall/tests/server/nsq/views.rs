//! The admin API's statistics.

use std::io::Read;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::mock::{Mock, closed_port, reply, stats};
use super::wire::Wire;
use super::{admin, column, get, order};
use crate::support::{Server, eventually};

const TOPIC_ALONE: &str = "GET /stats?format=json&topic=t&include_clients=false&include_mem=false";

#[tokio::test]
async fn s34_a_channel_on_one_node_only_is_shown_whichever_node_has_it() {
    let server = Server::start(&[]).await;
    let mut nodes = Vec::new();
    for number in 0..10 {
        let own = format!("only-{number}");
        let node = Mock::always(stats(1 << number, &["common", &own])).await;
        nodes.push((node.register(&server, &format!("node-{number}"), &["t"]).await, node));
    }
    let view = get(&admin(&server), "/api/topics/t").await;
    let depths: Vec<_> = (0..10).map(|number| 1 << number).collect();
    assert_eq!((&view["depth"], column(&view["nodes"], "depth")), (&json!(1023), json!(depths)));
    assert_eq!(column(&view["channels"], "depth"), json!([&[1023][..], &depths].concat()));
    assert_eq!(column(&view["channels"][0]["nodes"], "depth"), json!(depths));
    for number in 0..10 {
        let channel = get(&admin(&server), &format!("/api/topics/t/only-{number}")).await;
        assert_eq!(column(&channel["nodes"], "hostname"), json!([format!("node-{number}")]));
    }
}

#[tokio::test]
async fn s35_clients_are_fetched_only_for_the_channel_view() {
    #[derive(serde::Deserialize)]
    struct Channel {
        client_count: usize,
        clients: Vec<serde::de::IgnoredAny>,
    }

    let server = Server::start(&["--http-client-request-timeout", "1m"]).await;
    let with = |clients: Value| {
        let channel = json!({"channel_name": "c", "client_count": 600, "clients": clients});
        reply(200, &json!({"topics": [{"topic_name": "t", "channels": [channel]}]}))
    };
    let clients = (0..600).map(|number| json!({"client_id": format!("consumer-{number}"), "ready_count": 1}));
    let (brief, full) = (with(Value::Null), with(clients.collect()));
    let mut nodes = Vec::new();
    for number in 0..81 {
        let (brief, full) = (brief.clone(), full.clone());
        let node = Mock::start(move |target| if target.contains("channel=c") { &full } else { &brief }.clone()).await;
        nodes.push((node.register(&server, &format!("node-{number}"), &["t c"]).await, node));
    }
    assert_eq!(get(&admin(&server), "/api/topics/t").await["channels"][0]["client_count"], 81 * 600);
    assert!(nodes.iter().all(|(_, node)| node.calls() == [TOPIC_ALONE]));
    let channel: Channel =
        serde_json::from_slice(&admin(&server).ask("GET", "/api/topics/t/c", &[]).await.body).unwrap();
    assert_eq!((channel.client_count, channel.clients.len()), (81 * 600, 81 * 600));
}

#[tokio::test]
async fn s36_nodes_that_hang_or_refuse_are_named_and_the_rest_are_summed() {
    let server = Server::start(&["--http-client-request-timeout", "3s"]).await;
    let (mut nodes, mut sockets, mut wires, mut missing) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for number in 0..120 {
        // The broken ones come first, where they would hold up the rest.
        let address = if number < 10 {
            sockets.push(closed_port());
            sockets[number].1
        } else {
            nodes.push(Mock::always(stats(1, &["c"])).await);
            nodes[number - 10].set_answering(number >= 20);
            nodes[number - 10].address
        };
        missing.extend((number < 20).then(|| address.to_string()));
        wires.push(Wire::nsqd(&server, &format!("node-{number:03}"), address.port(), &["t c"]).await);
    }
    let web = admin(&server);
    let (list, view) = tokio::join!(get(&web, "/api/nodes"), get(&web, "/api/topics/t"));
    assert_eq!(list["nodes"].as_array().unwrap().len(), 120);
    assert_eq!((&view["depth"], &view["missing"]), (&json!(100), &json!(missing)));
    let warning = view["message"].as_str().unwrap();
    assert!(warning.starts_with("WARNING: ") && missing.iter().all(|address| warning.contains(address)), "{warning}");
    assert_eq!(warning.matches("no answer within 3s").count(), 10);
    // The timeout covers waiting for a turn, so each hanging node was asked within the same three seconds.
    assert!(nodes.iter().all(|node| node.calls() == [TOPIC_ALONE]));
}

#[tokio::test]
async fn simultaneous_viewers_share_one_fetch() {
    let server = Server::start(&["--http-client-request-timeout", "1m"]).await;
    let (slow, quick) = (Mock::always(stats(1, &[])).await, Mock::always(stats(2, &[])).await);
    let _wires = (slow.register(&server, "a", &["t"]).await, quick.register(&server, "b", &["t"]).await);
    let web = admin(&server);
    slow.set_answering(false);
    let mut viewers = Vec::new();
    // A viewer asks its nodes in one go, so one that has reached the quick node is waiting for the slow one too.
    let add_viewer = async || {
        let web = web.clone();
        viewers.push(tokio::spawn(async move { get(&web, "/api/topics/t").await["depth"].take() }));
        quick.calls().len()
    };
    eventually(add_viewer, |waiting| *waiting >= 5).await;
    assert_eq!(slow.calls(), [TOPIC_ALONE]);
    slow.set_answering(true);
    assert!(join_all(viewers).await.into_iter().all(|depth| depth.unwrap() == 3));

    let before = slow.calls().len();
    get(&web, "/api/topics/t").await;
    assert_eq!(slow.calls().len(), before + 1, "a finished fetch is not reused");
}

#[tokio::test]
async fn answers_are_compressed_on_request() {
    let server = Server::start(&[]).await;
    order(&admin(&server), "POST", "/api/topics", json!({"topic": "t"})).await.ok();
    for (accepted, coding) in [("gzip, br", "gzip"), ("gzip;q=0, deflate", "deflate")] {
        let reply = admin(&server).header("accept-encoding", accepted).ask("GET", "/api/topics", &[]).await;
        assert_eq!(reply.headers["content-encoding"], coding);
        let decoder: Box<dyn Read> = match coding {
            "gzip" => Box::new(flate2::read::GzDecoder::new(&reply.body[..])),
            _ => Box::new(flate2::read::ZlibDecoder::new(&reply.body[..])),
        };
        assert_eq!(serde_json::from_reader::<_, Value>(decoder).unwrap(), json!({"topics": ["t"], "message": ""}));
    }
}

#[tokio::test]
async fn rates_and_graphs_come_from_graphite_with_its_password_kept_back() {
    let graphite = Mock::start(|target| match target.contains("target=known") {
        true => reply(200, &json!([{"datapoints": [[90.0, 1]]}])),
        false => reply(200, &json!([{"datapoints": [[null, 1]]}])),
    })
    .await;
    let url = format!("http://user:secret@{}/graphite", graphite.address);
    let server = Server::start(&["--graphite-url", &url, "--proxy-graphite"]).await;
    let web = admin(&server);
    assert_eq!(get(&web, "/api/graphite?metric=rate&target=known").await, json!({"rate": "1.50"}));
    assert_eq!(get(&web, "/api/graphite?metric=rate&target=a%26b").await, json!({"rate": "N/A"}));
    assert_eq!(get(&web, "/render?target=known").await[0]["datapoints"][0][0], 90.0);
    let asked = "GET /graphite/render?format=json&from=-120sec&target=a%26b&until=-60sec";
    assert_eq!(graphite.calls()[1..], [asked, "GET /graphite/render?target=known"]);
    assert_eq!(graphite.await_requests(1).await[0].headers()["authorization"], "Basic dXNlcjpzZWNyZXQ=");
    assert_eq!(web.ask("GET", "/config/graphite_url", &[]).await.text(), url.replace("user:secret@", ""));
}
