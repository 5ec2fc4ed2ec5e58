//! Bounds the memory that unfinished messages take. Credentials come inside a message, so a stranger's is read too.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::framing::Status;

const MAX_BYTES_PER_CONNECTION: usize = 40 * 1024 * 1024;
/// Enough for a set-up and a first call, whatever other strangers do.
const OWN_BYTES_OF_A_STRANGER: usize = 128 * 1024;
const MAX_BYTES_OF_ALL_STRANGERS: usize = 120 * 1024 * 1024;

/// What the unfinished messages of one connection have announced.
pub(super) struct Backlog<'a> {
    bytes: AtomicUsize,
    is_stranger: AtomicBool,
    of_all_strangers: &'a AtomicUsize,
}

/// One message's part of the backlog, until it is dropped.
pub(super) struct Share<'a> {
    bytes: usize,
    own: &'a AtomicUsize,
    shared: Option<&'a AtomicUsize>,
}

impl<'a> Backlog<'a> {
    pub(super) fn new(is_stranger: bool, of_all_strangers: &'a AtomicUsize) -> Self {
        Self { bytes: AtomicUsize::new(0), is_stranger: is_stranger.into(), of_all_strangers }
    }

    /// Notes that a call of this connection had good credentials.
    pub(super) fn vouch(&self) {
        self.is_stranger.store(false, Relaxed);
    }

    pub(super) fn announce(&self, bytes: usize) -> Result<Share<'_>, Status> {
        let own = self.bytes.fetch_add(bytes, Relaxed) + bytes;
        let shared = (own > OWN_BYTES_OF_A_STRANGER && self.is_stranger.load(Relaxed)).then_some(self.of_all_strangers);
        let share = Share { bytes, own: &self.bytes, shared };
        if shared.is_some_and(|shared| shared.fetch_add(bytes, Relaxed) + bytes > MAX_BYTES_OF_ALL_STRANGERS) {
            return Err(Status::TOO_MUCH_FROM_STRANGERS);
        }
        if own > MAX_BYTES_PER_CONNECTION { Err(Status::TOO_MUCH) } else { Ok(share) }
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        for counter in [self.own].into_iter().chain(self.shared) {
            counter.fetch_sub(self.bytes, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connection_has_its_limit_and_strangers_share_one() {
        let all = AtomicUsize::new(0);
        let connections = [(); 4].map(|()| Backlog::new(true, &all));
        let held = [0, 1, 2].map(|place| connections[place].announce(MAX_BYTES_PER_CONNECTION).unwrap());
        let late = &connections[3];
        assert_eq!(late.announce(OWN_BYTES_OF_A_STRANGER).err(), None);
        assert_eq!(late.announce(OWN_BYTES_OF_A_STRANGER + 1).err(), Some(Status::TOO_MUCH_FROM_STRANGERS));
        late.vouch();
        assert_eq!(late.announce(MAX_BYTES_PER_CONNECTION).err(), None);
        assert_eq!(late.announce(MAX_BYTES_PER_CONNECTION + 1).err(), Some(Status::TOO_MUCH));
        drop(held);
        assert_eq!(all.load(Relaxed), 0);
    }
}
