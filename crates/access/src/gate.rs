use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use rollcall_net::Network;
use rollcall_store::{Key, StoreError};
use tokio::time::{Instant, sleep_until};

use crate::caller::Standing;
use crate::login_token::Claims;
use crate::logouts::{Logouts, new_serial};
use crate::password::{Account, Attempt, Passwords};
use crate::principal::{Pass, Principal};
use crate::roster::Roster;
use crate::tables::digest_of;
use crate::{
    AccessSettings, AccountError, Accounts, Action, AuthMode, Caller, Credentials, Denied, Host, Resource, Secret,
};

const MAX_TOKEN_BYTES: usize = 2048;
/// Past this many the cache starts afresh, which costs each token one more check of its signature.
const TOKENS_REMEMBERED: usize = 100_000;
/// Longer than Argon2 takes, so the time of a refusal does not tell whether the user exists.
const REFUSAL_TIME: Duration = Duration::from_millis(100);
/// What Nacos gives out when it checks nothing.
const OPEN_SERVER_TOKEN: &str = "AUTH_DISABLED";

/// What a route or message type asks of a caller before its handler runs. Every one declares this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// Anyone. Credentials are not looked at.
    Public,
    /// A caller who is trusted or has proved who they are. The operation still checks what it touches.
    Guarded,
}

#[derive(Debug)]
pub struct Login {
    pub token: Secret,
    pub lifetime: Duration,
    pub is_admin: bool,
}

/// Turns an address and credentials into a [`Caller`], for every front.
pub struct Gate {
    asks_for_credentials: bool,
    trusted: Vec<Network>,
    trusted_standing: Standing,
    token_lifetime: Duration,
    host: Arc<dyn Host>,
    roster: Arc<Roster>,
    passwords: Passwords,
    known_tokens: papaya::HashMap<Box<str>, Pass, foldhash::fast::RandomState>,
    accounts: Accounts,
}

impl Gate {
    /// `exposed` says whether anything beyond loopback can reach the server.
    pub fn new(settings: &AccessSettings, exposed: bool, host: Arc<dyn Host>) -> Result<Self, AccountError> {
        let roster = Roster::following(host.store())?;
        Ok(Self {
            asks_for_credentials: exposed || settings.auth == AuthMode::Always,
            trusted: settings.trust.clone(),
            trusted_standing: Standing::trusted(&settings.trust_also),
            token_lifetime: settings.token_lifetime,
            accounts: Accounts::new(Arc::clone(&host), Arc::clone(&roster)),
            passwords: Passwords::new()?,
            known_tokens: papaya::HashMap::default(),
            host,
            roster,
        })
    }

    pub fn asks_for_credentials(&self) -> bool {
        self.asks_for_credentials
    }

    pub fn needs_credentials_from(&self, address: IpAddr) -> bool {
        self.standing_of(address) == Standing::Stranger
    }

    pub fn accounts(&self) -> &Accounts {
        &self.accounts
    }

    /// `credentials` is called only if the answer depends on them.
    ///
    /// A trusted network keeps its rights whatever it sends: go-nsq passes on nsqd's secret, and applications often
    /// carry passwords that the server before this one never checked.
    pub async fn admit<'a>(
        &self,
        entry: Entry,
        peer: SocketAddr,
        credentials: impl FnOnce() -> Credentials<'a>,
    ) -> Result<Caller, Denied> {
        let standing = self.standing_of(peer.ip());
        if standing == Standing::Local || entry == Entry::Public {
            return Ok(Caller::new(peer, standing, None));
        }

        let proved = match credentials() {
            Credentials::None => Err(Denied::NoCredentials(peer.ip())),
            Credentials::Token(token) => self.check_token(token),
            with_password => {
                let (user, password) = with_password.user_and_password().unwrap_or_default();
                // Boxed, so that the future of every other request stays small.
                let account = Box::pin(self.check_password(peer, &user, &password, standing)).await;
                account.map(|account| Arc::clone(&account.principal))
            }
        };
        match proved {
            Err(denied) if standing == Standing::Stranger => Err(denied),
            proved => Ok(Caller::new(peer, standing, proved.ok())),
        }
    }

    /// Needs no write, so it works without a quorum. On a server that asks for no credentials it always succeeds.
    pub async fn log_in(&self, peer: SocketAddr, user: &str, password: &str) -> Result<Login, Denied> {
        let lifetime = self.token_lifetime;
        if self.standing_of(peer.ip()) == Standing::Local {
            return Ok(Login { token: OPEN_SERVER_TOKEN.into(), lifetime, is_admin: true });
        }
        let signer = self.roster.signer().ok_or(Denied::NoAccountsYet)?;
        let account = self.check_password(peer, user, password, Standing::Stranger).await?;
        let now = self.host.epoch_ms();
        let (exp, serial) = (now.div_ceil(1000) + lifetime.as_secs(), new_serial(now));
        let token = signer.sign(&Claims { sub: user.into(), exp, stamp: account.password.stamp, serial });
        let is_admin = account.principal.may(Action::Write, Resource::Server);
        Ok(Login { token: token.ok_or(Denied::NoAccountsYet)?.into(), lifetime, is_admin })
    }

    /// Ends one login on every node, which takes a write. Anything but a login's token is passed over.
    pub async fn log_out(&self, token: &str) -> Result<(), StoreError> {
        let Some(Pass { principal, expires_epoch_ms, serial: Some(serial) }) = self.verify(token) else {
            return Ok(());
        };
        let end = |before: Option<Logouts>| {
            Ok(Some(before.unwrap_or_default().with(serial, expires_epoch_ms, self.host.epoch_ms())))
        };
        self.host.store().update(&Key::of([&principal.name]), end).await.map(drop)
    }

    fn standing_of(&self, address: IpAddr) -> Standing {
        if !self.asks_for_credentials && address.is_loopback() {
            Standing::Local
        } else if self.trusted.iter().any(|network| network.contains(address)) {
            self.trusted_standing
        } else {
            Standing::Stranger
        }
    }

    fn check_token(&self, token: &str) -> Result<Arc<Principal>, Denied> {
        let known = self.known_tokens.pin();
        let pass = match known.get(token).filter(|pass| !pass.principal.is_revoked()) {
            Some(pass) => pass,
            None => {
                let pass = self.verify(token).ok_or(Denied::InvalidToken)?;
                if known.len() >= TOKENS_REMEMBERED {
                    known.clear();
                }
                known.update_or_insert(token.into(), |_| pass.clone(), pass.clone())
            }
        };
        if self.host.epoch_ms() >= pass.expires_epoch_ms {
            Err(Denied::ExpiredToken)
        } else if pass.serial.is_some_and(|serial| self.roster.has_logged_out(&pass.principal.name, serial)) {
            Err(Denied::InvalidToken)
        } else {
            Ok(Arc::clone(&pass.principal))
        }
    }

    fn verify(&self, token: &str) -> Option<Pass> {
        if token.len() > MAX_TOKEN_BYTES {
            return None;
        }
        self.roster.api_token(&digest_of(token)).or_else(|| {
            let Claims { sub, exp, stamp, serial } = self.roster.signer()?.verify(token)?;
            let account = self.roster.account(&sub).filter(|account| account.password.stamp == stamp)?;
            Some(Pass {
                principal: Arc::clone(&account.principal),
                expires_epoch_ms: exp.saturating_mul(1000),
                serial: Some(serial),
            })
        })
    }

    /// Only a stranger is refused for a wrong password, so only a stranger's is journalled and slowed down.
    async fn check_password(
        &self,
        peer: SocketAddr,
        user: &str,
        password: &str,
        standing: Standing,
    ) -> Result<Arc<Account>, Denied> {
        let decisive = standing == Standing::Stranger;
        let (account, began) = (self.roster.account(user), Instant::now());
        if account.is_none() && !decisive {
            return Err(Denied::WrongPassword);
        }
        let attempt =
            Attempt { from: peer.ip(), user, password, account: account.as_ref(), epoch_ms: self.host.epoch_ms() };
        let (denied, user, why) = match (self.passwords.check(attempt).await, account) {
            (Ok(()), Some(account)) if !account.principal.is_revoked() => return Ok(account),
            // A name that no user has may well be a password in the wrong field, so it is not written down.
            (outcome, None) => (outcome.err(), "(unknown)", "there is no such user"),
            (Err(Denied::Throttled), _) => {
                (Some(Denied::Throttled), user, "too many wrong passwords from that address")
            }
            _ => (None, user, "the password is wrong"),
        };
        if decisive {
            self.host.note_refused_login(peer, user, why);
            sleep_until(began + REFUSAL_TIME).await;
        }
        Err(denied.unwrap_or(Denied::WrongPassword))
    }
}
