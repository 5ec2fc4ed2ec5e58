//! Argon2id, and bcrypt for users who were copied from Nacos, kept off the async threads.

use argon2::password_hash::phc::{Output, PasswordHash, Salt};
use argon2::{Algorithm, Argon2, Block, Params, Version};
use tokio::sync::Semaphore;

use crate::AccountError;
use crate::secret::{NoRandomness, random_bytes};
use crate::tables::StoredPassword;

pub(crate) const MAX_PASSWORD_BYTES: usize = 1024;
/// Nacos uses 10, and each step doubles the time for which a login keeps a core.
pub(crate) const MAX_BCRYPT_COST: u32 = 14;

/// A hash takes 19 MiB and a core for tens of milliseconds, so a flood of logins must leave the rest to the registry.
static TURNS: Semaphore = Semaphore::const_new(2);

/// From this size on, the C library takes memory straight from the kernel and gives it straight back.
const UNPOOLED_BYTES: usize = 32 * 1024 * 1024;

/// The library's own entry points ask for less than that, which the allocator would keep for each thread
/// that has hashed: several times what an idle server needs.
fn derive(password: &str, salt: Salt, params: Params) -> Option<PasswordHash> {
    let mut memory = Vec::with_capacity(UNPOOLED_BYTES / Block::SIZE);
    memory.resize(params.block_count(), Block::default());
    let (algorithm, version, mut output) = (Algorithm::Argon2id, Version::V0x13, [0; Params::DEFAULT_OUTPUT_LEN]);
    let written = (&params).try_into().ok()?;
    let argon2 = Argon2::new(algorithm, version, params);
    argon2.hash_password_into_with_memory(password.as_bytes(), &salt, &mut output, &mut memory[..]).ok()?;
    let hash = Some(Output::new(&output).ok()?);
    Some(PasswordHash {
        algorithm: algorithm.ident(),
        version: Some(version.into()),
        params: written,
        salt: Some(salt),
        hash,
    })
}

async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let turn = TURNS.acquire().await.ok()?;
    tokio::task::spawn_blocking(move || (work(), turn).0).await.ok()
}

pub(crate) fn is_usable_bcrypt(hash: &str) -> bool {
    hash.parse::<bcrypt::HashParts>().is_ok_and(|parts| (4..=MAX_BCRYPT_COST).contains(&parts.get_cost()))
}

impl StoredPassword {
    pub(crate) fn from_hash(hash: String) -> Result<Self, NoRandomness> {
        Ok(Self { hash, stamp: u64::from_le_bytes(random_bytes()?) })
    }

    pub(crate) async fn of(password: &str) -> Result<Self, AccountError> {
        if password.trim().is_empty() || password.len() > MAX_PASSWORD_BYTES {
            return Err(AccountError::Password);
        }
        let (password, salt) = (password.to_owned(), random_bytes::<16>()?);
        let hash = in_turn(move || derive(&password, Salt::new(&salt).ok()?, Params::default())).await;
        // With the default parameters, only drawing random numbers can fail.
        Ok(Self::from_hash(hash.flatten().ok_or(NoRandomness)?.to_string())?)
    }

    pub(crate) async fn is(&self, password: &str) -> bool {
        let (hash, password) = (self.hash.clone(), password.to_owned());
        let verify = move || {
            if is_usable_bcrypt(&hash) {
                return bcrypt::verify(password, &hash).ok();
            }
            let stored = PasswordHash::new(&hash).ok()?;
            // Outputs are compared in constant time.
            Some(derive(&password, stored.salt?, (&stored).try_into().ok()?)?.hash? == stored.hash?)
        };
        in_turn(verify).await.flatten() == Some(true)
    }
}

#[cfg(test)]
mod tests {
    use argon2::password_hash::{PasswordHasher, PasswordVerifier};

    use super::*;

    #[tokio::test]
    async fn hashes_are_the_librarys_own() {
        let ours = StoredPassword::of("right").await.unwrap();
        assert!(Argon2::default().verify_password(b"right", &PasswordHash::new(&ours.hash).unwrap()).is_ok());
        let theirs = StoredPassword::from_hash(Argon2::default().hash_password(b"right").unwrap().to_string()).unwrap();
        assert!(theirs.is("right").await && !theirs.is("wrong").await);
    }
}
