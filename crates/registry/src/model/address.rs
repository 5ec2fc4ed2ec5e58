use std::fmt;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

/// Where a provider is reached. The host is kept as it was sent: IPv4, IPv6 in any spelling, or a name.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Address {
    pub host: CompactString,
    pub port: u16,
}

impl Address {
    pub fn new(host: impl Into<CompactString>, port: u16) -> Self {
        Self { host: host.into(), port }
    }
}

/// `host:port`, with no brackets added.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}
