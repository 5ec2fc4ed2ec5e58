use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;

/// A range of addresses, written as a CIDR or as one address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Network(IpNet);

impl Network {
    pub fn contains(&self, address: IpAddr) -> bool {
        self.0.contains(&address)
    }
}

impl FromStr for Network {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        let network = network.map_err(|_| "expected a network such as 10.0.0.0/8 or fd00::/8, or one address")?;
        // Callers are known by their IPv4 form, so a network of mapped addresses has to be as well.
        let unmapped = match (network.addr().to_canonical(), network.prefix_len().checked_sub(96)) {
            (address @ IpAddr::V4(_), Some(bits)) => IpNet::new(address, bits).unwrap_or(network),
            _ => network,
        };
        Ok(Self(unmapped.trunc()))
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn networks_are_read_as_people_write_them() {
        let read = |text: &str| text.parse::<Network>().map(|network| network.to_string()).ok();
        let written = [" 10.1.2.3/8", "10.1.2.3", "::ffff:10.0.0.0/104", "FD00::1/8"];
        assert_eq!(written.map(|text| read(text).unwrap()), ["10.0.0.0/8", "10.1.2.3/32", "10.0.0.0/8", "fd00::/8"]);
        assert_eq!(["", "10.0.0.0/33", "example.org"].map(read), [None, None, None]);
    }
}
