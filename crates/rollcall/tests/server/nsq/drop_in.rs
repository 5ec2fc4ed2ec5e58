//! `rollcall nsqlookupd` and `rollcall nsqadmin`.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::mock::{Mock, closed_port, reply, stats};
use super::wire::{Wire, identify, identity};
use super::{ADMIN, LOOKUP_HTTP, LOOKUP_TCP, admin, column, get, lookup, order, post};
use crate::support::{Launch, Server, Web};

const LOOKUPD: [&str; 4] = ["nsqlookupd", "-tcp-address", "127.0.0.1:0", "--http-address=localhost:0"];

fn nsqadmin(args: &[&str]) -> Launch {
    Launch::new(&["nsqadmin", "-http-address=127.0.0.1:0"]).args(args)
}

fn served(server: &Server) -> Vec<Value> {
    server.log().into_iter().map(|mut line| line["serves"].take()).filter(Value::is_string).collect()
}

#[tokio::test]
async fn nsqlookupd_serves_its_two_ports_and_writes_nothing() {
    let mut server = Launch::new(&LOOKUPD).args(&["-broadcast-address", "127.0.0.9", "-verbose"]).start().await;
    assert_eq!(served(&server), [LOOKUP_TCP, LOOKUP_HTTP]);
    assert_eq!(server.logged("--verbose has no meaning here").await["level"], "WARN");
    let mut wire = Wire::open(server.address(LOOKUP_TCP)).await;
    let introduction: Value = serde_json::from_str(&wire.ask(&identify(&identity("a", 1))).await.unwrap()).unwrap();
    assert_eq!(introduction["broadcast_address"], "127.0.0.9");
    assert_eq!(introduction["http_port"], server.address(LOOKUP_HTTP).port());
    post(&server, "/topic/create?topic=t").await;
    assert_eq!(lookup(&server, "t").await, "[] on []");
    assert!(server.end(Signal::TERM).await.success());
    assert_eq!(std::fs::read_dir(server.launch.path("")).unwrap().count(), 0);
}

#[tokio::test]
async fn with_a_data_directory_nsqlookupd_restarts_warm() {
    let mut server = Launch::new(&LOOKUPD).args(&["-data-dir", "state"]).start().await;
    let _wire = Wire::nsqd(&server, "a", 1, &["t c"]).await;
    server.restart(Signal::TERM).await;
    assert_eq!(lookup(&server, "t").await, "[c] on [a]");
}

#[tokio::test]
async fn a_link_named_after_the_program_is_that_program() {
    let directory = tempfile::TempDir::new().unwrap();
    for (name, flag) in [("nsqlookupd", "-tombstone-lifetime TIME"), ("nsqadmin", "-proxy-graphite\n")] {
        let link = directory.path().join(name);
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_rollcall"), &link).unwrap();
        let says =
            |flag| String::from_utf8(std::process::Command::new(&link).arg(flag).output().unwrap().stdout).unwrap();
        assert!(says("-version").starts_with(&format!("{name} v1.3.0+rollcall.")));
        assert!(says("--help").contains(flag));
    }
}

#[tokio::test]
async fn flags_win_over_the_file_which_reads_the_same_however_it_is_saved() {
    let file = "## As NSQ ships it\nhttp_address = \"127.0.0.1:1\"\nbase_path = \"nsq/\"\ngraphite_url = \"\"\n\n\
        statsd_interval = 1500\nhttp_client_request_timeout = \"1m0.5s\"\nproxy_graphite = true\nlog_level = \"INFO\"\n\
        admin_users = \"ann, bo\"\nnsqlookupd_http_addresses = [\n  \"127.0.0.1:1\",\n]\nlog_prefix = \"\"\nunknown = 1\n";
    let expected = [
        ("statsd_interval", json!(1_500_000_000)),
        ("http_client_request_timeout", json!(60_500_000_000_u64)),
        ("proxy_graphite", json!(false)),
        ("admin_users", json!(["ann", "bo"])),
        ("nsqlookupd_http_addresses", json!(["127.0.0.1:2", "[::1]:3"])),
    ];
    let windows = format!("\u{feff}{}", file.replace('\n', "\r\n").replace("statsd_interval", "Statsd-Interval"));
    for text in [file, &windows] {
        let launch = nsqadmin(&["-config", "nsqadmin.cfg", "-proxy-graphite=false"]);
        let launch = launch.args(&["-lookupd-http-address", "127.0.0.1:2", "--lookupd-http-address=[::1]:3"]);
        std::fs::write(launch.path("nsqadmin.cfg"), text).unwrap();
        let server = launch.start().await;
        assert_eq!(served(&server), [ADMIN]);
        for (key, value) in &expected {
            assert_eq!(get(&Web::new(server.address(ADMIN), "/nsq"), &format!("/config/{key}")).await, *value, "{key}");
        }
        server.logged("--log-prefix has no meaning here").await;
        server.logged("in nsqadmin.cfg is not a setting").await;
    }
}

#[tokio::test]
async fn a_start_that_cannot_work_names_the_cause() {
    let lookupd = |args| Launch::new(&LOOKUPD).args(args);
    let file = |text: &str| {
        let launch = lookupd(&["-config=bad.cfg"]);
        std::fs::write(launch.path("bad.cfg"), text).unwrap();
        launch
    };
    let attempts = [
        (lookupd(&["-tcp-address=192.0.2.1:0"]), "192.0.2.1"),
        (lookupd(&["-tcp-address=4160"]), "--tcp-address: expected HOST:PORT"),
        (lookupd(&["-tombstone-lifetime=45"]), "--tombstone-lifetime: \"45\" is not valid"),
        (lookupd(&["-log-level=loud"]), "expected debug, info, warn, error or fatal"),
        (lookupd(&["-tombstone"]), "unknown flag --tombstone"),
        (lookupd(&["-broadcast-address"]), "--broadcast-address needs a value"),
        (lookupd(&["-config=absent.cfg"]), "absent.cfg: No such file"),
        (file("tombstone_lifetime = \"soon\""), "bad.cfg: 'tombstone_lifetime': \"soon\" is not valid"),
        (file("tcp_address = 127.0.0.1:0"), "line 1"),
        (nsqadmin(&[]), "either --lookupd-http-address or --nsqd-http-address"),
        (nsqadmin(&["-lookupd-http-address=127.0.0.1:1", "-nsqd-http-address=127.0.0.1:2"]), "not both"),
        (nsqadmin(&["-lookupd-http-address=http://127.0.0.1:1"]), "expected HOST:PORT"),
    ];
    for (launch, cause) in attempts {
        let said = launch.refusal().await;
        assert!(said.contains(cause), "{said}");
    }
}

#[tokio::test]
async fn nsqadmin_merges_outside_lookup_servers() {
    let (first, second) = (Launch::new(&LOOKUPD).start().await, Launch::new(&LOOKUPD).start().await);
    let (shared, single) = (Mock::always(stats(1, &["c"])).await, Mock::always(stats(20, &["c"])).await);
    let (_socket, down) = closed_port();
    let _wires = [
        shared.register(&first, "a", &["t c"]).await,
        shared.register(&second, "a", &["t c"]).await,
        single.register(&second, "b", &["t c"]).await,
    ];
    let lookupds = [first.address(LOOKUP_HTTP), second.address(LOOKUP_HTTP), down];
    let flags = lookupds.map(|address| format!("-lookupd-http-address={address}"));
    let server = nsqadmin(&flags.each_ref().map(String::as_str)).start().await;
    let web = admin(&server);

    let view = get(&web, "/api/topics/t").await;
    assert_eq!((&view["depth"], &view["missing"]), (&json!(21), &json!([down])));
    let connections = column(&get(&web, "/api/nodes").await["nodes"], "remote_addresses");
    assert_eq!([0, 1].map(|node| connections[node].as_array().unwrap().len()), [2, 1]);

    assert_eq!(order(&web, "PUT", "/config/nsqlookupd_http_addresses", json!(lookupds[..2])).await.status, 200);
    order(&web, "POST", "/api/topics", json!({"topic": "idle", "channel": "c"})).await.ok();
    assert_eq!(get(&web, "/api/topics?inactive=true").await, json!({"topics": {"idle": ["c"]}, "message": ""}));
    order(&web, "DELETE", &format!("/api/nodes/{}", shared.address), json!({"topic": "t"})).await.ok();
    assert_eq!([lookup(&first, "t").await, lookup(&second, "t").await], ["[c] on []", "[c] on [b]"]);
    assert_eq!([lookup(&first, "idle").await, lookup(&second, "idle").await], ["[c] on []"; 2]);
}

#[tokio::test]
async fn nsqadmin_manages_a_fixed_list_of_nsqd() {
    let nsqd = async |hostname: &str, port: u16, stats: Value| {
        let info: Value = serde_json::from_str(&identity(hostname, port)).unwrap();
        Mock::start(move |target| reply(200, if target == "/info" { &info } else { &stats })).await
    };
    // They advertise ports that refuse, as nodes behind a port mapping do.
    let ((_a, advertised), (_b, other)) = (closed_port(), closed_port());
    let busy = nsqd("a", advertised.port(), stats(3, &["c"])).await;
    let idle = nsqd("b", other.port(), json!({"topics": null})).await;
    let flags = [&busy, &idle].map(|node| format!("-nsqd-http-address={}", node.address));
    let server = nsqadmin(&flags.each_ref().map(String::as_str)).start().await;
    let web = admin(&server);

    assert_eq!(get(&web, "/api/topics").await["topics"], json!(["t"]));
    assert_eq!(column(&get(&web, "/api/nodes").await["nodes"], "hostname"), json!(["a", "b"]));
    assert_eq!(column(&get(&web, "/api/topics/t/c").await["nodes"], "node"), json!([advertised]));
    assert_eq!(get(&web, &format!("/api/nodes/{advertised}")).await["topics"][0]["depth"], 3);
    assert_eq!(web.ask("GET", "/api/topics/absent", &[]).await.status, 502);

    order(&web, "POST", "/api/topics/t", json!({"action": "pause"})).await.ok();
    order(&web, "POST", "/api/topics", json!({"topic": "u", "channel": "c"})).await.ok();
    let posts = |node: &Mock| node.calls().into_iter().filter(|call| call.starts_with("POST")).collect::<Vec<_>>();
    let all = ["POST /topic/pause?topic=t", "POST /topic/create?topic=u", "POST /channel/create?topic=u&channel=c"];
    assert_eq!((&posts(&busy)[..], &posts(&idle)[..]), (&all.map(String::from)[..], &all.map(String::from)[1..]));
}
