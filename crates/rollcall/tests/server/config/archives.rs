use std::io::{Cursor, Write};

use rollcall_config::MAX_CONTENT_BYTES;
use serde_json::{Value, json};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::{CONFIGS, params, publish, stored};
use crate::support::{Server, Web};

const LISTING: &str = "metadata:\n- {group: shop, dataId: app.yaml, type: yaml, appName: till, desc: null}\n";

fn zip<N: AsRef<str>, C: AsRef<[u8]>>(entries: impl IntoIterator<Item = (N, C)>) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        archive.start_file(name.as_ref(), SimpleFileOptions::default().compression_level(Some(1))).unwrap();
        archive.write_all(content.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn replace(mut bytes: Vec<u8>, old: &str, new: &str) -> Vec<u8> {
    while let Some(at) = bytes.windows(old.len()).position(|window| window == old.as_bytes()) {
        bytes[at..at + old.len()].copy_from_slice(new.as_bytes());
    }
    bytes
}

/// Sends the namespace as a field of the form, as `curl -F` does.
async fn import(web: &Web, namespace: &str, archive: &[u8]) -> Value {
    let part = |name: &str| format!("--edge\r\nContent-Disposition: form-data; name={name}\r\n\r\n");
    let head = format!("{}{namespace}\r\n{}", part("\"namespace\""), part("\"file\"; filename=\"a.zip\""));
    let body = [head.as_bytes(), archive, b"\r\n--edge--\r\n"].concat();
    let form = web.clone().header("content-type", "multipart/form-data; boundary=edge");
    form.send("POST", &format!("{CONFIGS}?import=true"), body).await.unwrap().ok().json()
}

/// Makes the namespace and returns the report.
async fn import_anew(web: &Web, namespace: &str, archive: &[u8]) -> Value {
    web.submit("POST", "/v1/console/namespaces", &[("customNamespaceId", namespace), ("namespaceName", "n")])
        .await
        .ok();
    let reply = import(web, namespace, archive).await;
    assert_eq!(reply["code"], 200, "{namespace}: {reply}");
    reply["data"].clone()
}

#[tokio::test]
async fn an_export_imports_whole_in_either_layout() {
    let server = Server::start(&[]).await;
    let web = server.nacos();
    let note = "yes: \"no\" # 说明\r\n- 'second' line\u{85}\t";
    publish(&web, "007", "\u{feff}a\r\n", &[("appName", "null"), ("group", "true"), ("desc", note)]).await;
    publish(&web, "a:b.c.json", "{}", &[("appName", "x=y"), ("type", "json")]).await;
    publish(&web, "1.10", "~", &[("desc", "1e3")]).await;
    let members = ["group", "dataId", "content", "appName", "type"];
    for layout in ["export", "exportV2"] {
        let archive = web.ask("GET", CONFIGS, &[(layout, "true")]).await.ok().body;
        assert_eq!(import_anew(&web, layout, &archive).await, json!({"succCount": 3, "skipCount": 0}));
        assert_eq!(stored(&web, layout, &members).await, stored(&web, "", &members).await);
    }
    let copy = params("007", &[("show", "all"), ("tenant", "exportV2"), ("group", "true")]);
    assert_eq!(web.ask("GET", CONFIGS, &copy).await.json()["desc"], note);
}

#[tokio::test]
async fn an_archive_that_was_zipped_again_imports_like_the_original() {
    let server = Server::start(&[]).await;
    let web = server.nacos();
    let edited = format!("\u{feff}\r\n{}\r\n", LISTING.replace('\n', "\r\n"));
    let indexes = [
        (".metadata.yml", LISTING),
        (".metadata.yml", &edited),
        (".meta.yml", "\u{feff}shop.app~yaml.app=till\n\n"),
        (".DS_Store", ""),
    ];
    let litter = ["", "shop/", "shop/.DS_Store", "shop/._app.yaml", "shop/Thumbs.db", "desktop.ini", "._.metadata.yml"];
    let wrappings =
        [("", "/"), ("./", "/"), ("nacos export (1)/", "/"), ("导出/inner/", "/"), ("", "\\"), ("export/", "\\")];
    for (case, ((wrap, slash), index)) in
        wrappings.iter().flat_map(|wrapping| indexes.map(|index| (wrapping, index))).enumerate()
    {
        let files = [(index.0, index.1.as_bytes()), ("shop/app.yaml", b"a: 1\r\n")].into_iter();
        let files = files
            .chain(litter.map(|name| (name, &b"\xff\0"[..])))
            .map(|(name, bytes)| (format!("{wrap}{name}"), bytes));
        let files = files
            .chain([(format!("__MACOSX/{wrap}shop/._app.yaml"), &b"\0\x05"[..])])
            .filter(|(name, _)| !name.is_empty());
        let archive = zip(files.map(|(name, bytes)| (name.replace('/', slash), bytes)));
        let namespace = format!("case-{case}");
        assert_eq!(import_anew(&web, &namespace, &archive).await, json!({"succCount": 1, "skipCount": 0}), "{case}");
        let app = if index.1.is_empty() { "" } else { "till" };
        let expected = json!([["shop", "app.yaml", "a: 1\r\n", "yaml", app]]);
        assert_eq!(
            stored(&web, &namespace, &["group", "dataId", "content", "type", "appName"]).await,
            expected,
            "{case}"
        );
    }
}

#[tokio::test]
async fn names_that_windows_changed_are_found_through_the_index() {
    let server = Server::start(&[]).await;
    let listing = "metadata:\n- {group: Shop, dataId: 'a:b', type: text}\n- {group: shop, dataId: lost, type: text}";
    let archive = zip([(".metadata.yml", listing), ("shop/a_b", "x"), ("shop/unlisted", "x"), ("README", "x")]);
    let report = import_anew(&server.nacos(), "windows", &archive).await;
    assert_eq!(
        report["unrecognizedData"],
        json!(["shop/lost", "README", "shop/unlisted"].map(|name| json!({"itemName": name})))
    );
    assert_eq!(stored(&server.nacos(), "windows", &["group", "dataId"]).await, json!([["Shop", "a:b"]]));
}

#[tokio::test]
async fn a_bad_archive_is_refused_whole_with_its_entry_named() {
    let server = Server::start(&[]).await;
    let web = server.nacos();
    let after_a_good_one = |name: &str, content: &[u8]| zip([("shop/good", &b"x"[..]), (name, content)]);
    let mut corrupt = after_a_good_one("shop/corrupt", b"some content that is about to be damaged");
    let at = corrupt.windows(12).position(|window| window == b"shop/corrupt").unwrap();
    corrupt[at + 20] ^= 1;
    let laughs = (0..30)
        .fold("a0: &a0 [x]\n".to_owned(), |yaml, n| format!("{yaml}a{m}: &a{m} [*a{n}, *a{n}, *a{n}]\n", m = n + 1));
    let cases = [
        (after_a_good_one("shop/bad name", b"x"), "shop/bad name"),
        (after_a_good_one("shop/blank", b" \n"), "shop/blank"),
        (after_a_good_one("shop/gbk", b"\xc4\xe3\xba\xc3"), "shop/gbk"),
        (after_a_good_one("../escape", b"x"), "../escape"),
        (after_a_good_one("shop\\good", b"y"), "shop/good"),
        (replace(after_a_good_one("shop/twin", b"y"), "shop/twin", "shop/good"), "shop/good"),
        (after_a_good_one("shop/huge", &vec![b'x'; MAX_CONTENT_BYTES + 1]), "shop/huge"),
        (corrupt, "shop/corrupt"),
        (after_a_good_one(".meta.yml", b"no equals sign"), ".meta.yml"),
        (after_a_good_one(".metadata.yml", b"metadata: [unclosed"), ".metadata.yml"),
        (after_a_good_one(".metadata.yml", "[".repeat(100_000).as_bytes()), ".metadata.yml"),
        (after_a_good_one(".metadata.yml", laughs.as_bytes()), ".metadata.yml"),
        (after_a_good_one("shop/cut", b"x")[..90].to_vec(), "zip"),
        (zip([("loose", "x")]), "loose"),
    ];
    for (archive, named) in cases {
        let reply = import(&web, "", &archive).await;
        assert!(reply["code"] != 200 && reply["message"].as_str().unwrap().contains(named), "{named}: {reply}");
    }
    assert_eq!(stored(&web, "", &[]).await, json!([]));
}

#[tokio::test]
async fn an_archive_that_unpacks_past_the_limit_is_refused() {
    let server = Server::start(&[]).await;
    let one = zip([("part", vec![b'x'; 8 << 20])]);
    let (mut one, mut bomb) =
        (zip::ZipArchive::new(Cursor::new(one)).unwrap(), ZipWriter::new(Cursor::new(Vec::new())));
    for number in 1..=100 {
        bomb.raw_copy_file_rename(one.by_index(0).unwrap(), format!("shop/part-{number}")).unwrap();
    }
    let reply = import(&server.nacos(), "", &bomb.finish().unwrap().into_inner()).await;
    assert_eq!(reply["message"], "at entry 'shop/part-9' the archive unpacks to more than 64 MiB");
    assert_eq!(stored(&server.nacos(), "", &[]).await, json!([]));
}

#[tokio::test]
async fn the_entries_of_an_archive_are_limited() {
    let server = Server::start(&[]).await;
    for (entries, is_refused) in [(50_000, false), (50_001, true)] {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        (0..entries)
            .for_each(|number| archive.add_directory(number.to_string(), SimpleFileOptions::default()).unwrap());
        let reply = import(&server.nacos(), "", &archive.finish().unwrap().into_inner()).await;
        assert_eq!(reply["message"] == "the archive has more than 50000 entries", is_refused, "{reply}");
    }
}
