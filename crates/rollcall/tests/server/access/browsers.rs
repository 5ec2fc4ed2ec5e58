//! What a web page can make the operator's browser send to a server that was started with no options.

use super::{ADMIN_HTTP, LOOKUP_HTTP, LOOKUP_TCP, SERVICES, connect_from, exchange, identify, publish, status};
use crate::support::{Server, Web};

const BROWSER: &str = "Mozilla/5.0";
const SHED: &str = "/v2/core/loader/reloadCurrent?count=0";

#[tokio::test]
async fn a_page_of_another_site_changes_nothing() {
    let server = Server::start(&[]).await;
    let lookup = Web::new(server.address(LOOKUP_HTTP), "");
    for (name, value) in
        [("origin", "http://other.test"), ("sec-fetch-site", "cross-site"), ("referer", "http://other.test/")]
    {
        let page = server.nacos().header(name, value);
        assert_eq!(publish(&page, "app", "planted").await.status, 403);
        assert_eq!(status(&page, "GET", SHED).await, 403);
        assert_eq!(status(&lookup.clone().header(name, value), "POST", "/topic/create?topic=planted").await, 403);
    }
    let unmarked = server.nacos().header("user-agent", BROWSER);
    assert_eq!([status(&unmarked, "GET", SHED).await, status(&server.nacos(), "GET", SHED).await], [403, 200]);
    let missing = unmarked.ask("GET", "/v1/cs/configs?dataId=app&group=g", &[]).await;
    assert_eq!((missing.status, missing.headers["x-content-type-options"].to_str().unwrap()), (404, "nosniff"));

    let body = [identify("a"), b"REGISTER planted\n".to_vec()].concat();
    let post = [format!("POST / HTTP/1.1\r\nContent-Length: {}\r\n\r\n", body.len()).into_bytes(), body].concat();
    assert!(
        exchange(&mut connect_from("127.0.0.1", server.address(LOOKUP_TCP)).await, post)
            .await
            .contains("E_BAD_PROTOCOL")
    );
    assert!(!lookup.ask("GET", "/topics", &[]).await.ok().text().contains("planted"));
}

#[tokio::test]
async fn a_rebound_name_reads_nothing_and_is_told_the_setting() {
    let server = Server::start(&["--advertise", "registry.test", "--allow-host", "alias.test"]).await;
    let [lookup, admin] = [LOOKUP_HTTP, ADMIN_HTTP].map(|port| Web::new(server.address(port), ""));
    for (web, target) in [(server.nacos(), SERVICES), (lookup, "/topics"), (admin, "/api/topics")] {
        let refusal = web.clone().header("host", "rebound.test:8848").ask("GET", target, &[]).await;
        assert!(refusal.status == 403 && refusal.text().contains(r#"--allow-host "rebound.test""#), "{refusal:?}");
        for host in ["localhost:8848", "[::1]:8848", "registry.test:8848", "alias.test"] {
            assert_eq!(status(&web.clone().header("host", host), "GET", target).await, 200, "{host}");
        }
    }
}
