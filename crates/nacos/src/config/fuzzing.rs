use rollcall_config::{ConfigKey, Listen};
use rollcall_registry::delivery::NamePattern;

use super::http::poll;

pub fn listens(records: &str) -> Option<Vec<Listen<'_>>> {
    poll::read_records(records).ok()
}

/// The answer to a long poll all of whose configs have changed.
pub fn changed(listens: &[Listen<'_>]) -> String {
    poll::write_records(listens.iter().map(|listen| (&listen.key, listen.spelling)))
}

/// A key that a fuzzy watcher says it holds.
pub fn read_group_key(pattern: &NamePattern, group_key: &str) -> Option<ConfigKey> {
    super::fuzzy::read_name(pattern, group_key).as_ref().map(ConfigKey::of)
}

pub fn group_key(key: &ConfigKey, tenant: &str) -> String {
    super::group_key(key, tenant)
}
