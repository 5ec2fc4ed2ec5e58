//! Settings, logs, start and stop.

use std::fs;

use rustix::process::Signal;
use tokio::net::TcpStream;

use crate::naming::instance;
use crate::support::{Launch, Server, Web};

fn with_file(text: &str) -> Launch {
    let launch = Launch::new(&["serve", "--config", "rollcall.toml"]);
    fs::write(launch.path("rollcall.toml"), text).unwrap();
    launch
}

#[tokio::test]
async fn a_flag_wins_over_a_variable_and_a_variable_over_the_file() {
    let file = with_file("context_path = '/file'");
    let variable = file.clone().variable("ROLLCALL_CONTEXT_PATH", "/variable");
    let flag = variable.clone().args(&["--context-path", "/flag"]);
    let empty_variable = file.clone().variable("ROLLCALL_CONTEXT_PATH", "");
    for (launch, prefix) in [(file, "/file"), (variable, "/variable"), (flag, "/flag"), (empty_variable, "/file")] {
        let mut server = launch.start().await;
        Web::new(server.address("Nacos HTTP"), prefix).register("s", 1, &[]).await;
        server.end(Signal::TERM).await;
    }
}

#[tokio::test]
async fn a_file_reads_the_same_as_windows_saves_it() {
    let server = with_file(
        "\u{feff}# ours\r\n\r\nContext-Path = \"/file\"\r\nLOG_LEVEL = \"DEBUG\"\r\nallow_link_local = true\r\n",
    )
    .start()
    .await;
    Web::new(server.address("Nacos HTTP"), "/file").register("s", 1, &[]).await;
    server.logged("127.0.0.1:1 registered").await;
}

#[tokio::test]
async fn a_wrong_setting_is_named() {
    let faults = [
        ("grace_perod = '1s'", "rollcall.toml: unknown setting 'grace_perod'"),
        ("[nacos]\nport = 1", "unknown setting 'nacos'"),
        ("grace_period = 90", "'grace_period': \"90\" is not valid"),
        ("bind = ['::1']", "'bind': expected a single value"),
        ("bind = '::1'\nBind = '::1'", "is set twice"),
        ("\nbind = ", "line 2"),
    ];
    for (text, cause) in faults {
        let said = with_file(text).refusal().await;
        assert!(said.contains(cause), "{said}");
    }
    assert!(Launch::new(&["--config", "absent.toml"]).refusal().await.contains("absent.toml"));
    assert!(Launch::new(&[]).variable("ROLLCALL_PROBE_INTERVAL", "0s").refusal().await.contains("probe-interval"));
}

#[tokio::test]
async fn a_port_in_use_is_named_with_its_flag() {
    let first = Server::start(&[]).await;
    let taken = first.address("Nacos gRPC");
    let said = Launch::new(&["--grpc-port", &taken.port().to_string()]).refusal().await;
    assert!(said.contains(&taken.to_string()) && said.contains("--grpc-port"), "{said}");
}

#[tokio::test]
async fn ports_are_on_loopback_with_grpc_where_sdks_look_and_can_be_turned_off() {
    let server = Server::start(&[]).await;
    let (http, grpc) = (server.address("Nacos HTTP"), server.address("Nacos gRPC"));
    assert!(http.ip().is_loopback() && grpc.port() == http.port() + 1000);
    let without = Server::start(&["--grpc-port", "off"]).await;
    assert!(without.log().iter().all(|line| line["serves"] != "Nacos gRPC"));
}

#[tokio::test]
async fn requests_are_not_logged_and_open_connections_do_not_hold_up_a_stop() {
    let mut server = Server::start(&[]).await;
    let lines_at_start = server.log().len();
    let _provider = server.provider("s", instance(1)).await;
    server.nacos().register("s", 2, &[]).await;
    server.nacos().ask("GET", "/v1/ns/instance/list", &[]).await;
    let _mute = (
        TcpStream::connect(server.address("Nacos HTTP")).await,
        TcpStream::connect(server.address("Nacos gRPC")).await,
    );
    assert!(server.end(Signal::TERM).await.success());
    server.logged("stopping").await;
    let lines = server.log().split_off(lines_at_start);
    assert!(
        lines.iter().all(|line| line["message"] == "stopping" || line["message"] == "the server was not running"),
        "{lines:?}"
    );
}

#[tokio::test]
async fn a_word_in_the_settings_file_is_read_in_any_case() {
    let launch = Launch::new(&["--config", "settings.toml"]).variable("ROLLCALL_ADMIN_PASSWORD", "p");
    fs::write(launch.path("settings.toml"), "auth = 'ALWAYS'\nlog_format = 'JSON'").unwrap();
    let server = launch.start().await;
    assert_eq!(server.nacos().ask("GET", "/v1/console/namespaces", &[]).await.status, 403);
}
