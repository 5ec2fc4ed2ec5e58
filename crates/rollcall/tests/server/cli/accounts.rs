use serde_json::json;

use crate::access::{ADMIN_HTTP, PASSWORD, guarded};
use crate::support::Launch;

#[tokio::test]
async fn users_roles_and_tokens_get_what_they_are_given_and_no_more() {
    let server = guarded(&[]).start().await;
    let (nobody, admin) = (server.cli(), server.cli().with("ROLLCALL_PASSWORD", PASSWORD));
    nobody.fails("services", 5, "ROLLCALL_TOKEN").await;

    assert_eq!(admin.feed("user add ann --role dev", "her secret\r\n").await.code, 0);
    assert_eq!(admin.feed("user add ann", "other\n").await.code, 7);
    admin.must("role grant dev rw public:*:config/*").await;
    assert_eq!(admin.must("user list").await, "USER   ROLES\nadmin  ROLE_ADMIN\nann    dev\n");
    let ann = nobody.with("ROLLCALL_USER", "ann").with("ROLLCALL_PASSWORD", "her secret");
    assert_eq!(ann.feed("config put a", "x").await.code, 0);
    ann.fails("user list", 5, "ROLE_ADMIN").await;
    assert_eq!(ann.feed("user password ann", "changed\n").await.code, 0);
    ann.fails("config get a", 5, "wrong password").await;

    let robot = nobody.with("ROLLCALL_TOKEN", &admin.must("token create robot --role dev --lifetime 1h").await);
    assert_eq!(robot.must("config get a").await, "x");
    admin.must("role withdraw dev rw public:*:config/*").await;
    robot.fails("config get a", 5, "may not read").await;
    admin.must("token revoke robot").await;
    robot.fails("services", 5, "token invalid").await;
    admin.fails("token revoke robot", 4, "does not exist").await;
    assert_eq!(admin.column("audit token:robot", "/by").await, json!(["admin at 127.0.0.1", "admin at 127.0.0.1"]));
}

#[tokio::test]
async fn an_https_server_is_believed_only_with_its_certificate() {
    let launch = Launch::new(&["--tls-cert", "cert.pem", "--tls-key", "key.pem"]);
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    std::fs::write(launch.path("cert.pem"), made.cert.pem()).unwrap();
    std::fs::write(launch.path("key.pem"), made.signing_key.serialize_pem()).unwrap();
    let server = launch.start().await;
    let cli = server.cli().with("ROLLCALL_SERVER", &format!("https://{}", server.address(ADMIN_HTTP)));
    cli.fails("services", 6, "certificate").await;
    cli.with("ROLLCALL_CA_CERT", launch.path("cert.pem").to_str().unwrap()).must("services").await;
}
