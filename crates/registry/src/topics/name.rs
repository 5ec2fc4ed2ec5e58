use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 64;
const EPHEMERAL: &str = "#ephemeral";

/// A valid name of a topic or a channel.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Name(pub(super) crate::Name);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a name has 1 to {MAX_BYTES} bytes: letters, digits, '.', '_' and '-', and perhaps {EPHEMERAL} at the end")]
pub struct InvalidName;

impl Name {
    /// As the name of a subject.
    pub fn shared(&self) -> &crate::Name {
        &self.0
    }

    /// An ephemeral name goes when the last producer lets go of it.
    pub fn is_ephemeral(&self) -> bool {
        is_ephemeral(self)
    }
}

pub(super) fn is_ephemeral(name: &str) -> bool {
    name.ends_with(EPHEMERAL)
}

impl FromStr for Name {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let stem = text.strip_suffix(EPHEMERAL).unwrap_or(text);
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-');
        let valid = text.len() <= MAX_BYTES && !stem.is_empty() && stem.bytes().all(allowed);
        valid.then(|| Self(text.into())).ok_or(InvalidName)
    }
}

impl Deref for Name {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Name {
    fn borrow(&self) -> &str {
        self
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}
