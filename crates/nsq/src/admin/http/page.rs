//! What a browser is given at the URLs of nsqadmin's pages, so that bookmarks lead somewhere.

use http::{HeaderValue, StatusCode};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use rollcall_net::{Response, respond};

const MARKUP: &AsciiSet = &CONTROLS.add(b'"').add(b'\'').add(b'<').add(b'>').add(b'&');

pub(super) fn linking_to_the_api(base_path: &str, path: &str) -> Response {
    let base = base_path.trim_end_matches('/');
    let view = match path.strip_prefix(base).unwrap_or(path) {
        "" | "/" => "/topics",
        "/lookup" => "/topics?inactive=true",
        page => page,
    };
    let link = utf8_percent_encode(&format!("{base}/api{view}"), MARKUP).to_string();
    let page = format!(
        "<!doctype html>\n<html lang=\"en\">\n<title>Rollcall</title>\n<h1>Rollcall</h1>\n\
         <p>This view is served as JSON at <a href=\"{link}\">{link}</a>.</p>\n</html>\n"
    );
    respond(StatusCode::OK, HeaderValue::from_static("text/html; charset=utf-8"), page)
}
