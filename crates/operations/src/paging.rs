use rollcall_node::cluster::{Answers, Member};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_LIMIT: usize = 10_000;

/// Which part of a list is wanted.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Paging {
    /// How many items to pass over.
    pub offset: usize,
    /// The most items to return. More than 10,000 counts as 10,000.
    pub limit: usize,
}

impl Default for Paging {
    fn default() -> Self {
        Self { offset: 0, limit: 100 }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// How many items there are on all pages.
    pub total: usize,
    /// The `offset` of the next page, unless this is the last.
    pub next_offset: Option<usize>,
    /// The nodes that did not answer, so that what only they know is missing.
    pub unreachable: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Search {
    /// Keeps the items that contain this text, in any letter case.
    pub search: String,
}

/// One node's part of a list: as many of its first items as a page could need, and how many it has.
pub(crate) type Share<T> = (Vec<T>, usize);

impl Paging {
    pub const LARGEST: Self = Self { offset: 0, limit: MAX_LIMIT };

    /// The place behind the page's last item.
    pub(crate) fn end(self) -> usize {
        self.offset.saturating_add(self.limit.min(MAX_LIMIT))
    }

    pub fn of<T>(self, all: impl IntoIterator<Item = T>) -> Page<T> {
        let mut total = 0;
        let on_the_page = |_: &T| {
            total += 1;
            (self.offset..self.end()).contains(&(total - 1))
        };
        let items = all.into_iter().filter(on_the_page).collect();
        self.page(items, total)
    }

    /// Each share has to be the start of its node's list in the order of `key`.
    pub(crate) fn merge<A, T, K: Ord>(
        self,
        shares: Answers<Share<A>>,
        describe: impl Fn(&Member, A) -> T,
        key: impl Fn(&T) -> K,
    ) -> Page<T> {
        let (mut items, mut total) = (Vec::new(), 0);
        for (member, (share, count)) in shares.answered {
            items.extend(share.into_iter().map(|item| describe(&member, item)));
            total += count;
        }
        items.sort_by_cached_key(key);
        self.page(self.of(items).items, total).lacking(shares.unreachable)
    }

    fn page<T>(self, items: Vec<T>, total: usize) -> Page<T> {
        let next_offset = (!items.is_empty() && self.end() < total).then(|| self.end());
        Page { items, total, next_offset, unreachable: Vec::new() }
    }
}

impl<T> Page<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        let Self { items, total, next_offset, unreachable } = self;
        Page { items: items.into_iter().map(convert).collect(), total, next_offset, unreachable }
    }

    pub(crate) fn lacking(self, members: Vec<Member>) -> Self {
        Self { unreachable: addresses(members), ..self }
    }
}

pub(crate) fn addresses(members: Vec<Member>) -> Vec<String> {
    members.into_iter().map(|member| member.address).collect()
}

impl Search {
    pub(crate) fn is_empty(&self) -> bool {
        self.search.is_empty()
    }

    pub fn finds(&self, text: &str) -> bool {
        // The lengths come first, so that a long search costs no more than the text does.
        self.is_empty() || text.len() >= self.search.len() && text.to_lowercase().contains(&self.search.to_lowercase())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_cover_a_list_once_and_end() {
        let page = |offset, limit| {
            let page = Paging { offset, limit }.of(0..5);
            (page.items, page.total, page.next_offset)
        };
        assert_eq!(page(0, 3), (vec![0, 1, 2], 5, Some(3)));
        assert_eq!(page(3, 2), (vec![3, 4], 5, None));
        assert_eq!(page(0, 0), (vec![], 5, None));
        assert_eq!(page(usize::MAX, usize::MAX), (vec![], 5, None));
        assert_eq!(Paging { offset: 1, limit: usize::MAX }.of(0..20_000).next_offset, Some(10_001));
    }
}
