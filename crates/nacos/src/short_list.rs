//! JSON lists with a limit that holds while they are read.

use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, SeqAccess, Visitor};

/// An item of three bytes, `{},`, takes some 200 once it is read, so items past the limit are passed over and not kept.
pub(crate) struct ShortList<T, const LIMIT: usize>(Option<Vec<T>>);

impl<T, const LIMIT: usize> ShortList<T, LIMIT> {
    /// `None` if there were more than the limit.
    pub(crate) fn items(self) -> Option<Vec<T>> {
        self.0
    }
}

impl<'de, T: Deserialize<'de>, const LIMIT: usize> Deserialize<'de> for ShortList<T, LIMIT> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Items::<T, LIMIT>(PhantomData))
    }
}

struct Items<T, const LIMIT: usize>(PhantomData<T>);

impl<'de, T: Deserialize<'de>, const LIMIT: usize> Visitor<'de> for Items<T, LIMIT> {
    type Value = ShortList<T, LIMIT>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element()? {
            if items.len() == LIMIT {
                while list.next_element::<IgnoredAny>()?.is_some() {}
                return Ok(ShortList(None));
            }
            items.push(item);
        }
        Ok(ShortList(Some(items)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_past_the_limit_are_not_read() {
        let read = |json| serde_json::from_str::<ShortList<u8, 2>>(json).unwrap().items();
        assert_eq!(["[]", "[1,2]", "[1,2,3]"].map(read), [Some(vec![]), Some(vec![1, 2]), None]);
        assert_eq!(read(r#"[1,2,3,"no number"]"#), None);
    }
}
