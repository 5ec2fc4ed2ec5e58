//! What the commands do not show of the native API: its document, its errors, its rights and its event stream.

mod rights;
mod stream;

use serde_json::{Value, json};

use crate::access::ADMIN_HTTP;
use crate::naming::instance;
use crate::support::{Server, Web};

fn api(server: &Server) -> Web {
    Web::new(server.address(ADMIN_HTTP), "/api/v1")
}

#[tokio::test]
async fn the_document_describes_every_route_and_its_references_resolve() {
    let server = Server::start(&[]).await;
    let reply = api(&server).ask("GET", "/openapi.json", &[]).await.ok();
    let document = reply.json();
    for (method, path) in rollcall_api::routes() {
        let operation = &document["paths"][&path["/api/v1".len()..]][method.as_str().to_lowercase()];
        assert_eq!(operation["responses"].as_object().unwrap().len(), 2, "{method} {path}");
    }
    let references: Vec<_> = reply.text().split(r##""$ref":"#"##).skip(1).collect();
    assert!(references.len() > 50);
    for pointer in references.iter().map(|rest| rest.split('"').next().unwrap()) {
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
    let parameters = document["paths"]["/drain"]["put"]["parameters"].as_array().unwrap();
    let required = parameters.iter().filter(|it| it["required"] == true).map(|it| it["name"].clone());
    assert_eq!(Value::from_iter(required), json!(["service", "address"]));
}

#[tokio::test]
async fn every_error_has_one_shape_and_names_its_cause() {
    let server = Server::start(&[]).await;
    let _provider = server.provider("s", instance(1)).await;
    let huge = "x".repeat(70_000);
    for (method, target, body, status, code, words) in [
        ("GET", "/nothing", String::new(), 404, "not_found", "openapi.json"),
        ("POST", "/services", String::new(), 405, "wrong_method", "GET"),
        ("GET", "/services?namspace=dev", String::new(), 400, "invalid", "'namspace'"),
        ("GET", "/services?limit=-1", String::new(), 400, "invalid", "limit"),
        ("GET", "/services?search=%ff", String::new(), 400, "invalid", "UTF-8"),
        ("GET", "/instances", String::new(), 400, "invalid", "service"),
        ("GET", "/timeline?service=s&topic=t", String::new(), 400, "invalid", "exactly one"),
        ("GET", "/drain?service=s&address=a:1&wait_ms=60001", String::new(), 400, "invalid", "at most 60000"),
        ("PUT", "/instance?service=s&address=127.0.0.1:2", r#"{"wieght":1}"#.into(), 400, "invalid", "wieght"),
        (
            "PUT",
            "/instance?service=s&address=127.0.0.1:2",
            json!({"metadata": {"k": huge}}).to_string(),
            413,
            "too_large",
            "metadata",
        ),
        ("PUT", "/service?service=s", r#"{"protect_threshold":2}"#.into(), 400, "invalid", "from 0 to 1"),
        ("DELETE", "/instance?service=s&address=127.0.0.1:1", String::new(), 409, "conflict", "evict"),
        ("DELETE", "/service?service=s", String::new(), 409, "conflict", "still has instances"),
    ] {
        let reply = api(&server).send(method, target, body).await.unwrap();
        let failure = reply.json();
        assert_eq!((reply.status, &failure["code"]), (status, &json!(code)), "{target}: {failure}");
        assert!(failure["message"].as_str().unwrap().contains(words), "{target}: {failure}");
    }
}

#[tokio::test]
async fn any_name_can_be_registered_overridden_paged_and_removed() {
    let server = Server::start(&[]).await;
    let api = api(&server);
    let names = ["..", "a/b?c=d#e&f", "providers:x.Y::%41"];
    let about = |name, path| {
        let pairs = [("service", name), ("address", "[::1]:80")];
        format!("{path}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
    };
    for name in names {
        api.send("PUT", &about(name, "/instance"), "").await.unwrap().ok();
        for (body, overrides) in
            [(r#"{"weight":4}"#, json!({"weight": 4.0, "enabled": null, "metadata": {}})), ("{}", Value::Null)]
        {
            assert_eq!(api.send("PUT", &about(name, "/instance/overrides"), body).await.unwrap().status, 204);
            assert_eq!(
                api.ask("GET", "/instances", &[("service", name)]).await.json()["items"][0]["overrides"],
                overrides
            );
        }
    }
    let page = api.ask("GET", "/services?offset=1&limit=1", &[]).await.json();
    assert_eq!(json!([page["items"][0]["service"], page["total"], page["next_offset"]]), json!([names[1], 3, 2]));
    assert_eq!(api.ask("GET", "/totals", &[]).await.json()["serving"], 3);
    for name in names {
        assert_eq!(api.ask("DELETE", &about(name, "/instance"), &[]).await.status, 204);
        assert_eq!(api.ask("DELETE", "/service", &[("service", name)]).await.status, 204);
    }
    assert_eq!(api.ask("GET", "/services", &[]).await.json()["total"], 0);
    assert!(api.ask("GET", "/changes", &[]).await.text().contains("deleted the service"));
}
