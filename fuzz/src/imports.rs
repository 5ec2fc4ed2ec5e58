//! Config archives and backup files: as they are, and as contents that are packed here so that checksums hold.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use rollcall_config::archive::{self, Layout};
use rollcall_config::fuzzing::served;
use rollcall_config::{ConfigKey, Details, Publication};
use rollcall_store::backup::{Backup, verify};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::input::{parts, seed};

pub(crate) fn check(input: &[u8]) -> bool {
    match input {
        [0, file @ ..] => configs(file),
        [1, names_and_contents @ ..] => {
            zipped(&parts(names_and_contents), CompressionMethod::Stored).is_some_and(|file| configs(&file))
        }
        [2, file @ ..] => backup(file),
        [3, lines @ ..] => gzipped(lines).is_some_and(|file| backup(&file)),
        [4, texts @ ..] => round_trip(published(&parts(texts))),
        _ => false,
    }
}

fn zipped(names_and_contents: &[&[u8]], method: CompressionMethod) -> Option<Vec<u8>> {
    let mut file = ZipWriter::new(Cursor::new(Vec::new()));
    for [name, content] in names_and_contents.as_chunks().0 {
        file.start_file(String::from_utf8_lossy(name), SimpleFileOptions::default().compression_method(method)).ok()?;
        file.write_all(content).ok()?;
    }
    Some(file.finish().ok()?.into_inner())
}

fn configs(file: &[u8]) -> bool {
    archive::read(file, "").is_ok_and(|unpacked| round_trip(unpacked.configs))
}

fn published(texts: &[&[u8]]) -> Vec<(ConfigKey, Publication)> {
    let each = texts.as_chunks().0.iter().filter_map(|texts| {
        let [group, data_id, app, description] = texts.map(String::from_utf8_lossy);
        let details = Details { app: Some(app.into()), description: Some(description.into()), ..Details::default() };
        Some((ConfigKey::new("", &group, &data_id).ok()?, Publication { details, ..Publication::of(&*data_id) }))
    });
    each.collect()
}

/// What can be published comes back whole from an export.
fn round_trip(configs: Vec<(ConfigKey, Publication)>) -> bool {
    let mut taken: BTreeMap<_, _> = configs.into_iter().filter(|(_, it)| it.check().is_ok()).collect();
    let gist =
        |it: &Publication| (it.content.clone(), it.format, it.details.app.clone(), it.details.description.clone());
    let back = exported(Layout::Listing, &taken);
    assert!(back.iter().map(|(key, it)| (key, gist(it))).eq(taken.iter().map(|(key, it)| (key, gist(it)))));

    // The older layout lists no configs, so it cannot tell one from an index or from a file manager's litter.
    let is_litter = |name: &str| ["Thumbs.db", "desktop.ini"].iter().any(|litter| name.eq_ignore_ascii_case(litter));
    taken.retain(|key, _| !key.data_id().starts_with('.') && !is_litter(key.data_id()));
    let back = exported(Layout::Apps, &taken);
    assert!(back.iter().map(|(key, it)| (key, &it.content)).eq(taken.iter().map(|(key, it)| (key, &it.content))));
    !taken.is_empty()
}

fn exported(layout: Layout, configs: &BTreeMap<ConfigKey, Publication>) -> Vec<(ConfigKey, Publication)> {
    if configs.is_empty() {
        return Vec::new();
    }
    let served: Vec<_> = configs.iter().map(|(key, it)| (key.clone(), served(it).unwrap())).collect();
    let back = archive::read(&archive::write(layout, &served).unwrap(), "").unwrap();
    assert_eq!(back.unrecognised, [""; 0]);
    back.configs
}

/// One stored block, since setting up a compressor would take most of a run.
fn gzipped(content: &[u8]) -> Option<Vec<u8>> {
    let length = u16::try_from(content.len()).ok()?;
    let head = [&b"\x1f\x8b\x08\0\0\0\0\0\0\xff\x01"[..], &length.to_le_bytes(), &(!length).to_le_bytes()].concat();
    Some([&head[..], content, &crc32fast::hash(content).to_le_bytes(), &u32::from(length).to_le_bytes()].concat())
}

/// Verifying and restoring judge alike, and neither takes a file that is cut short.
fn backup(file: &[u8]) -> bool {
    let verified = verify(file).ok();
    assert_eq!(Backup::read(file).ok().map(|backup| backup.contents), verified);
    verified.inspect(|_| assert!(verify(&file[..file.len() - 1]).is_err())).is_some()
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let listing = "metadata:\n- group: g\n  dataId: 'a:b.yaml'\n  type: yaml\n  appName: &a shop\n  desc: \"x\\n y\"\n  \
        configTags: *a\n- {group: G, dataId: c, type: text}\n";
    let newer = [".metadata.yml", listing, "g/a_b.yaml", "a: 1", "G/c", "c"].map(str::as_bytes);
    let older = ["x/.meta.yml", "\u{feff}g.a~json.app=shop\r\n", "x\\g\\a.json", "{}", "__MACOSX/x/._g", "", "y", ""];
    let (older, bare) = (older.map(str::as_bytes), ["g/a", "a", "g/b", "b"].map(str::as_bytes));
    let lines = br#"{"rollcall_backup":1,"level":1,"release":"0.1.0","taken_epoch_ms":1,"revision":2}
        {"table":"configs","key":["public","g\u0000","a"],"value":"AQID"}
        {"rows":1}"#;
    vec![
        seed(0, &[zipped(&newer, CompressionMethod::Deflated).unwrap()]),
        seed(0, &[zipped(&bare, CompressionMethod::Stored).unwrap()]),
        seed(1, &newer),
        seed(1, &older),
        seed(1, &bare),
        seed(2, &[gzipped(lines).unwrap()]),
        seed(3, &[lines]),
        seed(4, &["g", "a.yaml", "shop", "one\n- two: #3", "__MACOSX", "1.0", "null", ""]),
    ]
}
