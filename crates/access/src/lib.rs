//! Who may do what, and which addresses the server may call.

mod caller;
mod gate;
mod outbound;
mod resource;

pub use caller::{Caller, Denied};
pub use gate::{Credentials, Entry, Gate};
pub use outbound::{OutboundError, OutboundPolicy};
pub use resource::{Action, Resource};
