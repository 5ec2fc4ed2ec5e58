use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

use compact_str::{CompactString, format_compact};
use rollcall_net::Authority;
use serde::{Deserialize, Serialize};

/// The `host:port` of an nsqd or a lookup server, with an IPv6 host in brackets.
///
/// Hosts come from whoever registers, so one is checked before it becomes part of a URL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Address(CompactString);

#[derive(Debug, thiserror::Error)]
#[error("expected HOST:PORT, such as 127.0.0.1:4161")]
pub struct InvalidAddress;

impl Address {
    pub fn new(host: &str, port: u16) -> Self {
        Self(format_compact!("{}", Authority(host, port)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `None` unless the host is a name or an IP address, and nothing else that a URL could hold.
    pub(crate) fn host_and_port(&self) -> Option<(&str, u16)> {
        let (host, port) = self.0.rsplit_once(':')?;
        let valid = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(ipv6) => ipv6.parse::<Ipv6Addr>().is_ok(),
            None => !host.is_empty() && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte)),
        };
        valid.then_some(host).zip(port.parse().ok())
    }
}

impl FromStr for Address {
    type Err = InvalidAddress;

    /// As in Go, `:4161` is on this machine.
    fn from_str(text: &str) -> Result<Self, InvalidAddress> {
        let address = Self(if text.starts_with(':') { format_compact!("127.0.0.1{text}") } else { text.into() });
        address.host_and_port().ok_or(InvalidAddress)?;
        Ok(address)
    }
}

impl TryFrom<String> for Address {
    type Error = InvalidAddress;

    fn try_from(text: String) -> Result<Self, InvalidAddress> {
        text.parse()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registered_host_cannot_add_to_the_url() {
        for host in ["a/b", "a?b", "a#b", "user@a", "a b", "a:1/topic/delete?x=", "[::1]/x", ""] {
            assert_eq!(Address::new(host, 80).host_and_port(), None, "{host}");
        }
        assert_eq!(Address::new("::1", 80).host_and_port(), Some(("[::1]", 80)));
        assert_eq!(Address::new("nsqd-0.queue_a.svc", 80).host_and_port(), Some(("nsqd-0.queue_a.svc", 80)));
    }
}
