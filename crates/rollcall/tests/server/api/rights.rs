use serde_json::json;

use super::api;
use crate::access::{api_token, as_admin, bearing, guarded, publish};

/// Those that show a caller the part that it may read, and the document.
const FILTERED: [&str; 7] = ["/changes", "/configs", "/namespaces", "/openapi.json", "/services", "/topics", "/totals"];

/// The parameters come from the OpenAPI document, so a new route is walked too.
#[tokio::test]
async fn a_caller_with_rights_elsewhere_is_refused_by_every_route_or_shown_nothing() {
    let server = guarded(&[]).start().await;
    let admin = as_admin(&server).await;
    publish(&admin, "hidden", "x").await.ok();
    admin.register("g@@hidden", 7, &[]).await;
    let token = api_token(&admin, "outsider", &[("public:other:*", "rw"), ("nsq:*:topic/other", "rw")]).await;
    let outsider = bearing(api(&server), &token);

    let document = outsider.ask("GET", "/openapi.json", &[]).await.ok().json();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let needed = operation["parameters"].as_array().unwrap().iter().filter_map(|parameter| {
                let value = match parameter["name"].as_str().unwrap() {
                    "group" => "g",
                    "service" => "hidden",
                    _ if parameter["required"] != true => return None,
                    "address" => "127.0.0.1:7",
                    "action" => "r",
                    _ => "hidden",
                };
                Some(format!("{}={value}", parameter["name"].as_str().unwrap()))
            });
            let body = match &**path {
                "/config" => json!({"content": "x"}),
                "/users" | "/user/password" => json!({"name": "admin", "password": "taken over"}),
                "/tokens" => json!({"name": "t", "roles": []}),
                _ => json!({}),
            };
            let target = format!("{path}?{}", Vec::from_iter(needed).join("&"));
            let reply = outsider.send(&method.to_uppercase(), &target, body.to_string()).await.unwrap();
            if FILTERED.contains(&&**path) {
                assert!(!reply.ok().text().contains("hidden"), "{target}");
            } else {
                assert_eq!(reply.status, 403, "{method} {target}: {reply:?}");
            }
        }
    }
    assert_eq!(outsider.ask("GET", "/totals", &[]).await.json()["instances"], 0);
}
