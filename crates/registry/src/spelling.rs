//! Finding a subject for a protocol that does not keep the case of letters.

use crate::{Family, Name, Registry};

impl<F: Family> Registry<F> {
    /// The listed subject that has this name, where a small ASCII letter may also stand for its capital. Of several,
    /// the one that keeps to the small letters longest. It walks the catalog as a tree, so it needs no index.
    pub fn spelt(&self, spelling: &str) -> Option<Name> {
        let first_under = |prefix: &str| self.listed(prefix, |names| names.next().cloned());
        let exactly = |name: &str| first_under(name).filter(|first| **first == *name);
        let mut prefixes = vec![String::new()];
        exactly(spelling).or_else(|| {
            while let Some(prefix) = prefixes.pop() {
                let Some(letter) = spelling[prefix.len()..].chars().next() else {
                    match exactly(&prefix) {
                        None => continue,
                        found => return found,
                    }
                };
                let capital = letter.is_ascii_lowercase().then(|| letter.to_ascii_uppercase());
                let longer = capital.into_iter().chain([letter]).map(|letter| format!("{prefix}{letter}"));
                prefixes.extend(longer.filter(|longer| first_under(longer).is_some()));
            }
            None
        })
    }
}
