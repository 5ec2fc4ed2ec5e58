use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use tokio::net::{TcpStream, lookup_host};

/// Cloud metadata services outside the link-local ranges: Alibaba Cloud's, and Amazon's over IPv6.
const METADATA_SERVICES: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)), IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254))];

/// Which of the addresses that clients register the server will call.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct OutboundPolicy {
    /// Let probes and nsqd calls go to link-local addresses, where clouds keep their metadata services
    #[arg(long)]
    pub allow_link_local: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum OutboundError {
    #[error("{0} is a link-local or cloud metadata address, which is called only with --allow-link-local")]
    LinkLocal(IpAddr),
    #[error("{0} is not the address of a single host")]
    NotUnicast(IpAddr),
    #[error("cannot resolve the host name: {0}")]
    Unresolved(io::Error),
    #[error(transparent)]
    Connect(io::Error),
}

impl OutboundPolicy {
    pub fn check(&self, address: IpAddr) -> Result<(), OutboundError> {
        let address = address.to_canonical();
        let (link_local, broadcast) = match address {
            IpAddr::V4(v4) => (v4.is_link_local(), v4.is_broadcast()),
            IpAddr::V6(v6) => (v6.is_unicast_link_local(), false),
        };
        if address.is_unspecified() || address.is_multicast() || broadcast {
            return Err(OutboundError::NotUnicast(address));
        }
        if (link_local || METADATA_SERVICES.contains(&address)) && !self.allow_link_local {
            return Err(OutboundError::LinkLocal(address));
        }
        Ok(())
    }

    /// The addresses of `host`, every one of them checked. Call these and not the name, which may resolve anew.
    /// An IPv6 address may be in brackets.
    pub async fn resolve(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, OutboundError> {
        let bare = host.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(host);
        let addresses = lookup_host((bare, port)).await.map_err(OutboundError::Unresolved)?;
        addresses.map(|address| self.check(address.ip()).map(|()| address)).collect()
    }

    pub async fn connect(&self, host: &str, port: u16) -> Result<TcpStream, OutboundError> {
        TcpStream::connect(&*self.resolve(host, port).await?).await.map_err(OutboundError::Connect)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(allow_link_local: bool, address: &str) -> Result<(), OutboundError> {
        OutboundPolicy { allow_link_local }.check(address.parse().unwrap())
    }

    #[test]
    fn link_local_addresses_need_the_setting() {
        for address in ["169.254.169.254", "::ffff:169.254.0.1", "fe80::1", "100.100.100.200", "fd00:ec2::254"] {
            assert!(matches!(verdict(false, address), Err(OutboundError::LinkLocal(_))), "{address}");
            assert!(verdict(true, address).is_ok(), "{address}");
        }
    }

    #[test]
    fn only_single_hosts_are_called() {
        for address in ["0.0.0.0", "::", "224.0.0.1", "255.255.255.255", "ff02::1"] {
            assert!(matches!(verdict(true, address), Err(OutboundError::NotUnicast(_))), "{address}");
        }
        assert!(["127.0.0.1", "::1", "10.1.2.3"].iter().all(|address| verdict(false, address).is_ok()));
    }

    #[tokio::test]
    async fn resolving_takes_brackets_and_applies_the_policy() {
        let policy = OutboundPolicy::default();
        assert_eq!(policy.resolve("[::1]", 80).await.unwrap(), ["[::1]:80".parse().unwrap()]);
        assert!(matches!(policy.resolve("169.254.0.1", 80).await, Err(OutboundError::LinkLocal(_))));
    }
}
