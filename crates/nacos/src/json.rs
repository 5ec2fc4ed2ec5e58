//! JSON as Nacos writes and reads it.

use std::borrow::Cow;
use std::fmt;

use bytes::Bytes;
use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize};

/// A JSON text in three pieces, of which the middle one may be shared between many messages.
pub(crate) struct Pieces {
    pub(crate) head: Vec<u8>,
    pub(crate) shared: Bytes,
    pub(crate) tail: &'static [u8],
}

impl Pieces {
    pub(crate) fn len(&self) -> usize {
        self.head.len() + self.shared.len() + self.tail.len()
    }
}

/// Writes an object member by member, so that it can end in a value that is encoded already.
pub(crate) struct Object {
    bytes: Vec<u8>,
    /// How many objects are open, at most three.
    depth: usize,
}

impl Object {
    pub(crate) fn new() -> Self {
        Self::starting_with("")
    }

    /// `members` is JSON, such as `"a":1,"b":2`.
    pub(crate) fn starting_with(members: &'static str) -> Self {
        let mut bytes = Vec::with_capacity(384);
        bytes.push(b'{');
        Self { bytes, depth: 1 }.raw(members)
    }

    /// Adds members that are JSON already.
    pub(crate) fn raw(mut self, members: &'static str) -> Self {
        if !members.is_empty() {
            self.separate();
            self.bytes.extend_from_slice(members.as_bytes());
        }
        self
    }

    pub(crate) fn member(mut self, name: &'static str, value: &(impl Serialize + ?Sized)) -> Self {
        self.name(name);
        write(&mut self.bytes, value);
        self
    }

    /// Opens a nested object, which stays open to the end.
    pub(crate) fn open(mut self, name: &'static str) -> Self {
        self.name(name);
        self.bytes.push(b'{');
        self.depth += 1;
        self
    }

    pub(crate) fn end(self) -> Pieces {
        Pieces { head: self.bytes, shared: Bytes::new(), tail: &b"}}}"[..self.depth] }
    }

    pub(crate) fn end_with(mut self, name: &'static str, value: Bytes) -> Pieces {
        self.name(name);
        Pieces { shared: value, ..self.end() }
    }

    fn name(&mut self, name: &str) {
        self.separate();
        self.bytes.push(b'"');
        self.bytes.extend_from_slice(name.as_bytes());
        self.bytes.extend_from_slice(b"\":");
    }

    fn separate(&mut self) {
        if self.bytes.last() != Some(&b'{') {
            self.bytes.push(b',');
        }
    }
}

/// For values that cannot fail to encode, which is all but maps with keys that are not text.
pub(crate) fn write(bytes: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) {
    serde_json::to_writer(bytes, value).ok();
}

/// Reads an object. Serde alone would also fill a struct from an array.
pub(crate) fn read_object<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> serde_json::Result<T> {
    let text = str::from_utf8(bytes).map_err(de::Error::custom)?;
    if text.trim_ascii_start().starts_with('{') {
        serde_json::from_str(text)
    } else {
        Err(de::Error::custom("expected a JSON object"))
    }
}

/// A member read as leniently as Nacos reads it: SDKs send `null` anywhere, and numbers for text or text for numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Scalar<'a> {
    #[default]
    Absent,
    Null,
    Flag(bool),
    Integer(i64),
    Number(f64),
    Text(Cow<'a, str>),
}

impl<'a> Scalar<'a> {
    pub(crate) fn is_given(&self) -> bool {
        !matches!(self, Self::Absent | Self::Null)
    }

    /// Empty if it is not given.
    pub(crate) fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Absent | Self::Null => "".into(),
            Self::Flag(flag) => flag.to_string().into(),
            Self::Integer(integer) => integer.to_string().into(),
            Self::Number(number) => format!("{number:?}").into(),
            Self::Text(text) => Cow::Borrowed(text),
        }
    }

    pub(crate) fn into_text(self) -> Cow<'a, str> {
        match self {
            Self::Text(text) => text,
            other => other.text().into_owned().into(),
        }
    }

    /// `null` is false, as for a Java primitive.
    pub(crate) fn flag(&self, absent: bool) -> bool {
        match self {
            Self::Absent => absent,
            Self::Flag(flag) => *flag,
            Self::Text(text) => text.eq_ignore_ascii_case("true"),
            other => other.number(0.0) != Some(0.0),
        }
    }

    /// `null` is zero, as for a Java primitive. `None` if it is no finite number.
    pub(crate) fn number(&self, absent: f64) -> Option<f64> {
        match self {
            Self::Absent => Some(absent),
            Self::Null => Some(0.0),
            Self::Flag(_) => None,
            Self::Integer(integer) => Some(*integer as f64),
            Self::Number(number) => Some(*number),
            Self::Text(text) => text.trim().parse().ok().filter(|number: &f64| number.is_finite()),
        }
    }

    /// Zero if it is not given. `None` if it is no whole number of that type.
    pub(crate) fn integer<T: TryFrom<i64>>(&self) -> Option<T> {
        let whole = match self {
            Self::Integer(integer) => *integer,
            other => other.number(0.0).filter(|number| number.fract() == 0.0)? as i64,
        };
        whole.try_into().ok()
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Scalar<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ScalarVisitor)
    }
}

struct ScalarVisitor;

impl<'de> Visitor<'de> for ScalarVisitor {
    type Value = Scalar<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a number, a boolean or null")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Scalar::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Self::Value, E> {
        Ok(Scalar::Flag(flag))
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Self::Value, E> {
        Ok(Scalar::Integer(integer))
    }

    fn visit_u64<E>(self, integer: u64) -> Result<Self::Value, E> {
        Ok(i64::try_from(integer).map_or_else(|_| Scalar::Text(integer.to_string().into()), Scalar::Integer))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self::Value, E> {
        Ok(Scalar::Number(number))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Scalar::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Scalar::Text(text.to_owned().into()))
    }
}

/// An object of text values, in the order sent. It may be `null`, and a member that is `null` is left out.
#[derive(Debug, Default)]
pub(crate) struct Pairs<'a>(pub(crate) Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl Pairs<'_> {
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(key, _)| key == name).map(|(_, value)| &**value)
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Pairs<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PairsVisitor)
    }
}

struct PairsVisitor;

impl<'de> Visitor<'de> for PairsVisitor {
    type Value = Pairs<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of text values")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Pairs::default())
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut pairs = Vec::with_capacity(8);
        while let Some((key, value)) = map.next_entry::<Scalar<'de>, Scalar<'de>>()? {
            if value.is_given() {
                pairs.push((key.into_text(), value.into_text()));
            }
        }
        Ok(Pairs(pairs))
    }
}
