use std::net::SocketAddr;

use rollcall_store::Store;

use crate::Caller;

/// What access control needs of the server around it.
pub trait Host: Send + Sync + 'static {
    fn store(&self) -> &Store;

    /// The time of day, which never falls.
    fn epoch_ms(&self) -> u64;

    /// Journals a change to the user, role or API token named `subject`. Without a caller the server made it.
    fn note_change(&self, by: Option<&Caller>, subject: &str, what: String);

    /// Anyone can cause these, so they must not push changes out of the journal.
    fn note_refused_login(&self, from: SocketAddr, user: &str, why: &'static str);
}
