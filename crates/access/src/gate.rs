use std::net::SocketAddr;

use crate::caller::Identity;
use crate::{Caller, Denied};

/// What a route or message type asks of a caller before its handler runs. Every one declares this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// Anyone. A caller who would not be let in elsewhere comes with no rights.
    Public,
    /// A caller who is trusted or has proved who they are. The operation still checks what it touches.
    Guarded,
}

/// What a request offers as proof.
#[derive(Clone, Copy, Debug, Default)]
pub enum Credentials<'a> {
    #[default]
    None,
    Token(&'a str),
    Password {
        user: &'a str,
        password: &'a str,
    },
}

/// Turns an address and credentials into a [`Caller`], for every front.
#[derive(Debug, Default)]
pub struct Gate {}

impl Gate {
    /// `credentials` is called only if the answer depends on them.
    pub async fn admit<'a>(
        &self,
        entry: Entry,
        peer: SocketAddr,
        _credentials: impl FnOnce() -> Credentials<'a>,
    ) -> Result<Caller, Denied> {
        match (peer.ip().is_loopback(), entry) {
            (true, _) => Ok(Caller::local(peer)),
            (false, Entry::Public) => Ok(Caller::new(peer, Identity::Stranger)),
            (false, Entry::Guarded) => Err(Denied::NoCredentials),
        }
    }
}
