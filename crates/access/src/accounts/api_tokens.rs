//! Tokens for automation. Each has roles of its own, and only its digest is stored.

use std::time::Duration;

use rollcall_store::{Key, Record, Transaction};

use super::{AccountError, Accounts, MAX_API_TOKENS, MAX_ROLES_PER_HOLDER, check_count, check_name};
use crate::roster::TOKEN_PREFIX;
use crate::settings::LONGEST_LIFETIME;
use crate::tables::{ApiToken, digest_of};
use crate::{Caller, Denied, Secret};

#[derive(Clone, Debug, Default)]
pub struct NewApiToken {
    pub name: String,
    pub roles: Vec<String>,
    /// `None` lasts until it is revoked.
    pub lifetime: Option<Duration>,
    /// In place of a random one, for a secret that clients have already: go-nsq sends the one that nsqd asks for.
    pub secret: Option<Secret>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiTokenInfo {
    pub name: String,
    pub roles: Vec<String>,
    pub created_epoch_ms: u64,
    pub expires_epoch_ms: Option<u64>,
}

impl NewApiToken {
    fn check(&self, secret: &str) -> Result<(), AccountError> {
        check_name("an API token", &self.name)?;
        check_count(self.roles.len(), MAX_ROLES_PER_HOLDER, "roles for one API token")?;
        self.roles.iter().try_for_each(|role| check_name("a role", role))?;
        if self.lifetime.is_some_and(|lifetime| !(Duration::from_secs(1)..=LONGEST_LIFETIME).contains(&lifetime)) {
            return Err(AccountError::TokenLifetime);
        }
        let is_usable = (16..=512).contains(&secret.len()) && secret.bytes().all(|byte| byte.is_ascii_graphic());
        if is_usable { Ok(()) } else { Err(AccountError::TokenSecret) }
    }
}

impl Accounts {
    /// In the order of their names.
    pub fn api_tokens(&self, caller: &Caller) -> Result<Vec<ApiTokenInfo>, Denied> {
        let info = |name: &String, token: &ApiToken| ApiTokenInfo {
            name: name.clone(),
            roles: Vec::from_iter(token.roles.clone()),
            created_epoch_ms: token.created_epoch_ms,
            expires_epoch_ms: token.expires_epoch_ms,
        };
        Ok(self.read(caller)?.api_tokens.iter().map(|(name, (token, _))| info(name, token)).collect())
    }

    /// Returns the secret, which cannot be read again.
    pub async fn create_api_token(&self, caller: &Caller, new: NewApiToken) -> Result<Secret, AccountError> {
        let secret = new.secret.clone().map_or_else(|| Secret::random("rollcall_"), Ok)?;
        let (digest, now) = (digest_of(secret.expose()), self.host.epoch_ms());
        let what = format!("created the API token, with the roles [{}]", new.roles.join(", "));
        self.change(caller, &format!("{TOKEN_PREFIX}{}", new.name), what, |records| {
            new.check(secret.expose())?;
            if records.api_tokens.contains_key(&new.name) {
                return Err(AccountError::Exists("the API token", new.name.clone()));
            } else if self.roster.api_token(&digest).is_some() {
                return Err(AccountError::TokenSecret);
            }
            check_count(records.api_tokens.len() + 1, MAX_API_TOKENS, "API tokens")?;
            let expires_epoch_ms = new.lifetime.map(|lifetime| now + lifetime.as_secs() * 1000);
            let token = ApiToken {
                digest,
                roles: new.roles.iter().cloned().collect(),
                created_epoch_ms: now,
                expires_epoch_ms,
            };
            Ok(Some(Transaction::new().save(&Key::of([&new.name]), &token)))
        })
        .await?;
        Ok(secret)
    }

    /// Unlike other removals this fails for an unknown name, since a slip would leave a leaked token in force.
    pub async fn revoke_api_token(&self, caller: &Caller, name: &str) -> Result<(), AccountError> {
        self.change(caller, &format!("{TOKEN_PREFIX}{name}"), "revoked the API token".into(), |records| {
            records.api_tokens.get(name).ok_or_else(|| AccountError::Missing("the API token", name.into()))?;
            Ok(Some(Transaction::new().delete(ApiToken::TABLE, Key::of([name]))))
        })
        .await
    }
}
