//! The strings in which config clients say what they listen to.

use rollcall_config::{ConfigKey, Listen, Md5};
use rollcall_nacos::fuzzing::{changed, group_key, listens, read_group_key};
use rollcall_registry::delivery::NamePattern;

use crate::input::{parts, seed};

pub(crate) fn check(input: &[u8]) -> bool {
    let [parser, bytes @ ..] = input else { return false };
    let texts: Vec<_> = parts(bytes).into_iter().map(String::from_utf8_lossy).collect();
    match (parser, &texts[..]) {
        (0, [records]) => long_poll(records),
        (1, [namespace, group, name, key]) => watched_key(&NamePattern::new(namespace, group, name), key),
        _ => false,
    }
}

fn long_poll(records: &str) -> bool {
    let Some(read) = listens(records) else { return false };
    let sent: Vec<_> = records.split('\u{1}').filter(|record| !record.trim().is_empty()).collect();
    // It goes out in a header too.
    let answer = changed(&read);
    assert!(answer.bytes().all(|byte| byte.is_ascii_graphic()));
    let (answer, _) = form_urlencoded::parse(answer.as_bytes()).next().unwrap();
    let told: Vec<_> = answer.split_terminator('\u{1}').collect();
    assert_eq!((read.len(), told.len()), (sent.len(), sent.len()));

    for ((Listen { key, spelling, held_md5 }, sent), told) in read.into_iter().zip(sent).zip(told) {
        let (data_id, group) = (key.data_id(), key.group());
        let whole = [data_id, group, held_md5, spelling].join("\u{2}");
        assert!(whole == sent || whole.strip_suffix('\u{2}') == Some(sent));
        // A client knows a config only by the words that it sent.
        let tenant = Some(spelling).filter(|spelling| !spelling.trim().is_empty());
        assert!(told.split('\u{2}').eq([data_id, group].into_iter().chain(tenant)));
        assert!(Md5::parse(held_md5).is_none_or(|md5| md5.to_string().eq_ignore_ascii_case(held_md5)));
        assert_eq!(ConfigKey::new(key.namespace(), group, data_id).unwrap(), key);
    }
    true
}

fn watched_key(pattern: &NamePattern, text: &str) -> bool {
    let Some(key) = read_group_key(pattern, text) else { return false };
    assert_eq!(key.namespace(), pattern.namespace());
    assert!(text.starts_with(&group_key(&key, "")));
    assert_eq!(read_group_key(pattern, &group_key(&key, key.namespace())), Some(key));
    true
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    vec![
        seed(0, &["a.yaml\u{2}g\u{2}\u{1}b\u{2}g:1\u{2}d41d8cd98f00b204e9800998ecf8427e\u{2}dev\u{1}\n"]),
        seed(0, &["a\u{2}g\u{2}x\u{2} Null "]),
        seed(1, &["public", "*", "a*", "a.yaml+g"]),
        seed(1, &["dev", "g", "*.y*", "a.yaml+g+dev"]),
    ]
}
