use futures_util::future::join_all;
use serde_json::json;

use super::{
    ADMIN_HTTP, LOOKUP_HTTP, PASSWORD, SERVICES, api_token, as_admin, bearing, guarded, link_bearing, login, nsqd,
    permit, publish, status, try_login,
};
use crate::support::Web;

#[tokio::test]
async fn a_subscription_pauses_while_its_right_is_gone_and_ends_with_its_token() {
    let server = guarded(&[]).start().await;
    let admin = as_admin(&server).await;
    let token = api_token(&admin, "reader", &[(":*:naming/s", "r")]).await;
    let (reader, witness) = (
        link_bearing(&server, "naming", &token).await,
        link_bearing(&server, "naming", &login(&server, "admin", PASSWORD).await).await,
    );
    for link in [&reader, &witness] {
        link.subscribe("s").await;
    }
    admin.register("s", 1, &[]).await;
    reader.told("s", &[1]).await;
    let withheld = async |port: u16, all: &[u16]| {
        admin.register("s", port, &[]).await;
        witness.told("s", all).await;
        let refusal = reader.naming("ServiceQueryRequest", "s", json!({})).await.body;
        assert!(reader.views("s").iter().all(|view| !crate::naming::ports(view).contains(&port)));
        refusal["message"].as_str().unwrap().to_owned()
    };

    permit(&admin, "DELETE", "reader", ":*:naming/s", "r").await;
    assert!(withheld(2, &[1, 2]).await.contains("token:reader may not read public:DEFAULT_GROUP:naming/s"));
    permit(&admin, "POST", "reader", ":*:naming/s", "r").await;
    reader.told("s", &[1, 2]).await;
    admin.ask("DELETE", "/v3/auth/token", &[("name", "reader")]).await.ok();
    assert!(withheld(3, &[1, 2, 3]).await.contains("token invalid"));
}

#[tokio::test]
async fn lists_hold_what_the_caller_may_read() {
    let server = guarded(&["--trust", "127.0.0.2"]).start().await;
    let admin = as_admin(&server).await;
    for name in ["mine", "theirs"] {
        admin.register(name, 1, &[]).await;
        publish(&admin, name, "x").await.ok();
    }
    let _nodes = [nsqd(&server, "127.0.0.2", "a", "mine").await, nsqd(&server, "127.0.0.2", "bb", "theirs").await];
    let token = api_token(&admin, "app", &[("public:*:*/mine", "r"), ("nsq:*:topic/m*", "r")]).await;
    let nacos = bearing(server.nacos(), &token);
    assert_eq!(nacos.ask("GET", SERVICES, &[]).await.json(), json!({"count": 1, "doms": ["mine"]}));
    assert_eq!(nacos.ask("GET", "/v1/console/namespaces", &[]).await.json()["data"][0]["configCount"], 1);

    let [lookup, nsqadmin] = [LOOKUP_HTTP, ADMIN_HTTP].map(|port| bearing(Web::new(server.address(port), ""), &token));
    assert_eq!(lookup.ask("GET", "/lookup?topic=mine", &[]).await.ok().json()["producers"][0]["hostname"], "a");
    assert_eq!(status(&lookup, "GET", "/lookup?topic=theirs").await, 403);
    assert_eq!(status(&lookup, "POST", "/topic/delete?topic=mine").await, 403);
    assert_eq!(lookup.ask("GET", "/topics", &[]).await.json()["topics"], json!(["mine"]));
    assert_eq!(lookup.ask("GET", "/nodes", &[]).await.json()["producers"].as_array().unwrap().len(), 1);
    assert_eq!(nsqadmin.ask("GET", "/api/nodes", &[]).await.json()["nodes"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn api_tokens_are_listed_without_their_secret_and_may_have_a_given_one() {
    let server = guarded(&[]).start().await;
    // admin:the admin's pass+word
    let admin = server.nacos().header("authorization", "Basic YWRtaW46dGhlIGFkbWluJ3MgcGFzcyt3b3Jk");
    let secret = "the-secret-that-nsqd-checks";
    let wanted = [("name", "nsq"), ("role", "a"), ("role", "ROLE_ADMIN"), ("lifetime", "30d"), ("secret", secret)];
    admin.submit("POST", "/v3/auth/token", &wanted).await.ok();
    assert_eq!(admin.submit("POST", "/v3/auth/token", &wanted).await.status, 400);
    let listed = bearing(server.nacos(), secret).ask("GET", "/v3/auth/token/list", &[]).await.ok();
    let token = &listed.json()["data"]["pageItems"][0];
    assert!(token["roles"] == json!(["ROLE_ADMIN", "a"]) && !listed.text().contains(secret), "{token}");
    assert_eq!(token["expireTime"].as_u64().unwrap() - token["createTime"].as_u64().unwrap(), 30 * 86_400_000);
    assert_eq!(status(&admin, "DELETE", "/v3/auth/token?name=misspelt").await, 400);
}

#[tokio::test]
async fn a_flood_of_wrong_passwords_is_throttled_and_locks_nobody_out() {
    let server = guarded(&[]).start().await;
    let (guesser, signed_in) = (server.nacos().from("127.0.0.3"), as_admin(&server).await.from("127.0.0.3"));
    let guesses = join_all((0..100).map(async |guess| try_login(&guesser, "admin", &guess.to_string()).await));
    let (replies, _) = tokio::join!(guesses, login(&server, "admin", PASSWORD));
    assert!(replies.iter().all(|reply| reply.status == 403));
    assert!(replies.iter().any(|reply| reply.text().contains("too many wrong passwords")));
    assert_eq!(status(&signed_in, "GET", SERVICES).await, 200);
    try_login(&guesser, "admin", PASSWORD).await.ok();
}

#[tokio::test]
async fn the_figures_behind_the_public_status_route_are_given_to_an_administrator() {
    let server = guarded(&[]).start().await;
    let figures = async |web: Web| web.ask("GET", "/v1/ns/operator/metrics", &[("onlyStatus", "false")]).await;
    assert_eq!(figures(server.nacos()).await.status, 403);
    assert_eq!(figures(as_admin(&server).await).await.ok().json()["serviceCount"], 0);
}
