//! How many connections are open, in all and from each address.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::net::IpAddr;

use parking_lot::Mutex;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Full {
    #[error("the server has its limit of {0} connections; --max-connections and `ulimit -n` set that")]
    Server(usize),
    #[error("{0} has its limit of {1} connections; --max-connections-per-address sets that")]
    Address(IpAddr, usize),
    #[error("the server can accept no more connections: {0}")]
    Descriptors(io::Error),
}

/// Locked when a connection opens or closes.
#[derive(Debug)]
pub(crate) struct Headcount {
    pub(crate) limit: usize,
    limit_per_address: usize,
    open: Mutex<Open>,
}

#[derive(Debug, Default)]
struct Open {
    total: usize,
    by_address: HashMap<IpAddr, usize>,
}

impl Default for Headcount {
    fn default() -> Self {
        Self::new(usize::MAX, usize::MAX)
    }
}

impl Headcount {
    pub(crate) fn new(limit: usize, limit_per_address: usize) -> Self {
        Self { limit, limit_per_address, open: Mutex::default() }
    }

    pub(crate) fn enter(&self) -> Result<(), Full> {
        let mut open = self.open.lock();
        if open.total >= self.limit {
            return Err(Full::Server(self.limit));
        }
        open.total += 1;
        Ok(())
    }

    /// Apart from [`Headcount::enter`], because a proxy says only later who calls.
    pub(crate) fn attribute(&self, address: IpAddr) -> Result<(), Full> {
        let mut open = self.open.lock();
        let count = open.by_address.entry(address).or_default();
        if *count >= self.limit_per_address {
            return Err(Full::Address(address, self.limit_per_address));
        }
        *count += 1;
        Ok(())
    }

    pub(crate) fn leave(&self, address: Option<IpAddr>) {
        let mut open = self.open.lock();
        open.total -= 1;
        if let Some(Entry::Occupied(mut count)) = address.map(|address| open.by_address.entry(address)) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }
}
