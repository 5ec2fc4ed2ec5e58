use std::net::{IpAddr, SocketAddr};

use http::uri::Authority;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("'{0:.300}' is not a host, or a host and a port")]
pub struct BadAddress(String);

/// Gives a node's address in the one spelling by which members compare them: `host:port`, in lower case.
pub fn full_address(text: &str, default_port: u16) -> Result<String, BadAddress> {
    let (text, bad) = (text.trim(), || BadAddress(text.into()));
    if let Ok(ip) = text.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>() {
        return Ok(SocketAddr::new(ip, default_port).to_string());
    }
    if let Ok(address) = text.parse::<SocketAddr>() {
        return Ok(address.to_string());
    }
    let authority: Authority = text.to_lowercase().parse().map_err(|_| bad())?;
    match (authority.host(), authority.port_u16()) {
        (host, _) if host.is_empty() || text.contains('@') => Err(bad()),
        (host, Some(port)) => Ok(format!("{host}:{port}")),
        (host, None) if host.len() == text.len() => Ok(format!("{host}:{default_port}")),
        (_, None) => Err(bad()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gets_a_port() {
        let given = [" 127.0.0.2", "127.0.0.2:9", "::1", "[0::1]", "[::1]:9", "Node-0.Rollcall", "node:9"];
        let full = ["127.0.0.2:7", "127.0.0.2:9", "[::1]:7", "[::1]:7", "[::1]:9", "node-0.rollcall:7", "node:9"];
        assert_eq!(given.map(|text| full_address(text, 7).unwrap()), full);
        for text in ["", "http://node", "node:", "node:70000", "a b", "user@node", ":9"] {
            assert!(full_address(text, 7).is_err(), "{text}");
        }
    }
}
