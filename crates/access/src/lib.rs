//! Who may do what, and which addresses the server may call. `docs/security.md` states the model.
//!
//! Accounts are rows of the store, followed into memory, so a check or a login needs neither a quorum nor a write.

mod accounts;
mod admin_password;
mod caller;
mod credentials;
mod gate;
mod host;
mod login_token;
mod logouts;
mod outbound;
mod password;
mod permission;
mod principal;
mod resource;
mod roster;
mod secret;
mod settings;
mod tables;
#[cfg(test)]
mod tests;

pub use accounts::{ADMIN_ROLE, AccountError, Accounts, ApiTokenInfo, NewApiToken, PortableUser, UserInfo};
pub use admin_password::{AdminPasswordError, PasswordFile};
pub use caller::{Caller, Denied};
pub use credentials::Credentials;
pub use gate::{Entry, Gate, Login};
pub use host::Host;
pub use logouts::holds_logouts;
pub use outbound::{OutboundError, OutboundPolicy};
pub use permission::{Permission, PermissionError, Privilege};
pub use resource::{Action, Resource};
pub use secret::Secret;
pub use settings::{AccessSettings, AuthMode, Grant};
pub use tables::{has_first_admin, is_made_at_first_start};
