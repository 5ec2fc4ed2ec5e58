//! The files that pages load, compiled into the binary.

use http::header::CACHE_CONTROL;
use http::{HeaderValue, StatusCode};
use rollcall_net::respond;

use crate::reply::{Outcome, Problem, Reply};
use crate::visit::Visit;

const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

macro_rules! joined {
    ($($path:literal),+) => { concat!($(include_str!(concat!("../assets/", $path)), "\n"),+) };
}

const FILES: &[(&str, &str, &str)] = &[
    ("console.css", CSS, joined!("styles/theme.css", "styles/frame.css", "styles/parts.css", "styles/code.css")),
    ("icon.svg", "image/svg+xml", joined!("icon.svg")),
    ("editor.js", SCRIPT, joined!("scripts/editor.js")),
    ("forms.js", SCRIPT, joined!("scripts/forms.js")),
    ("live.js", SCRIPT, joined!("scripts/live.js")),
    ("main.js", SCRIPT, joined!("scripts/main.js")),
    ("page.js", SCRIPT, joined!("scripts/page.js")),
    ("idiomorph.js", SCRIPT, joined!("vendor/idiomorph-0.8.0/idiomorph.min.js")),
    (
        "prism.js",
        SCRIPT,
        joined!(
            "vendor/prism-1.30.0/prism-core.min.js",
            "vendor/prism-1.30.0/prism-json.min.js",
            "vendor/prism-1.30.0/prism-markup.min.js",
            "vendor/prism-1.30.0/prism-properties.min.js",
            "vendor/prism-1.30.0/prism-toml.min.js",
            "vendor/prism-1.30.0/prism-yaml.min.js"
        ),
    ),
];

/// The URLs hold a checksum of all the files, so browsers may keep them for good.
pub(crate) struct Assets {
    edition: String,
}

impl Assets {
    pub(crate) fn new() -> Self {
        let mut checksum = crc32fast::Hasher::new();
        FILES.iter().for_each(|(.., content)| checksum.update(content.as_bytes()));
        Self { edition: format!("{:08x}", checksum.finalize()) }
    }

    pub(crate) fn url(&self, name: &str) -> String {
        format!("assets/{}/{name}", self.edition)
    }
}

/// During an upgrade a page may come from another release than its files. Those are then served, but not kept.
pub(crate) async fn file(visit: &Visit) -> Outcome {
    let found = FILES.iter().find(|(name, ..)| *name == visit.get("file"));
    let &(_, kind, content) = found.ok_or_else(|| Problem::missing(t!("There is no such file.", "没有这个文件。")))?;
    let mut response = respond(StatusCode::OK, HeaderValue::from_static(kind), content);
    if visit.get("edition") == visit.site.assets.edition {
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("max-age=31536000, immutable"));
    }
    Ok(Reply::Raw(response))
}
