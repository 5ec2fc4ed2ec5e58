use std::io::{Cursor, Write};

use rollcall_config::archive;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

#[test]
fn a_group_may_have_the_name_of_finders_folder() {
    let mut file = ZipWriter::new(Cursor::new(Vec::new()));
    for name in ["__MACOSX/a", "__MACOSX/._a", "__MACOSX/__MACOSX/._a"] {
        file.start_file(name, SimpleFileOptions::default()).unwrap();
        file.write_all(b"x").unwrap();
    }
    let unpacked = archive::read(file.finish().unwrap().get_ref(), "").unwrap();
    let found: Vec<_> = unpacked.configs.iter().map(|(key, _)| (key.group(), key.data_id())).collect();
    assert_eq!((found, unpacked.unrecognised.len()), (vec![("__MACOSX", "a")], 0));
}
