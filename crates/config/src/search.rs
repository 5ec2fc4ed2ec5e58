use rollcall_access::{Action, Caller};
use rollcall_registry::services::ServiceKey;

use crate::error::check_length;
use crate::{Config, ConfigCentre, ConfigKey, Invalid, Served, items};

/// Each text is gone through once for every config.
const MAX_TEXT_CHARS: usize = 1024;

/// Which configs of a namespace to list. An empty text does not narrow the search.
#[derive(Clone, Copy, Debug, Default)]
pub struct Search<'a> {
    pub namespace: &'a str,
    pub group: &'a str,
    pub data_id: &'a str,
    /// Whether a `*` in the group or the data id stands for any text.
    pub wildcards: bool,
    pub app: &'a str,
    /// Any of these, separated by commas.
    pub tags: &'a str,
    /// Any of these, separated by commas.
    pub formats: &'a str,
    /// The whole content, in which `*` stands for any text.
    pub content: &'a str,
}

impl Search<'_> {
    fn admits(&self, key: &ConfigKey, config: &Config) -> bool {
        let named =
            |pattern: &str, name| pattern.is_empty() || pattern == name || self.wildcards && fits(pattern, name);
        key.namespace() == ServiceKey::namespace_or_default(self.namespace)
            && named(self.group, key.group())
            && named(self.data_id, key.data_id())
            && (self.app.is_empty() || config.details.app.as_deref() == Some(self.app))
            && any_or_none(self.tags, |wanted| config.details.each_tag().any(|tag| tag == wanted))
            && any_or_none(self.formats, |name| config.format.name().eq_ignore_ascii_case(name))
    }
}

fn any_or_none(list: &str, is_met: impl Fn(&str) -> bool) -> bool {
    items(list).next().is_none() || items(list).any(is_met)
}

/// Takes time in proportion to the text plus the pattern, however many stars that has.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    between
        .and_then(|text| middle.split('*').try_fold(text, |text, piece| text.split_once(piece).map(|(_, after)| after)))
        .is_some()
}

impl ConfigCentre {
    /// The main contents that match and that the caller may read, by group and then by data id.
    pub fn search(&self, caller: &Caller, search: &Search<'_>) -> Result<Vec<(ConfigKey, Served)>, Invalid> {
        let Search { group, data_id, tags, formats, content, .. } = search;
        for text in [group, data_id, tags, formats, content] {
            check_length("text to search for", text, MAX_TEXT_CHARS)?;
        }
        let mut found = self.catalog.select(|key, config| search.admits(key, config));
        found.retain(|(key, main)| {
            caller.may(Action::Read, key.resource())
                && (search.content.is_empty() || fits(search.content, &main.version().content))
        });
        Ok(found)
    }

    /// The main contents of the configs that have these ids and that the caller may read, in any namespace.
    pub fn with_ids(&self, caller: &Caller, ids: &[u64]) -> Vec<(ConfigKey, Served)> {
        let mut found = self.catalog.with_ids(ids);
        found.retain(|(key, _)| caller.may(Action::Read, key.resource()));
        found
    }
}

#[cfg(test)]
mod tests {
    use super::fits;

    #[test]
    fn a_star_stands_for_any_text() {
        for pattern in ["order-db", "*", "**", "order*", "*db", "*der*", "o*r*-*b", "order-db*"] {
            assert!(fits(pattern, "order-db"), "{pattern}");
        }
        for pattern in ["order", "*order", "db*", "order-*-db", "*db*der*", "order_db", "o%"] {
            assert!(!fits(pattern, "order-db"), "{pattern}");
        }
    }
}
