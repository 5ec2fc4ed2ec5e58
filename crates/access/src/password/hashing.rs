//! Argon2id, kept off the async threads.

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use tokio::sync::Semaphore;

use crate::AccountError;
use crate::secret::{NoRandomness, random_bytes};
use crate::tables::StoredPassword;

pub(crate) const MAX_PASSWORD_BYTES: usize = 1024;

/// A hash takes 19 MiB and a core for tens of milliseconds, so a flood of logins must leave the rest to the registry.
static TURNS: Semaphore = Semaphore::const_new(2);

async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let turn = TURNS.acquire().await.ok()?;
    tokio::task::spawn_blocking(move || (work(), turn).0).await.ok()
}

impl StoredPassword {
    pub(crate) fn from_hash(hash: String) -> Result<Self, NoRandomness> {
        Ok(Self { hash, stamp: u64::from_le_bytes(random_bytes()?) })
    }

    pub(crate) async fn of(password: &str) -> Result<Self, AccountError> {
        if password.trim().is_empty() || password.len() > MAX_PASSWORD_BYTES {
            return Err(AccountError::Password);
        }
        let password = password.to_owned();
        let hash = move || Argon2::default().hash_password(password.as_bytes()).map(|hash| hash.to_string());
        // With the default parameters, only drawing the salt can fail.
        Ok(Self::from_hash(in_turn(hash).await.and_then(Result::ok).ok_or(NoRandomness)?)?)
    }

    pub(crate) async fn is(&self, password: &str) -> bool {
        let (hash, password) = (self.hash.clone(), password.to_owned());
        let verify = move || {
            PasswordHash::new(&hash)
                .is_ok_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok())
        };
        in_turn(verify).await == Some(true)
    }
}
