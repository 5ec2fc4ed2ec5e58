//! Managing users, roles, permissions and API tokens, whichever API asks.

mod api_tokens;
mod import;
mod roles;
mod users;

use std::sync::Arc;

pub use api_tokens::{ApiTokenInfo, NewApiToken};
pub use import::PortableUser;
use parking_lot::MutexGuard;
use rollcall_store::{Outcome, Record, StoreError, Transaction};
pub use users::UserInfo;

use crate::password::{MAX_BCRYPT_COST, MAX_PASSWORD_BYTES};
use crate::roster::{Records, Roster, TOKEN_PREFIX};
use crate::secret::NoRandomness;
use crate::tables::{Version, only_row};
use crate::{Action, Caller, Denied, Host, PermissionError, Resource};

/// Whoever has this role may do anything. It takes no permissions.
pub const ADMIN_ROLE: &str = "ROLE_ADMIN";

const MAX_NAME_CHARS: usize = 128;
const MAX_USERS: usize = 10_000;
const MAX_API_TOKENS: usize = 10_000;
const MAX_ROLES_WITH_PERMISSIONS: usize = 10_000;
const MAX_ROLES_PER_HOLDER: usize = 100;
const MAX_PERMISSIONS_PER_ROLE: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum AccountError {
    #[error(transparent)]
    Denied(#[from] Denied),
    #[error("the name of {0} has 1 to {MAX_NAME_CHARS} characters, no control characters and no spaces around it")]
    Name(&'static str),
    #[error("the name of a user cannot start with '{TOKEN_PREFIX}'")]
    ReservedName,
    #[error("a password has 1 to {MAX_PASSWORD_BYTES} bytes, and is not blank")]
    Password,
    #[error("the hash of a password must be bcrypt, of a cost up to {MAX_BCRYPT_COST}")]
    ImportedHash,
    #[error("the secret of an API token has 16 to 512 visible ASCII characters, and belongs to no other token")]
    TokenSecret,
    #[error("the lifetime of an API token is from one second to ten years")]
    TokenLifetime,
    #[error(transparent)]
    Permission(#[from] PermissionError),
    #[error("{0} '{1}' already exists")]
    Exists(&'static str, String),
    #[error("{0} '{1:.MAX_NAME_CHARS$}' does not exist")]
    Missing(&'static str, String),
    #[error("there may be at most {0} {1}")]
    TooMany(usize, &'static str),
    #[error("'{0}' is an administrator, and cannot be deleted while it has {ADMIN_ROLE}")]
    IsAdmin(String),
    #[error("at least one user must keep {ADMIN_ROLE}")]
    LastAdmin,
    #[error("{ADMIN_ROLE} allows everything, and takes no permissions")]
    AdminRole,
    #[error(transparent)]
    Random(#[from] NoRandomness),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Every operation takes an administrator, except that users may change their own password.
/// A change is on disk and in force when it returns. Removing what is not there succeeds.
pub struct Accounts {
    pub(crate) host: Arc<dyn Host>,
    pub(crate) roster: Arc<Roster>,
    /// Keeps this node's changes from conflicting with each other.
    changing: tokio::sync::Mutex<()>,
}

/// The writes of a change, or `None` if there is nothing to do.
type Planned = Result<Option<Transaction>, AccountError>;

impl Accounts {
    pub(crate) fn new(host: Arc<dyn Host>, roster: Arc<Roster>) -> Self {
        Self { host, roster, changing: tokio::sync::Mutex::default() }
    }

    fn read(&self, caller: &Caller) -> Result<MutexGuard<'_, Records>, Denied> {
        caller.require(Action::Read, Resource::Server).map(|()| self.roster.records())
    }

    async fn change(
        &self,
        caller: &Caller,
        subject: &str,
        what: String,
        plan: impl Fn(&Records) -> Planned,
    ) -> Result<(), AccountError> {
        let allowed = |records: &Records| caller.require(Action::Write, Resource::Server).map(|()| plan(records))?;
        self.commit(Some(caller), subject, what, allowed).await
    }

    /// `plan` runs again whenever another node's change got in between. This node may not have heard of that one yet,
    /// so finding that something is missing, or is done already, counts only once the store has confirmed the version.
    pub(crate) async fn commit(
        &self,
        by: Option<&Caller>,
        subject: &str,
        what: String,
        plan: impl Fn(&Records) -> Planned,
    ) -> Result<(), AccountError> {
        let _turn = self.changing.lock().await;
        loop {
            let (planned, version) = {
                let records = self.roster.records();
                (plan(&records), records.version)
            };
            let unless_stale = |writes: Transaction| writes.require(Version::TABLE, only_row(), version);
            let transaction = match planned {
                Ok(Some(writes)) => unless_stale(writes).save(&only_row(), &Version),
                Ok(None) | Err(AccountError::Missing(..) | AccountError::Exists(..))
                    if self.host.store().commit(unless_stale(Transaction::new())).await? == Outcome::Conflict =>
                {
                    continue;
                }
                settled => return settled.map(drop),
            };
            let committed = self.host.store().commit(transaction);
            let (host, by, subject, what) = (Arc::clone(&self.host), by.cloned(), subject.to_owned(), what.clone());
            // Ends with the commit, which goes ahead even if the caller hangs up, and must then be journalled too.
            let journalled = tokio::spawn(async move {
                let is_done = committed.await? != Outcome::Conflict;
                if is_done {
                    host.note_change(by.as_ref(), &subject, what);
                }
                Ok::<_, StoreError>(is_done)
            });
            if journalled.await.map_err(|_| StoreError::Closed)?? {
                return Ok(());
            }
        }
    }
}

fn check_name(of: &'static str, name: &str) -> Result<(), AccountError> {
    let fits = (1..=MAX_NAME_CHARS).contains(&name.chars().count());
    if fits && name.trim() == name && !name.contains(char::is_control) { Ok(()) } else { Err(AccountError::Name(of)) }
}

fn check_count(count: usize, limit: usize, what: &'static str) -> Result<(), AccountError> {
    if count <= limit { Ok(()) } else { Err(AccountError::TooMany(limit, what)) }
}
