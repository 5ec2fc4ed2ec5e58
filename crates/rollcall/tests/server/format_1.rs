//! A data directory that the first version wrote, with one of everything in it. Every later version has to open it.

use std::fs;
use std::io::Read;
use std::path::Path;

use flate2::read::GzDecoder;
use serde_json::json;

use crate::access::{ADMIN_HTTP, bearing};
use crate::naming::ports;
use crate::support::{Launch, Web};

const API_TOKEN: &str = "the-fixtures-api-token";

/// Each file is gzipped, since the database is mostly zeros.
fn unpack(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(|entry| entry.unwrap().path()) {
        if entry.is_dir() {
            unpack(&entry, &to.join(entry.file_name().unwrap()));
        } else {
            let mut bytes = Vec::new();
            GzDecoder::new(fs::File::open(&entry).unwrap()).read_to_end(&mut bytes).unwrap();
            fs::write(to.join(entry.file_stem().unwrap()), bytes).unwrap();
        }
    }
}

#[tokio::test]
async fn it_opens_whole() {
    let launch = Launch::new(&["--auth", "always", "--checkpoint-max-age", "9years"]);
    let launch = launch.args(&["--config-history-retention", "9years"]);
    unpack(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1"), &launch.data_dir());
    let server = launch.start().await;
    let web = bearing(server.nacos(), API_TOKEN);
    let read = async |target: &str| web.ask("GET", target, &[]).await.ok();

    assert_eq!(read("/v2/console/namespace?namespaceId=dev").await.json()["data"]["namespaceShowName"], "开发");
    let service = read("/v2/ns/service?serviceName=db").await.json()["data"].take();
    assert_eq!(json!([service["protectThreshold"], service["metadata"]]), json!([0.5, {"owner": "ops"}]));
    assert_eq!(
        service["clusterMap"]["east"]["healthChecker"],
        json!({"type": "MYSQL", "user": "u", "pwd": "p", "cmd": "select 1"})
    );
    let host = web.list("db").await["hosts"][0].take();
    let shown = json!([host["port"], host["ephemeral"], host["weight"], host["metadata"]]);
    assert_eq!(shown, json!([1, false, 7.0, {"own": "1", "laid": "over"}]));
    assert_eq!(read("/v1/ns/operator/switches").await.json()["healthCheckEnabled"], false);
    assert_eq!(ports(&web.list("leased").await), [2]);

    assert_eq!(read("/v1/cs/configs?dataId=app.yaml&group=g").await.text(), "version: 2");
    assert_eq!(read("/v1/cs/configs?dataId=app.yaml&group=g&tag=blue").await.text(), "tagged");
    assert_eq!(read("/v2/cs/history/list?dataId=app.yaml&group=g").await.json()["data"]["totalCount"], 3);

    let lookup = bearing(Web::new(server.address("NSQ lookup HTTP"), ""), API_TOKEN);
    assert_eq!(lookup.ask("GET", "/channels?topic=created", &[]).await.json()["channels"], json!(["kept"]));
    let live = lookup.ask("GET", "/lookup?topic=live", &[]).await.ok().json();
    assert_eq!(json!([live["channels"], live["producers"][0]["tcp_port"]]), json!([["c"], 3]));

    let reader = server.nacos();
    let as_reader =
        async |target: &str| reader.ask("GET", target, &[("username", "reader"), ("password", "fixture")]).await.status;
    assert_eq!(
        (as_reader("/v1/ns/instance/list?serviceName=db").await, as_reader("/v2/ns/client/list").await),
        (200, 403)
    );
    let audit =
        bearing(Web::new(server.address(ADMIN_HTTP), ""), API_TOKEN).ask("GET", "/api/v1/audit", &[]).await.ok();
    assert!(audit.text().contains("created the namespace"), "{audit:?}");
}
