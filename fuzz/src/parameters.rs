//! Query strings and forms, what Nacos's routes read from single parameters, and the PROXY header.

use std::collections::BTreeMap;

use bytes::Bytes;
use futures_util::FutureExt;
use rollcall_nacos::fuzzing::{metadata, multipart, selector, service_named};
use rollcall_net::fuzzing::read_proxy_header;
use rollcall_net::{Params, ParamsError};
use rollcall_registry::services::{Selector, ServiceKey};
use serde_json::json;

use crate::input::{parts, seed};

pub(crate) fn check(input: &[u8]) -> bool {
    let [parser, bytes @ ..] = input else { return false };
    let text = String::from_utf8_lossy;
    match (parser, &parts(bytes)[..]) {
        (0, _) => form(bytes),
        (1, [content_type, body]) => multipart_form(&text(content_type), body),
        (2, _) => metadata_text(&text(bytes)),
        (3, _) => selector_text(&text(bytes)),
        (4, [namespace, group, name]) => service_name(&text(namespace), &text(group), &text(name)),
        (5, _) => proxy_header(bytes),
        _ => false,
    }
}

/// It agrees with the library, and refuses just what the library would pass on garbled.
fn form(encoded: &[u8]) -> bool {
    let expected: Vec<_> = form_urlencoded::parse(encoded).collect();
    let is_escape = |rest: &[u8]| rest.get(..2).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
    let escapes_are_whole = encoded.split(|&byte| byte == b'%').skip(1).all(is_escape);
    let read = Params::parse(encoded);
    match &read {
        Ok(params) => {
            assert!(escapes_are_whole);
            assert!(params.iter().eq(expected.iter().map(|(name, value)| (&**name, &**value))));
        }
        Err(ParamsError::BrokenEscape(_)) => assert!(!escapes_are_whole),
        Err(ParamsError::NotUtf8(_)) => {
            assert!(expected.iter().flat_map(|(name, value)| [name, value]).any(|text| text.contains('\u{fffd}')));
        }
        Err(ParamsError::TooMany) => assert!(expected.len() > 1000),
    }
    read.is_ok()
}

/// The whole body is there, so reading it must not wait. Each value is a piece of it.
fn multipart_form(content_type: &str, body: &[u8]) -> bool {
    let read = multipart(content_type, Bytes::copy_from_slice(body)).now_or_never().unwrap();
    let Some((fields, file)) = read else { return false };
    for value in fields.iter().map(|(_, value)| value.as_bytes()).chain([&file[..]]) {
        assert!(value.is_empty() || body.windows(value.len()).any(|window| window == value));
    }
    true
}

/// Views copy it as it stands, so it has to be an object of texts.
fn metadata_text(text: &str) -> bool {
    let Some(read) = metadata(text) else { return false };
    let pairs: BTreeMap<String, String> = serde_json::from_str(read.as_json()).unwrap();
    assert_eq!(serde_json::to_string(&pairs).unwrap(), read.as_json());
    assert_eq!(metadata(read.as_json()), Some(read));
    if !text.trim().starts_with('{') {
        assert!(pairs.iter().all(|(key, value)| text.contains(&format!("{key}={value}"))));
    }
    true
}

fn selector_text(text: &str) -> bool {
    let Some(read) = selector(text) else { return false };
    if let Selector::Label { expression } = &read {
        assert_eq!(selector(&json!({"type": "label", "expression": expression}).to_string()), Some(read));
    }
    true
}

/// No name can pass for one in another namespace or group.
fn service_name(namespace: &str, group: &str, name: &str) -> bool {
    let Some(key) = service_named(namespace, group, name) else { return false };
    assert_eq!(key.namespace(), ServiceKey::namespace_or_default(namespace));
    assert!((key.group(), key.name()) == (group, name) || name.starts_with(key.grouped()));
    assert_eq!(service_named(key.namespace(), "other", key.grouped()).as_ref(), Some(&key));
    assert_eq!(ServiceKey::parse(key.full()), Ok(key));
    true
}

/// What follows the header is neither taken nor looked at.
fn proxy_header(stream: &[u8]) -> bool {
    let read = |mut stream: &[u8]| {
        read_proxy_header(&mut stream).now_or_never().unwrap().ok().map(|source| (source, stream.len()))
    };
    let Some((source, left)) = read(stream) else { return false };
    let header = &stream[..stream.len() - left];
    assert_eq!((read(header), read(&header[..header.len() - 1])), (Some((source, 0)), None));
    if header.starts_with(b"PROXY") {
        assert_eq!(header.windows(2).position(|pair| pair == b"\r\n"), Some(header.len() - 2));
    }
    true
}

pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let upload = "--b\r\nContent-Disposition: form-data; name=\"policy\"\r\n\r\nSKIP\r\n--b\r\n\
        Content-Disposition: form-data; name=file; filename=\"a\\\".zip\"\r\nContent-Type: application/zip\r\n\r\nPK\r\n--b--\r\n";
    vec![
        seed(0, &["serviceName=g%40%40s&ip=1+2&flag&&%E5%90%8D=x=y"]),
        seed(1, &["multipart/form-data; boundary=\"b\"", upload]),
        seed(2, &[r#" {"a":"\"\u00e9","b":1.5,"a":null,"c":true}"#]),
        seed(2, &["a=1,,b=x=y"]),
        seed(
            3,
            &[r#"{"type":"label","expression":"CONSUMER.label.a = PROVIDER.label.a&CONSUMER.label.=PROVIDER.label."}"#],
        ),
        seed(3, &[r#"{"type":"none","other":[{}]}"#]),
        seed(4, &["", "g:1", "group@@name@x"]),
        seed(5, &["PROXY TCP4 10.0.0.7 10.0.0.1 5000 8848\r\nGET"]),
        seed(5, &["PROXY TCP6 fd00::7 ::1 5000 8848\r\n"]),
        seed(5, &["PROXY UNKNOWN\r\n"]),
        seed(5, &[b"\r\n\r\n\0\r\nQUIT\n\x21\x11\0\x0c\x0a\0\0\x07\x0a\0\0\x01\0\x50\0\x51GET"]),
    ]
}
