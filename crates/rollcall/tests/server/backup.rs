//! `rollcall backup` and `rollcall restore`.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::access::{PASSWORD, as_admin, guarded, publish, try_login};
use crate::support::{Launch, Server, Web};

fn lines(file: &Path) -> Vec<String> {
    let mut text = String::new();
    GzDecoder::new(std::fs::File::open(file).unwrap()).read_to_string(&mut text).unwrap();
    text.lines().map(Into::into).collect()
}

fn gzip(lines: &[String]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    lines.iter().for_each(|line| writeln!(encoder, "{line}").unwrap());
    encoder.finish().unwrap()
}

/// The path of a new backup.
pub(crate) async fn back_up(server: &Server, name: &str) -> String {
    let file = server.launch.path(name).display().to_string();
    server.cli().call(&["backup", &file]).await.ok();
    file
}

/// What the server holds now.
pub(crate) async fn rows(server: &Server) -> Vec<String> {
    lines(Path::new(&back_up(server, &format!("{}.gz", fastrand::u64(..))).await)).split_off(1)
}

pub(crate) async fn content(web: &Web, data_id: &str) -> Option<String> {
    let reply = web.ask("GET", "/v1/cs/configs", &[("dataId", data_id), ("group", "g")]).await;
    (reply.status != 404).then(|| reply.ok().text().into())
}

async fn furnished() -> Server {
    let server = Server::start(&[]).await;
    let web = server.nacos();
    web.ask("POST", "/v1/console/namespaces", &[("customNamespaceId", "prod"), ("namespaceName", "生产")]).await.ok();
    web.create_probed("db", json!({"type": "NONE"})).await;
    web.register("db", 5432, &[("ephemeral", "false")]).await;
    for content in ["first", "second\r\n\0 配置"] {
        publish(&web, "app", content).await.ok();
    }
    server
}

#[tokio::test]
async fn a_backup_taken_under_writes_is_of_one_moment_and_restores_to_the_same_state() {
    let server = furnished().await;
    let (web, (counted, mut count)) = (server.nacos(), tokio::sync::watch::channel(0));
    // Large enough that rows move from memory to the database meanwhile. `a` sorts first and is written first.
    let padding = "x".repeat(300_000);
    let write = async {
        for number in 1_u32.. {
            for data_id in ["a", "z"] {
                publish(&web, data_id, &format!("{number} {padding}")).await.ok();
            }
            counted.send_replace(number);
        }
    };
    let take = async {
        let acknowledged = *count.wait_for(|&number| number >= 5).await.unwrap();
        (acknowledged, back_up(&server, "taken.gz").await)
    };
    let (acknowledged, file) = tokio::select! { taken = take => taken, () = write => unreachable!() };
    assert_eq!(std::fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);

    let (running, offline) = (Server::start(&[]).await, Launch::new(&[]));
    running.cli().call(&["restore", &file]).await.ok();
    running.cli().call(&["restore", &file, "--data-dir", offline.data_dir().to_str().unwrap()]).await.ok();
    for restored in [running, offline.start().await] {
        assert_eq!(rows(&restored).await, lines(Path::new(&file))[1..]);
        let web = restored.nacos();
        let mut numbers = Vec::new();
        for data_id in ["a", "z"] {
            let number: u32 = content(&web, data_id).await.unwrap().split(' ').next().unwrap().parse().unwrap();
            let history = [("search", "accurate"), ("dataId", data_id), ("group", "g")];
            assert_eq!(web.ask("GET", "/v1/cs/history", &history).await.json()["totalCount"], number);
            numbers.push(number);
        }
        assert!(numbers[1] >= acknowledged && (0..=1).contains(&(numbers[0] - numbers[1])), "{numbers:?}");
        assert_eq!(content(&web, "app").await.unwrap(), "second\r\n\0 配置");
        web.await_ports("db", &[5432]).await;
    }
}

#[tokio::test]
async fn nothing_is_overwritten_unasked() {
    let mut server = furnished().await;
    let (file, web) = (back_up(&server, "taken.gz").await, server.nacos());
    let taken = rows(&server).await;
    for data_id in ["app", "later"] {
        publish(&web, data_id, "later").await.ok();
    }
    web.register("db", 5433, &[("ephemeral", "false")]).await;
    let (subscriber, data_dir) = (server.subscriber("db").await, server.launch.data_dir());
    for (args, words) in [
        (&["backup", &file][..], "--overwrite"),
        (&["restore", &file], "2 in configs"),
        (&["restore", &file, "--data-dir", data_dir.to_str().unwrap()], "holds a server's data already"),
    ] {
        server.cli().call(args).await.failed_with(words);
    }
    assert_eq!(content(&web, "app").await.unwrap(), "later");

    server.cli().call(&["restore", &file, "--replace"]).await.ok();
    subscriber.told("db", &[5432]).await;
    assert_eq!(content(&web, "later").await, None);
    server.restart(Signal::KILL).await;
    assert_eq!(rows(&server).await, taken);
    server.cli().call(&["backup", &file, "--overwrite"]).await.ok();
}

#[tokio::test]
async fn a_file_that_is_not_whole_changes_nothing() {
    let source = furnished().await;
    let file = back_up(&source, "taken.gz").await;
    let (whole, lines) = (std::fs::read(&file).unwrap(), lines(Path::new(&file)));
    let mut flipped = whole.clone();
    flipped[whole.len() - 6] ^= 1;
    let newer = [&[lines[0].replace(r#""level":1"#, r#""level":999"#)], &lines[1..]].concat();
    let (target, directory) = (Server::start(&[]).await, source.launch.path("new"));
    let admin = Web::new(target.address("admin HTTP"), "/api/v1");
    for (bytes, words) in [
        (whole[..whole.len() - 30].to_vec(), "damaged"),
        (flipped, "damaged"),
        (gzip(&lines[..lines.len() - 1]), "cut short"),
        (gzip(&[&lines[..1], &lines[2..]].concat()), "rows that its last line names"),
        ([&whole[..], &whole].concat(), "follows its last line"),
        (gzip(&newer), "newer release"),
        (lines.join("\n").into(), "not a backup"),
        (Vec::new(), "not a backup"),
    ] {
        std::fs::write(&file, &bytes).unwrap();
        for how in [&[][..], &["--check"], &["--data-dir", directory.to_str().unwrap()]] {
            target.cli().call(&[&["restore", &file], how].concat()).await.failed_with(words);
        }
        let reply = admin.send("POST", "/restore", bytes).await.unwrap();
        assert!(reply.status == 400 && reply.text().contains(words), "{reply:?}");
    }
    assert_eq!(rows(&target).await, [r#"{"rows":0}"#]);
    assert_eq!(std::fs::read_dir(directory).unwrap().count(), 0);
}

#[tokio::test]
async fn accounts_come_from_the_backup_unless_it_has_no_administrator() {
    let (open, source) = (furnished().await, guarded(&[]).start().await);
    as_admin(&source).await.submit("POST", "/v1/auth/users", &[("username", "app"), ("password", "pw")]).await.ok();
    let file = source.launch.path("taken.gz").display().to_string();
    source.cli().call(&["backup", &file, "--user", "app", "--password", "pw"]).await.failed_with("ROLE_ADMIN");
    source.cli().call(&["backup", &file, "--password", PASSWORD]).await.ok();
    source
        .cli()
        .call(&["restore", &file, "--replace", "--user", "app", "--password", "pw"])
        .await
        .failed_with("ROLE_ADMIN");

    let target = guarded(&[]).variable("ROLLCALL_ADMIN_PASSWORD", "another").start().await;
    target.cli().call(&["restore", &back_up(&open, "open.gz").await, "--password", "another"]).await.ok();
    target.cli().call(&["restore", &file, "--replace", "--password", "another"]).await.ok();
    for (user, password, status) in [("admin", "another", 403), ("admin", PASSWORD, 200), ("app", "pw", 200)] {
        assert_eq!(try_login(&target.nacos(), user, password).await.status, status, "{user}");
    }
}

#[tokio::test]
async fn format_1_restores() {
    let server = Server::start(&[]).await;
    let documented = include_str!("../../../../docs/backup.md").lines().filter(|line| line.starts_with('{'));
    let file = server.launch.path("documented.gz");
    std::fs::write(&file, gzip(&Vec::from_iter(documented.map(Into::into)))).unwrap();
    let summary: Value = server.cli().call(&["restore", file.to_str().unwrap(), "--json"]).await.ok().json();
    assert_eq!(summary, json!({"taken_epoch_ms": 1_798_888_000_000_u64, "revision": 42, "rows": {"namespaces": 1}}));
    assert_eq!(server.nacos().ask("GET", "/v1/console/namespaces", &[]).await.json()["data"][1]["namespace"], "prod");
}

#[tokio::test]
async fn a_backup_can_go_to_the_standard_output() {
    let server = furnished().await;
    let (cli, file) = (server.cli(), server.launch.path("piped.gz"));
    std::fs::write(&file, cli.command(&["backup", "-"]).output().await.unwrap().stdout).unwrap();
    assert_eq!(lines(&file)[1..], rows(&server).await);
}
