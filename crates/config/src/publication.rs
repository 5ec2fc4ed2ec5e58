use std::sync::Arc;

use compact_str::CompactString;

use crate::error::{check_length, check_name};
use crate::{Audience, Details, Format, Invalid, items};

pub const MAX_CONTENT_BYTES: usize = 10 << 20;
pub const MAX_VARIANTS: usize = 10;
const MAX_TAGS: usize = 16;

/// A request to store a content.
#[derive(Clone, Debug, Default)]
pub struct Publication {
    pub audience: Audience,
    pub content: Arc<str>,
    pub format: Format,
    pub details: Details,
    pub encrypted_data_key: Option<CompactString>,
    /// Compare and swap: the MD5 that the content being replaced must have. If there is none to replace, any will do.
    pub expected_md5: Option<CompactString>,
}

impl Publication {
    pub fn of(content: impl Into<Arc<str>>) -> Self {
        Self { content: content.into(), ..Self::default() }
    }

    pub fn check(&self) -> Result<(), Invalid> {
        if self.content.len() > MAX_CONTENT_BYTES {
            return Err(Invalid::TooLong { what: "content", limit: MAX_CONTENT_BYTES, unit: "bytes" });
        }
        if self.content.trim_start().is_empty() {
            return Err(Invalid::Blank("content"));
        }
        match &self.audience {
            Audience::Main => {}
            Audience::Beta(ips) if items(ips).next().is_none() => return Err(Invalid::Blank("list of beta addresses")),
            Audience::Beta(ips) => check_length("list of beta addresses", ips, 32_768)?,
            Audience::Tagged(tag) => check_tag(tag)?,
        }
        let Details { app, description, tags, usage, effect, schema } = &self.details;
        let texts = [
            ("application name", app, 128),
            ("description", description, 256),
            ("list of tags", tags, 2_048),
            ("use", usage, 64),
            ("effect", effect, 64),
            ("schema", schema, 32_768),
            ("encrypted data key", &self.encrypted_data_key, 4_096),
        ];
        for (what, text, limit) in texts {
            check_length(what, text.as_deref().unwrap_or_default(), limit)?;
        }
        if self.details.each_tag().count() > MAX_TAGS {
            return Err(Invalid::TooLong { what: "list of tags", limit: MAX_TAGS, unit: "tags" });
        }
        self.details.each_tag().try_for_each(|tag| check_length("config tag", tag, 64))?;
        // It is sent back in an HTTP header.
        let printable = |key: &CompactString| key.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic());
        if self.encrypted_data_key.iter().all(printable) { Ok(()) } else { Err(Invalid::DataKey) }
    }
}

/// The rule for the tag of a variant.
pub fn check_tag(tag: &str) -> Result<(), Invalid> {
    check_name("tag", tag, 64)
}
