//! What the console answers over HTTP. `interop/scenarios/console` uses it in a browser.

use std::collections::BTreeSet;

use rollcall_console::Scope;
use rustix::process::Signal;

use crate::access::{ADMIN_HTTP, PASSWORD, api_token, as_admin, bearing, guarded, publish};
use crate::support::{Reply, Server, Web};

/// Enough for most routes to get past their parameters.
const PARAMS: &str = "name=hidden&group=g&id=hidden&number=1&address=127.0.0.1:7&host=127.0.0.1&port=7&weight=1\
    &threshold=0&user=admin&role=r&resource=*&privilege=rw&content=overwritten&topic=hidden&cluster=DEFAULT&password=p";

pub(crate) fn console(server: &Server) -> Web {
    Web::new(server.address(ADMIN_HTTP), "")
}

pub(crate) fn script(server: &Server) -> Web {
    console(server).header("x-rollcall-console", "1")
}

fn header<'a>(reply: &'a Reply, name: &str) -> &'a str {
    reply.headers[name].to_str().unwrap()
}

/// The cookie of a new login as `admin`.
pub(crate) async fn session(server: &Server) -> String {
    let login = script(server).submit("POST", "/login", &[("user", "admin"), ("password", PASSWORD)]).await.ok();
    header(&login, "set-cookie").split_once(';').unwrap().0.into()
}

async fn send(web: &Web, method: &str, path: &str) -> Reply {
    let path = path.replace("/nsq/{verb}", "/nsq/delete").replace("{verb}", "drain");
    let path =
        Vec::from_iter(path.split('/').map(|part| if part.starts_with('{') { "hidden" } else { part })).join("/");
    web.send(method, &format!("{path}?{PARAMS}"), "").await.unwrap()
}

#[tokio::test]
async fn a_stranger_is_sent_to_the_login_from_every_page_and_refused_every_action() {
    let server = guarded(&[]).start().await;
    let mut answered = BTreeSet::new();
    for (method, path) in Scope::Everything.routes() {
        let reply = send(&script(&server), method.as_str(), path).await;
        assert!(header(&reply, "content-security-policy").starts_with("default-src 'none'; script-src 'self';"));
        if reply.status != 403 && !(reply.status == 303 && header(&reply, "location").contains("./login?next=")) {
            answered.insert(path);
        }
    }
    assert_eq!(Vec::from_iter(answered), ["/assets/{edition}/{file}", "/login", "/logout"]);
}

#[tokio::test]
async fn an_account_without_rights_reads_and_changes_nothing() {
    let server = guarded(&[]).start().await;
    let admin = as_admin(&server).await;
    publish(&admin, "hidden", "the-secret").await.ok();
    admin.register("hidden", 7, &[("groupName", "g"), ("metadata", "key=the-secret")]).await;
    admin.register("the-secret", 7, &[]).await;
    let nobody = bearing(script(&server), &api_token(&admin, "nobody", &[("other:*:*", "rw")]).await);
    let mut done = Vec::new();
    for (method, path) in Scope::Everything.routes() {
        let reply = send(&nobody, method.as_str(), path).await;
        assert!(!String::from_utf8_lossy(&reply.body).contains("the-secret"), "{path}");
        done.extend((method == "POST" && reply.status != 403).then_some(path));
    }
    assert_eq!(done, ["/logout", "/configs/import", "/configs/check"]);
}

#[tokio::test]
async fn a_session_is_a_guarded_cookie_that_only_the_consoles_script_can_act_with() {
    let server = guarded(&[]).start().await;
    let form = [("user", "admin"), ("password", PASSWORD), ("next", "//elsewhere.test/")];
    let login = script(&server).submit("POST", "/login", &form).await.ok();
    assert_eq!(login.json()["go"], "./elsewhere.test/");
    let (cookie, attributes) = header(&login, "set-cookie").split_once(';').unwrap();
    assert!(attributes.ends_with("HttpOnly; SameSite=Lax"));

    let create =
        async |web: Web| web.header("cookie", cookie).submit("POST", "/namespaces/create", &[("name", "n")]).await;
    assert_eq!(create(console(&server)).await.status, 403);
    assert_eq!(create(script(&server).header("sec-fetch-site", "same-site")).await.status, 403);
    create(script(&server)).await.ok();
}

#[tokio::test]
async fn links_are_relative_to_the_base_path_and_the_language_is_the_browsers() {
    let server = Server::start(&["--base-path", "/ops/rollcall"]).await;
    let web = console(&server).header("accept-language", "fr, zh-CN;q=0.9, en;q=0.8");
    assert_eq!(header(&web.ask("GET", "/ops/rollcall", &[]).await, "location"), "./rollcall/");
    assert_eq!(web.ask("GET", "/services", &[]).await.status, 404);
    let page = web.ask("GET", "/ops/rollcall/configs/new", &[]).await.ok();
    assert!(page.text().contains(r#"<base href="./../">"#) && page.text().contains("<h1>新建配置</h1>"));
    assert!(!page.text().contains(r#"="/"#));
}

#[tokio::test]
async fn under_nsqadmin_only_nsq_is_shown_and_its_admin_users_count() {
    let lookupd = Server::start(&[]).await;
    let source = format!("--lookupd-http-address={}", lookupd.address("NSQ lookup HTTP"));
    let flags = ["nsqadmin", "--http-address=127.0.0.1:0", &source, "--admin-user=ada"];
    let server = Server::start(&flags).await;
    let lookup = console(&server).ask("GET", "/lookup", &[]).await;
    assert!(lookup.text().contains(r#"href="./nodes""#) && !lookup.text().contains("./services"));
    assert_eq!(console(&server).ask("GET", "/services", &[]).await.status, 404);
    assert!(send(&console(&server), "GET", "/nodes/{node}").await.ok().text().contains("no registered nsqd"));
    let refusal = send(&script(&server), "POST", "/nsq/{verb}").await;
    assert!(refusal.status == 403 && refusal.text().contains("--admin-user"));
}

#[tokio::test]
async fn a_logout_ends_its_token_through_a_restore_and_a_restart() {
    let mut server = guarded(&[]).start().await;
    let (ended, kept) = (session(&server).await, session(&server).await);
    let (cli, file) = (server.cli().with("ROLLCALL_PASSWORD", PASSWORD), server.launch.path("before.gz"));
    cli.call(&["backup", file.to_str().unwrap()]).await.ok();
    script(&server).header("cookie", &ended).submit("POST", "/logout", &[]).await.ok();
    cli.call(&["restore", file.to_str().unwrap()]).await.ok();
    server.restart(Signal::KILL).await;

    for (cookie, statuses) in [(ended, [303, 401]), (kept, [200, 200])] {
        let page = console(&server).header("cookie", &cookie).ask("GET", "/users", &[]).await;
        let api = bearing(console(&server), cookie.split_once('=').unwrap().1).ask("GET", "/api/v1/users", &[]).await;
        assert_eq!([page.status, api.status], statuses);
    }
}
