//! The config centre over gRPC and HTTP.

#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
pub(crate) mod fuzzy;
pub(crate) mod grpc;
pub(crate) mod http;

use std::sync::Arc;

use ::http::StatusCode;
use bytes::Bytes;
use compact_str::CompactString;
use rollcall_access::Caller;
use rollcall_config::{
    Audience, Author, ConfigCentre, ConfigError, ConfigKey, Details, Encoding, Format, Invalid, Publication, Reader,
    Served, check_tag,
};

use crate::grpc::operation::success;
use crate::refusal::{Code, Refusal};

/// A header by which a client asks for a tagged variant, and for the main content if there is none.
const TAG_HEADER: &str = "vipserver-tag";
const NOT_THERE: &str = "config data not exist";

/// Consoles and old SDKs spell the default namespace in these ways too.
fn namespace(spelling: &str) -> &str {
    let is_default = ["", "public", "null"].iter().any(|word| spelling.trim_ascii().eq_ignore_ascii_case(word));
    if is_default { "" } else { spelling }
}

/// `dataId+group+tenant`. No legal name holds a character that would need escaping there.
fn group_key(key: &ConfigKey, tenant: &str) -> String {
    format!("{}+{}{}{tenant}", key.data_id(), key.group(), if tenant.is_empty() { "" } else { "+" })
}

/// `member` gives what came beside the content under one of Nacos's names, in v1's spelling.
fn publication<'a>(content: &str, member: impl Fn(&'static str) -> Option<&'a str>) -> Publication {
    let text = |name| member(name).map(CompactString::from);
    let given = |name| member(name).map(str::trim).filter(|text| !text.is_empty()).map(CompactString::from);
    Publication {
        audience: given("betaIps")
            .map(Audience::Beta)
            .or_else(|| given("tag").map(Audience::Tagged))
            .unwrap_or_default(),
        content: content.into(),
        format: member("type").map(Format::named).unwrap_or_default(),
        details: Details {
            app: text("appName"),
            description: text("desc"),
            tags: text("config_tags"),
            usage: text("use"),
            effect: text("effect"),
            schema: text("schema"),
        },
        encrypted_data_key: given("encryptedDataKey"),
        expected_md5: given("casMd5"),
    }
}

/// A `tag` that is asked for by name must exist, unlike the one in `reader`.
async fn read(
    centre: &ConfigCentre,
    caller: &Caller,
    key: &ConfigKey,
    reader: Reader<'_>,
    tag: &str,
) -> Result<Option<Served>, Refusal> {
    if tag.is_empty() {
        return Ok(centre.read_fresh(caller, key, reader).await?);
    }
    check_tag(tag)?;
    Ok(centre
        .read_fresh(caller, key, Reader { tag, ..reader })
        .await?
        .filter(|served| served.version().audience != Audience::Main))
}

/// Nacos 2.5 takes the tag of a removal for a variant's inner name, `beta` or `tag_…`, so scripts may say either.
async fn remove(centre: &Arc<ConfigCentre>, author: Author<'_>, key: &ConfigKey, tag: &str) -> Result<(), Refusal> {
    if tag.is_empty() {
        return Ok(centre.remove(author, key, Audience::Main).await?);
    }
    check_tag(tag)?;
    let tagged = Audience::Tagged(tag.into());
    let audience = match tag.strip_prefix("tag_") {
        _ if centre.version(author.caller, key, &tagged).is_ok_and(|found| found.is_some()) => tagged,
        Some(bare) => Audience::Tagged(bare.into()),
        None if tag == "beta" => Audience::BETA,
        None => tagged,
    };
    Ok(centre.remove(author, key, audience).await?)
}

/// The whole `ConfigQueryResponse`, which v3's client route also gives.
fn query_response(served: &Served) -> Bytes {
    let encode = || {
        let version = served.version();
        let mut reply = success()
            .member("contentType", served.config.format.name())
            .member("md5", &format_args!("{}", version.md5))
            .member("lastModified", &version.published.epoch_ms)
            .member("beta", &matches!(version.audience, Audience::Beta(_)));
        if let Some(key) = &version.encrypted_data_key {
            reply = reply.member("encryptedDataKey", key);
        }
        // Go and Python cannot read a reply with a tag, and never ask for one.
        if let Audience::Tagged(tag) = &version.audience {
            reply = reply.member("tag", tag);
        }
        let json = reply.member("content", &*version.content).end();
        [&json.head, json.tail].concat().into()
    };
    served.encoded(Encoding::Message, encode).clone()
}

impl From<ConfigError> for Refusal {
    fn from(error: ConfigError) -> Self {
        let code = match &error {
            ConfigError::Invalid(_) | ConfigError::InvalidEntry { .. } => return Self::invalid(error),
            ConfigError::Changed => Code::new(20005, "resource conflict", StatusCode::INTERNAL_SERVER_ERROR),
            ConfigError::NoSuchChange(_) => Code::NOT_FOUND,
            ConfigError::Denied(_) => Code::ACCESS_DENIED,
            ConfigError::Store(_) => Code::DATA_ACCESS,
        };
        code.because(error)
    }
}

impl From<Invalid> for Refusal {
    fn from(error: Invalid) -> Self {
        Self::invalid(error)
    }
}
