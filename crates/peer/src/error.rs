use std::io;

use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
pub enum PeerError {
    /// Nothing was sent.
    #[error("{0}")]
    Unreachable(String),
    /// The request arrived, and nothing was done.
    #[error("it refused the call: {0}")]
    Refused(#[from] Refusal),
    #[error("it did not answer in time")]
    Silent,
    #[error("the connection broke: {0}")]
    Broken(#[from] io::Error),
    #[error("a message could not be read: {0}")]
    Garbled(#[from] postcard::Error),
}

impl PeerError {
    /// Whether the call is known to have had no effect.
    pub fn had_no_effect(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Refused(_))
    }
}

/// Part of the protocol: add variants at the end only.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    #[error("it speaks versions {oldest} to {newest} of the protocol")]
    Protocol { oldest: u8, newest: u8 },
    #[error("it does not know this request")]
    UnknownRequest,
    #[error("another node has its address now")]
    OtherNode,
    #[error("it belongs to another cluster")]
    OtherCluster,
    #[error("{0}")]
    Unable(String),
}
