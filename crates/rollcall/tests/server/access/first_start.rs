use std::fs;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use super::{PASSWORD, SERVICES, api_token, as_admin, bearing, guarded, login, status, try_login};
use crate::support::{Launch, Server, Web};

fn kept_password(launch: &Launch) -> String {
    fs::read_to_string(launch.data_dir().join("admin-password")).unwrap().trim().into()
}

fn assert_unlogged(server: &Server, secrets: &[&str]) {
    let log = format!("{:?}", server.log());
    assert!(!secrets.iter().any(|secret| log.contains(secret)), "{log}");
}

#[tokio::test]
async fn an_open_server_takes_any_login_and_gets_its_admin_when_it_first_listens_on_a_network() {
    let mut open = Server::start(&["--log-level", "debug"]).await;
    for path in ["/v1/auth/login", "/v1/auth/users/login", "/v3/auth/user/login"] {
        let answer = open.nacos().submit("POST", path, &[("username", "any"), ("password", "thing")]).await;
        assert_eq!(answer.ok().json()["tokenTtl"], 18000);
    }
    let early_token = login(&open, "admin", "").await;
    open.nacos().submit("POST", "/v1/auth/users", &[("username", "admin"), ("password", "planted")]).await.ok();
    assert!(!open.launch.data_dir().join("admin-password").exists());
    open.end(Signal::TERM).await;

    let server = open.launch.clone().args(&["--bind", "0.0.0.0"]).start().await;
    let web = Web::new(([127, 0, 0, 1], server.address("Nacos HTTP").port()).into(), "/nacos");
    let refusal = web.ask("GET", SERVICES, &[]).await;
    assert!(refusal.status == 403 && refusal.text().contains("--trust"), "{refusal:?}");
    assert_eq!(status(&bearing(web.clone(), &early_token), "GET", SERVICES).await, 403);
    assert_eq!(try_login(&web, "admin", "planted").await.status, 403);
    let password = kept_password(&server.launch);
    assert_eq!(try_login(&web, "admin", &password).await.ok().json()["globalAdmin"], true);
    server.logged("who gets in: users and API tokens").await;
    assert_unlogged(&server, &[&password, "planted"]);
    for file in ["admin-password", "store.redb"] {
        assert_eq!(server.launch.data_dir().join(file).metadata().unwrap().permissions().mode() & 0o077, 0, "{file}");
    }
}

#[tokio::test]
async fn s28_two_fresh_servers_share_no_secret() {
    let start = async || Server::start(&["--auth", "always"]).await;
    let (first, second) = tokio::join!(start(), start());
    let password = kept_password(&first.launch);
    let token = login(&first, "admin", &password).await;
    assert_eq!(status(&bearing(first.nacos(), &token), "GET", SERVICES).await, 200);
    assert_eq!(status(&bearing(second.nacos(), &token), "GET", SERVICES).await, 403);
    for (user, password) in [("admin", &*password), ("admin", "admin"), ("admin", ""), ("nacos", "nacos")] {
        assert_eq!(try_login(&second.nacos(), user, password).await.status, 403);
    }
}

#[tokio::test]
async fn tokens_outlast_a_crash_and_the_supplied_password_counts_once() {
    let mut server = guarded(&["--token-lifetime", "90s"]).start().await;
    assert_eq!(try_login(&server.nacos(), "admin", PASSWORD).await.json()["tokenTtl"], 90);
    let tokens =
        [login(&server, "admin", PASSWORD).await, api_token(&as_admin(&server).await, "ci", &[("*", "r")]).await];
    assert!(!server.launch.data_dir().join("admin-password").exists());
    server.end(Signal::KILL).await;
    let server = server.launch.clone().variable("ROLLCALL_ADMIN_PASSWORD", "another").start().await;
    for token in &tokens {
        assert_eq!(status(&bearing(server.nacos(), token), "GET", SERVICES).await, 200);
    }
    assert_eq!(try_login(&server.nacos(), "admin", "another").await.status, 403);
    let stored = fs::read(server.launch.data_dir().join("store.redb")).unwrap();
    let stored = String::from_utf8_lossy(&stored);
    assert!(stored.contains("$argon2id$") && !stored.contains(PASSWORD) && !stored.contains(&tokens[1]));
}

#[tokio::test]
async fn whoever_holds_the_data_directory_resets_the_password_of_a_running_or_stopped_server() {
    let mut server = guarded(&[]).start().await;
    let before = as_admin(&server).await;
    let reset = Launch::new(&["reset-admin-password", "--data-dir", server.launch.data_dir().to_str().unwrap()]);
    let said = String::from_utf8(reset.command().output().await.unwrap().stdout).unwrap();
    let password = kept_password(&server.launch);
    assert!(said.contains("admin-password") && !said.contains(&password), "{said}");
    server.logged("reset the password").await;
    login(&server, "admin", &password).await;
    assert_eq!(status(&before, "GET", SERVICES).await, 403);

    server.end(Signal::TERM).await;
    assert!(reset.variable("ROLLCALL_ADMIN_PASSWORD", "chosen\r\n").command().output().await.unwrap().status.success());
    login(&server.launch.start().await, "admin", "chosen").await;
    assert!(!server.launch.data_dir().join("admin-password").exists());
    assert!(Launch::new(&["reset-admin-password"]).refusal().await.contains("not a data directory"));
}

#[tokio::test]
async fn the_journal_has_changes_and_refused_logins_with_who_did_it_and_no_secret() {
    let server = guarded(&["--log-level", "debug"]).start().await;
    let admin = as_admin(&server).await;
    admin.submit("POST", "/v1/auth/users", &[("username", "ann"), ("password", "first-secret")]).await.ok();
    admin.submit("PUT", "/v1/auth/users", &[("username", "ann"), ("newPassword", "second-secret")]).await.ok();
    let token = api_token(&admin, "ci", &[("*", "r")]).await;
    try_login(&server.nacos(), "ann", "third-secret").await;
    try_login(&server.nacos(), "second-secret", "ann").await;
    server.logged("there is no such user").await;
    let journal: Vec<_> =
        server.log().into_iter().filter(|line| line["target"] == "journal").map(|line| line.to_string()).collect();
    let has = |words: [&str; 3]| journal.iter().any(|line| words.iter().all(|word| line.contains(word)));
    for what in ["created the user", "set the password"] {
        assert!(has(["ann", "admin at 127.0.0.1", what]), "{journal:#?}");
    }
    assert!(has(["token:ci", "admin at", "created"]) && has(["ann", "127.0.0.1", "refused a login"]), "{journal:#?}");
    assert_unlogged(&server, &["-secret", &token, PASSWORD]);
}

#[tokio::test]
async fn neither_the_help_nor_an_error_shows_the_password() {
    let launch = guarded(&["--config", "settings.toml"]);
    fs::write(launch.path("settings.toml"), "admin_password = 'in-the-file'").unwrap();
    let help = String::from_utf8(launch.clone().args(&["--help"]).command().output().await.unwrap().stdout).unwrap();
    assert!(help.contains("--admin-password") && !help.contains("in-the-file") && !help.contains(PASSWORD));
    fs::write(launch.path("settings.toml"), "\nadmin_password = in-the-file").unwrap();
    let said = launch.refusal().await;
    assert!(said.contains("line 2") && !said.contains("in-the-file"), "{said}");
}

#[tokio::test]
async fn a_drop_in_that_would_serve_nobody_names_the_flag_to_add() {
    let lookupd = Launch::new(&["nsqlookupd", "-tcp-address", "0.0.0.0:0", "-http-address", "127.0.0.1:0"]);
    let admin = Launch::new(&["nsqadmin", "-http-address", "0.0.0.0:0", "-lookupd-http-address", "127.0.0.1:1"]);
    for launch in [&lookupd, &admin] {
        assert!(launch.refusal().await.contains("--trust CIDR"));
        launch.clone().args(&["-trust", "127.0.0.2"]).start().await.logged("without credentials: 127.0.0.2/32").await;
    }
    admin.variable("ROLLCALL_ADMIN_PASSWORD", PASSWORD).start().await.logged("admin among them").await;
}
