//! What is stored of a config. The order of fields and variants here is part of the stored format.

use std::fmt;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use compact_str::CompactString;
use md5::Digest;
use rollcall_store::{Record, Table};
use serde::{Deserialize, Serialize};

/// The MD5 of a content, by which clients tell whether they are current.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Md5([u8; 16]);

impl Md5 {
    pub fn of(content: &str) -> Self {
        Self(md5::Md5::digest(content).into())
    }

    /// `None` for anything but 32 hexadecimal digits.
    pub fn parse(hex: &str) -> Option<Self> {
        let number = u128::from_str_radix(hex, 16).ok().filter(|_| hex.len() == 32 && !hex.starts_with('+'))?;
        Some(Self(number.to_be_bytes()))
    }
}

impl fmt::Display for Md5 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// A label for editors and clients. Content is never checked against it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    #[default]
    Text,
    Properties,
    Xml,
    Json,
    Html,
    Yaml,
    Toml,
    Unset,
}

impl Format {
    /// Reads a type's name or a file's extension, in any case. What is unknown is text.
    pub fn named(name: &str) -> Self {
        let name = name.trim();
        let formats = [Self::Properties, Self::Xml, Self::Json, Self::Html, Self::Yaml, Self::Toml, Self::Unset];
        let mut names =
            formats.into_iter().map(|format| (format.name(), format)).chain([("yml", Self::Yaml), ("htm", Self::Html)]);
        names.find(|(known, _)| known.eq_ignore_ascii_case(name)).map_or(Self::Text, |(_, format)| format)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Properties => "properties",
            Self::Xml => "xml",
            Self::Json => "json",
            Self::Html => "html",
            Self::Yaml => "yaml",
            Self::Toml => "toml",
            Self::Unset => "unset",
        }
    }
}

/// What people note about a config. In a publish, `None` keeps what is there and an empty text clears it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Details {
    pub app: Option<CompactString>,
    pub description: Option<CompactString>,
    /// Separated by commas.
    pub tags: Option<CompactString>,
    pub usage: Option<CompactString>,
    pub effect: Option<CompactString>,
    pub schema: Option<CompactString>,
}

impl Details {
    pub fn each_tag(&self) -> impl Iterator<Item = &str> {
        items(self.tags.as_deref().unwrap_or_default())
    }
}

/// The items of a list that is separated by commas, less their padding and the empty ones.
pub fn items(list: &str) -> impl Iterator<Item = &str> + Clone {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// When a change was made, from where and by whom.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    pub epoch_ms: u64,
    pub ip: CompactString,
    pub user: Option<CompactString>,
}

/// Whom a content is for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Audience {
    /// Everyone whom no variant is for.
    #[default]
    Main,
    /// The clients at these addresses, which are separated by commas. A config has one beta at most.
    Beta(CompactString),
    Tagged(CompactString),
}

impl Audience {
    /// Names the beta in a removal or a look-up, whichever clients it lists.
    pub const BETA: Self = Self::Beta(CompactString::const_new(""));

    /// Whether a content for the one replaces a content for the other.
    pub fn is_same_place(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Beta(_), Self::Beta(_))) || self == other
    }
}

impl fmt::Display for Audience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Main => f.write_str("the content"),
            Self::Beta(_) => f.write_str("the beta"),
            Self::Tagged(tag) => write!(f, "the variant tagged {tag}"),
        }
    }
}

/// Who reads a config, as far as that decides which content they get.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reader<'a> {
    pub ip: &'a str,
    /// Empty for none.
    pub tag: &'a str,
}

/// The forms in which the fronts send a version.
#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    Plain,
    Message,
    JsonText,
    Headers,
}

/// One published content.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Version {
    pub audience: Audience,
    pub content: Arc<str>,
    pub md5: Md5,
    /// What a client that encrypts content needs to read it again. It means nothing here.
    pub encrypted_data_key: Option<CompactString>,
    pub published: Signature,
}

/// A config's main content and its variants. It exists while it has one of them.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Config {
    /// Random, and small enough for a JavaScript number.
    pub id: u64,
    /// The number of the newest entry in its history.
    pub changes: u64,
    pub created: Signature,
    pub format: Format,
    pub details: Details,
    pub versions: Vec<Version>,
    /// By version and then by [`Encoding`]. Any change makes a new `Config`, so nothing here goes stale.
    #[serde(skip)]
    pub(crate) encodings: OnceLock<Box<[[OnceLock<Bytes>; 4]]>>,
}

impl Record for Config {
    const TABLE: Table = Table::new("configs");
}

impl Config {
    pub(crate) fn place_of(&self, audience: &Audience) -> Option<usize> {
        self.versions.iter().position(|version| version.audience.is_same_place(audience))
    }

    /// The beta outranks a tagged variant, and that the main content.
    pub(crate) fn place_for(&self, reader: Reader<'_>) -> Option<usize> {
        let ranked = self.versions.iter().enumerate().filter_map(|(place, version)| match &version.audience {
            Audience::Beta(ips) => items(ips).any(|ip| ip == reader.ip).then_some((0, place)),
            Audience::Tagged(tag) => (tag == reader.tag).then_some((1, place)),
            Audience::Main => Some((2, place)),
        });
        ranked.min().map(|(_, place)| place)
    }
}

/// One version of a config, as it was at one moment.
#[derive(Clone, Debug)]
pub struct Served {
    pub config: Arc<Config>,
    place: usize,
}

impl Served {
    pub(crate) fn pick(config: &Arc<Config>, choose: impl FnOnce(&Config) -> Option<usize>) -> Option<Self> {
        choose(config).map(|place| Self { config: Arc::clone(config), place })
    }

    pub fn version(&self) -> &Version {
        &self.config.versions[self.place]
    }

    /// The content itself, with no copy made.
    pub fn bytes(&self) -> Bytes {
        self.encoded(Encoding::Plain, || Bytes::from_owner(Arc::<[u8]>::from(Arc::clone(&self.version().content))))
            .clone()
    }

    /// Calls `encode` for the first reader only; all later ones share its bytes.
    pub fn encoded(&self, encoding: Encoding, encode: impl FnOnce() -> Bytes) -> &Bytes {
        let all =
            self.config.encodings.get_or_init(|| self.config.versions.iter().map(|_| Default::default()).collect());
        all[self.place][encoding as usize].get_or_init(encode)
    }
}
