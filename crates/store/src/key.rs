use std::fmt::Write;

const END: u8 = 0;
/// Stands before a 0 or 1 in a part, which is then written one higher.
const ESCAPE: u8 = 1;

/// A key made of parts. Keys sort as their lists of parts do, and the key of the first parts is a prefix of the whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(Vec<u8>);

impl Key {
    pub fn of(parts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        parts.into_iter().fold(Self(Vec::with_capacity(96)), |key, part| key.text(part.as_ref()))
    }

    /// Adds a part.
    pub fn text(mut self, part: &str) -> Self {
        for &byte in part.as_bytes() {
            match byte {
                END | ESCAPE => self.0.extend([ESCAPE, byte + 1]),
                _ => self.0.push(byte),
            }
        }
        self.0.push(END);
        self
    }

    /// Adds a part of 16 hexadecimal digits, so that numbers sort by value.
    pub fn number(self, number: u64) -> Self {
        let mut digits = String::with_capacity(16);
        // Writing to a string cannot fail.
        let _ = write!(digits, "{number:016x}");
        self.text(&digits)
    }

    pub fn parts(&self) -> Vec<String> {
        let mut parts = Vec::new();
        let mut part = Vec::new();
        let mut bytes = self.0.iter().copied();
        while let Some(byte) = bytes.next() {
            match byte {
                END => {
                    parts.push(String::from_utf8_lossy(&part).into_owned());
                    part.clear();
                }
                ESCAPE => part.extend(bytes.next().map(|escaped| escaped.saturating_sub(1))),
                _ => part.push(byte),
            }
        }
        parts
    }
}

impl AsRef<[u8]> for Key {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Takes back the bytes of a key, as a scan or an observer hands them out.
impl From<&[u8]> for Key {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_keep_the_order_prefixes_and_text_of_their_parts() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut parts = || -> Vec<String> {
            let letters = ['\0', '\u{1}', '\u{2}', 'a', '配'];
            (0..random.usize(..4))
                .map(|_| (0..random.usize(..3)).map(|_| letters[random.usize(..letters.len())]).collect())
                .collect()
        };
        for _ in 0..5_000 {
            let (left, right) = (parts(), parts());
            let (left_key, right_key) = (Key::of(&left), Key::of(&right));
            assert_eq!(left_key.parts(), left);
            assert_eq!(left_key.cmp(&right_key), left.cmp(&right));
            assert_eq!(left_key.0.starts_with(&right_key.0), left.starts_with(&right));
        }
    }

    #[test]
    fn numbers_sort_by_value() {
        assert!([0, 9, 10, 255, 256, u64::MAX].map(|number| Key::default().number(number)).is_sorted());
    }
}
