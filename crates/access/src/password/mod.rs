//! Checking passwords: Argon2 once for the right one, and a bounded rate of guesses.

mod hashing;
mod throttle;

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

pub(crate) use hashing::{MAX_BCRYPT_COST, MAX_PASSWORD_BYTES, is_usable_bcrypt};
use ring::hmac;
use tokio::sync::{Mutex, watch};

use self::throttle::{Throttle, Turn};
use crate::Denied;
use crate::principal::Principal;
use crate::secret::{NoRandomness, random_bytes};
use crate::tables::StoredPassword;

const WRONG_PASSWORDS_REMEMBERED: usize = 16;

/// Stands for a password in memory. It is keyed, so the time that a comparison takes tells a guesser nothing.
type Fingerprint = u128;

/// A user under one password.
pub(crate) struct Account {
    pub(crate) principal: Arc<Principal>,
    pub(crate) password: StoredPassword,
    right: OnceLock<Fingerprint>,
    /// Locked while Argon2 runs, so that a fleet which logs in together causes one run, with a stale password too.
    wrong: Mutex<VecDeque<Fingerprint>>,
}

impl Account {
    pub(crate) fn new(principal: Arc<Principal>, password: StoredPassword) -> Self {
        Self { principal, password, right: OnceLock::new(), wrong: Mutex::default() }
    }

    async fn has_password(&self, password: &str, fingerprint: Fingerprint) -> bool {
        let mut wrong = self.wrong.lock().await;
        if self.right.get().is_none() && !wrong.contains(&fingerprint) {
            if self.password.is(password).await {
                self.right.get_or_init(|| fingerprint);
            } else {
                wrong.truncate(WRONG_PASSWORDS_REMEMBERED - 1);
                wrong.push_front(fingerprint);
            }
        }
        self.right.get() == Some(&fingerprint)
    }
}

/// A password that somebody offers. `account` is `None` if there is no such user.
#[derive(Clone, Copy)]
pub(crate) struct Attempt<'a> {
    pub(crate) from: IpAddr,
    pub(crate) user: &'a str,
    pub(crate) password: &'a str,
    pub(crate) account: Option<&'a Arc<Account>>,
    pub(crate) epoch_ms: u64,
}

pub(crate) struct Passwords {
    key: hmac::Key,
    throttle: Throttle,
}

impl Passwords {
    pub(crate) fn new() -> Result<Self, NoRandomness> {
        Ok(Self { key: hmac::Key::new(hmac::HMAC_SHA256, &random_bytes::<32>()?), throttle: Throttle::default() })
    }

    /// An address that has guessed too often waits its turn even with the right password. If it did not, the speed of
    /// the answer would tell right from wrong, and nothing would be throttled.
    pub(crate) async fn check(&self, attempt: Attempt<'_>) -> Result<(), Denied> {
        let Attempt { from, user, password, account, epoch_ms } = attempt;
        let fingerprint = self.fingerprint(account.map_or(0, |account| account.password.stamp), password);
        let is_proven = account.and_then(|account| account.right.get()) == Some(&fingerprint);
        if is_proven && self.throttle.is_calm(from, user, epoch_ms) {
            return Ok(());
        }
        let (tell, verdict) = watch::channel(false);
        let mut verdict =
            match self.throttle.turn(from, user, fingerprint, &verdict, epoch_ms).ok_or(Denied::Throttled)? {
                Turn::Shared(earlier) => earlier,
                Turn::After(wait) => {
                    let (account, password) = (account.cloned(), password.to_owned());
                    // Ends with the verdict. Others may share that, so it must come even if this caller hangs up.
                    tokio::spawn(async move {
                        tokio::time::sleep(wait).await;
                        if let Some(account) = account {
                            tell.send_replace(account.has_password(&password, fingerprint).await);
                        }
                    });
                    verdict
                }
            };
        verdict.wait_for(|&is_right| is_right).await.map(drop).map_err(|_| Denied::WrongPassword)
    }

    fn fingerprint(&self, stamp: u64, password: &str) -> Fingerprint {
        let mut context = hmac::Context::with_key(&self.key);
        context.update(&stamp.to_le_bytes());
        context.update(password.as_bytes());
        context.sign().as_ref().first_chunk().map_or(0, |bytes| Fingerprint::from_le_bytes(*bytes))
    }
}
