use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};

/// Keys and values together. Dubbo puts a whole provider URL here, which passes Nacos's 1,024 characters.
pub const MAX_METADATA_BYTES: usize = 64 * 1024;

/// Text keys and values, held as one JSON object with sorted keys.
///
/// Views copy it as it stands, and it takes one allocation where a map would take two for each pair.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Metadata(Box<str>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the metadata's keys and values are longer than {MAX_METADATA_BYTES} bytes together")]
pub struct MetadataTooLarge;

impl Default for Metadata {
    fn default() -> Self {
        Self("{}".into())
    }
}

impl Metadata {
    /// Of a repeated key the last counts.
    pub fn new<S: AsRef<str>>(pairs: &mut [(S, S)]) -> Result<Self, MetadataTooLarge> {
        let bytes: usize = pairs.iter().map(|(key, value)| key.as_ref().len() + value.as_ref().len()).sum();
        if bytes > MAX_METADATA_BYTES {
            return Err(MetadataTooLarge);
        }
        pairs.sort_by(|(a, _), (b, _)| a.as_ref().cmp(b.as_ref()));
        let distinct = pairs.chunk_by(|(a, _), (b, _)| a.as_ref() == b.as_ref()).filter_map(<[_]>::last);
        Ok(Self::encode(distinct.map(|(key, value)| (key.as_ref(), value.as_ref())), bytes + 6 * pairs.len() + 1))
    }

    pub fn as_json(&self) -> &str {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        &*self.0 == "{}"
    }

    pub fn to_map(&self) -> BTreeMap<String, String> {
        serde_json::from_str(&self.0).unwrap_or_default()
    }

    /// Fast when the key is absent. `key` must be one that JSON writes without escapes.
    pub fn get(&self, key: &str) -> Option<String> {
        if self.0.contains(key) { self.to_map().remove(key) } else { None }
    }

    /// These pairs with `top`'s laid over them.
    pub fn under(&self, top: &Self) -> Self {
        let mut pairs = self.to_map();
        pairs.append(&mut top.to_map());
        Self::encode(pairs.iter().map(|(key, value)| (&**key, &**value)), self.0.len() + top.0.len())
    }

    /// These pairs, less those whose key is in `other`.
    pub fn without(&self, other: &Self) -> Self {
        let (pairs, unwanted) = (self.to_map(), other.to_map());
        let kept = pairs.iter().filter(|(key, _)| !unwanted.contains_key(*key));
        Self::encode(kept.map(|(key, value)| (&**key, &**value)), self.0.len())
    }

    /// For the outcome of [`Metadata::under`], which no limit has seen.
    pub fn within_limit(self) -> Result<Self, MetadataTooLarge> {
        Self::new(&mut Vec::from_iter(self.to_map()))
    }

    /// True of all but one that was deserialized from bad bytes. It copies nothing, since a restart asks it of each.
    pub(super) fn is_an_object_of_texts(&self) -> bool {
        #[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
        #[serde(field_identifier)]
        enum Text {
            #[serde(other)]
            Any,
        }
        self.is_empty() || serde_json::from_str::<BTreeMap<Text, Text>>(&self.0).is_ok()
    }

    fn encode<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>, capacity: usize) -> Self {
        let mut json = Vec::with_capacity(capacity);
        // Text written to memory can neither fail nor be anything but UTF-8.
        serde_json::Serializer::new(&mut json).collect_map(pairs).ok();
        String::from_utf8(json).map(|json| Self(json.into())).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_of_keys_makes_no_difference() {
        let metadata = Metadata::new(&mut [("b", "old"), ("a", "\"\n"), ("b", "new")]).unwrap();
        assert_eq!(metadata.as_json(), r#"{"a":"\"\n","b":"new"}"#);
        assert_eq!(metadata, Metadata::new(&mut [("a", "\"\n"), ("b", "new")]).unwrap());
    }

    #[test]
    fn a_key_is_not_found_in_a_value() {
        let metadata = Metadata::new(&mut [("note", "zone")]).unwrap();
        assert_eq!((metadata.get("zone"), metadata.get("note")), (None, Some("zone".into())));
    }

    #[test]
    fn the_limit_counts_keys_and_values() {
        let value = "v".repeat(MAX_METADATA_BYTES - 1);
        let full = Metadata::new(&mut [("k", &value)]).unwrap();
        assert_eq!(Metadata::new(&mut [("kk", &value)]), Err(MetadataTooLarge));
        assert_eq!(full.under(&Metadata::new(&mut [("j", "")]).unwrap()).within_limit(), Err(MetadataTooLarge));
    }
}
