use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// Reads an object as NSQ's Go code does: keys match in any letter case, and `null` stands for nothing.
pub(crate) fn object<T: DeserializeOwned>(body: &[u8]) -> serde_json::Result<T> {
    let fields: Option<Map<String, Value>> = serde_json::from_slice(body)?;
    let given = fields.into_iter().flatten().filter(|(_, value)| !value.is_null());
    serde_json::from_value(given.map(|(key, value)| (key.to_ascii_lowercase(), value)).collect())
}
