//! How nodes find, trust and call each other.
//!
//! Each node greets every address that it knows of twice a second, and the two swap [`Card`]s. The [`View`] that comes
//! of it says who is where, so a call names a node and not an address. A call has a connection to itself while it
//! lasts, so a large one holds up no other. `docs/cluster.md` describes the protocol.

mod channel;
mod error;
mod greeting;
mod peers;
mod rounds;
mod secret;
mod server;
mod tls;
mod view;
mod wire;

use std::time::Duration;

pub use channel::{Channel, decode, encode};
pub use error::{PeerError, Refusal};
pub use peers::{Network, Peers, Request};
pub use rounds::Rounds;
pub use secret::Secret;
pub use server::Caller;
pub use tls::TlsWire;
pub use view::{Card, Presence, Roster, View};
pub use wire::{Handshake, Stream, Wire};

/// A node that has not answered for this long is out of contact.
pub const SILENCE: Duration = Duration::from_secs(4);
/// How often a node shows that it is there.
pub const PULSE: Duration = Duration::from_millis(500);
