use std::io::{Cursor, Write};

use rollcall_config::archive;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// The paths of the configs in an archive that also holds Finder's litter, none of which may be reported.
fn imported(files: &[(&str, &str)]) -> Vec<String> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files.iter().chain(&[("__MACOSX/._g", "x"), ("__MACOSX/g/._a", "x")]) {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    let unpacked = archive::read(archive.finish().unwrap().get_ref(), "").unwrap();
    assert_eq!(unpacked.unrecognised, [""; 0]);
    unpacked.configs.iter().map(|(key, _)| format!("{}/{}", key.group(), key.data_id())).collect()
}

#[test]
fn a_group_may_have_the_name_of_finders_folder() {
    assert_eq!(imported(&[("__MACOSX/a", "x")]), ["__MACOSX/a"]);
}

#[test]
fn what_the_listing_names_is_no_litter() {
    for (group, data_id) in [("__MACOSX", "._1.0"), ("g", "._a"), ("g", ".DS_Store"), ("g", "Thumbs.db")] {
        let listing = format!("metadata: [{{group: {group}, dataId: '{data_id}', type: text}}]");
        let path = format!("{group}/{data_id}");
        assert_eq!(imported(&[(".metadata.yml", &listing), (&path, "x")]), [path]);
    }
}
