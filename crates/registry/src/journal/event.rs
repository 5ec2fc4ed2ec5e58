//! Entries are saved in their JSON form, so no field or variant of one may be renamed.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Address, Ending, Name};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    Connected,
    Ended(Ending),
    Registered(Address),
    /// Registered again with other contents.
    Updated(Address),
    Removed(Address, Cause),
    Provisional(Address, Ending),
    /// Read from a checkpoint, as a provisional record.
    Restored(Address),
    /// A client took over a provisional record.
    Returned(Address),
    /// An nsqd gained a channel of the topic.
    ChannelRegistered(Name),
    ChannelUnregistered(Name),
    Subscribed,
    Unsubscribed,
    Pushed(RoundReport),
    PushTimedOut,
    PushRefused,
    /// A change of settings or of durable state, in plain words.
    Action(Box<str>),
    /// Something found or declined, such as a failed probe or a delete that cannot work, in plain words.
    Remark(Box<str>),
}

impl Event {
    /// Of the record that changed.
    pub fn address(&self) -> Option<&Address> {
        match self {
            Self::Registered(address)
            | Self::Updated(address)
            | Self::Removed(address, _)
            | Self::Provisional(address, _)
            | Self::Restored(address)
            | Self::Returned(address) => Some(address),
            _ => None,
        }
    }

    pub fn health(address: &Address, healthy: bool, reason: &str) -> Self {
        Self::Remark(format!("{address} turned {}: {reason}", if healthy { "healthy" } else { "unhealthy" }).into())
    }
}

/// Why a record went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Deregistered,
    ClientEnded(Ending),
    HeartbeatsStopped,
    /// The grace period of a provisional record ran out.
    NeverReturned,
}

/// How one change reached the subscribers. Those not counted saw no difference, left, or took a later change instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoundReport {
    pub version: u64,
    pub acknowledged: u32,
    pub failed: u32,
    /// From the change until the last acknowledgement or failure.
    pub took: Duration,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Connected => f.write_str("connected"),
            Self::Ended(ending) => write!(f, "ended: {ending}"),
            Self::Registered(address) => write!(f, "{address} registered"),
            Self::Updated(address) => write!(f, "{address} registered again, with changes"),
            Self::Removed(address, cause) => write!(f, "{address} removed: {cause}"),
            Self::Provisional(address, ending) => write!(f, "{address} kept as provisional: {ending}"),
            Self::Restored(address) => write!(f, "{address} restored from the checkpoint as provisional"),
            Self::Returned(address) => write!(f, "{address} is back, and no longer provisional"),
            Self::ChannelRegistered(channel) => write!(f, "registered channel {channel}"),
            Self::ChannelUnregistered(channel) => write!(f, "unregistered channel {channel}"),
            Self::Subscribed => f.write_str("subscribed"),
            Self::Unsubscribed => f.write_str("unsubscribed"),
            Self::Pushed(RoundReport { version, acknowledged, failed, took }) => {
                write!(f, "version {version} pushed in {took:.1?}: {acknowledged} acknowledged, {failed} failed")
            }
            Self::PushTimedOut => f.write_str("a push was not acknowledged in time"),
            Self::PushRefused => f.write_str("a push was answered with an error"),
            Self::Action(words) | Self::Remark(words) => f.write_str(words),
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deregistered => f.write_str("deregistered"),
            Self::ClientEnded(ending) => ending.fmt(f),
            Self::HeartbeatsStopped => f.write_str("its heartbeats stopped"),
            Self::NeverReturned => f.write_str("its client did not come back in time"),
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Closed => "the connection closed",
            Self::Silent => "the connection fell silent",
            Self::BrokeProtocol => "the client broke the protocol",
            Self::ServerStopped => "the server stopped",
            Self::ServerStalled => "the connection closed after the server had stalled",
            Self::Moved => "the server asked the client to reconnect",
            Self::Evicted => "an operator evicted the client",
            Self::CutOff => "its node lost contact with the cluster",
        })
    }
}
