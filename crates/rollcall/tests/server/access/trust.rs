use super::{
    LOOKUP_HTTP, LOOKUP_TCP, SERVICES, api_token, as_admin, bearing, connect_from, exchange, get, guarded, identify,
    nsqd, publish, status,
};
use crate::support::{Server, Web};

const CREATE_TOPIC: &str = "/topic/create?topic=t";
const CREATE_SERVICE: &str = "/v1/ns/service?serviceName=made";

#[tokio::test]
async fn a_trusted_network_gets_what_applications_need_and_no_more() {
    let server = guarded(&["--trust", "10.0.0.0/8,127.0.0.2"]).start().await;
    let admin = as_admin(&server).await;
    publish(&admin, "app", "x").await.ok();
    let (app, lookup) = (server.nacos().from("127.0.0.2"), Web::new(server.address(LOOKUP_HTTP), "").from("127.0.0.2"));
    app.register("s", 1, &[]).await;
    app.await_ports("s", &[1]).await;
    for leftovers in ["", "&accessToken=stale", "&username=nacos&password=nacos", "&username=admin&password=old"] {
        assert_eq!(status(&app, "GET", &format!("/v1/cs/configs?dataId=app&group=g{leftovers}")).await, 200);
    }
    let _node = nsqd(&server, "127.0.0.2", "a", "t").await;
    assert_eq!(status(&bearing(lookup.clone(), "nsqd's own secret"), "GET", "/lookup?topic=t").await, 200);

    assert!(publish(&app, "app", "y").await.text().contains("--trust-also config-writes"));
    assert!(lookup.ask("POST", CREATE_TOPIC, &[]).await.text().contains("--trust-also nsq-actions"));
    assert!(app.ask("POST", CREATE_SERVICE, &[]).await.text().contains("--trust-also service-writes"));
    let writer = bearing(app, &api_token(&admin, "writer", &[(":g:config/app", "w")]).await);
    publish(&writer, "app", "y").await.ok();
    assert_eq!(status(&writer, "GET", SERVICES).await, 200, "credentials add to the network's rights");

    assert_eq!(status(&server.nacos(), "GET", SERVICES).await, 403, "loopback is trusted only if named");
    let refusal = exchange(&mut connect_from("127.0.0.1", server.address(LOOKUP_TCP)).await, identify("a")).await;
    assert!(refusal.contains("127.0.0.1 is in no network named by --trust"), "{refusal}");
}

#[tokio::test]
async fn further_grants_never_reach_the_accounts_or_the_server() {
    let server =
        guarded(&["--trust", "127.0.0.1", "--trust-also", "config-writes,nsq-actions,service-writes"]).start().await;
    let app = server.nacos();
    publish(&app, "app", "x").await.ok();
    assert_eq!(status(&app, "POST", CREATE_SERVICE).await, 200);
    assert_eq!(status(&Web::new(server.address(LOOKUP_HTTP), ""), "POST", CREATE_TOPIC).await, 200);
    for (method, target) in [
        ("POST", "/v1/auth/users?username=ann&password=p"),
        ("PUT", "/v1/auth/users?username=admin&newPassword=p"),
        ("POST", "/v3/auth/token?name=t&role=ROLE_ADMIN"),
        ("GET", "/v2/core/loader/reloadCurrent?count=0"),
    ] {
        assert_eq!(status(&app, method, target).await, 403, "{target}");
    }
}

#[tokio::test]
async fn only_a_named_proxy_can_say_who_calls() {
    let server = Server::start(&["--proxy-protocol-from", "127.0.0.2", "--trust", "10.0.0.0/8,127.0.0.2"]).await;
    let header = |source: &str| format!("PROXY TCP4 {source} 10.0.0.1 5000 8848\r\n");
    let ask = async |proxy, header: String| {
        exchange(&mut connect_from(proxy, server.address("Nacos HTTP")).await, header + &get(SERVICES)).await
    };
    assert!(ask("127.0.0.2", header("10.1.2.3")).await.starts_with("HTTP/1.1 200"));
    assert!(ask("127.0.0.2", header("192.0.2.1")).await.contains("192.0.2.1 is in no network"));
    assert!(ask("127.0.0.2", header("127.0.0.1")).await.starts_with("HTTP/1.1 403"));
    assert_eq!(ask("127.0.0.2", String::new()).await, "");
    assert!(ask("127.0.0.3", header("10.1.2.3")).await.starts_with("HTTP/1.1 400"));
    let sent = [header("10.1.2.3").into_bytes(), identify("a")].concat();
    assert!(exchange(&mut connect_from("127.0.0.2", server.address(LOOKUP_TCP)).await, sent).await.contains("version"));
}
