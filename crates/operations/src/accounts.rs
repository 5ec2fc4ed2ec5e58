//! Accounts as values that can be sent. Changes that take only names are made on [`rollcall_access::Accounts`].

use std::time::Duration;

use rollcall_access::{Caller, NewApiToken, Permission};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Failure, Operations, Page, Paging};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct User {
    pub name: String,
    pub roles: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewUser {
    pub name: String,
    pub password: String,
}

/// A permission of a role.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Grant {
    pub role: String,
    /// `NAMESPACE:GROUP:` and then `*`, `naming/NAME` or `config/NAME`; or `nsq:*:topic/NAME`.
    pub resource: String,
    /// `r`, `w` or `rw`.
    pub action: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ApiToken {
    pub name: String,
    pub roles: Vec<String>,
    pub created_epoch_ms: u64,
    pub expires_epoch_ms: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    pub roles: Vec<String>,
    /// Without it, the token lasts until it is revoked.
    pub lifetime_seconds: Option<u64>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct IssuedToken {
    /// It cannot be read again.
    pub token: String,
}

impl Grant {
    pub fn permission(&self) -> Result<Permission, Failure> {
        Ok(Permission { resource: self.resource.clone(), privilege: self.action.parse()? })
    }
}

impl Operations {
    pub fn users(&self, caller: &Caller, paging: Paging) -> Result<Page<User>, Failure> {
        Ok(paging.of(self.accounts().users(caller)?).map(|user| User { name: user.name, roles: user.roles }))
    }

    pub fn grants(&self, caller: &Caller, paging: Paging) -> Result<Page<Grant>, Failure> {
        let page = paging.of(self.accounts().permissions(caller)?);
        Ok(page.map(|(role, it)| Grant { role, resource: it.resource, action: it.privilege.to_string() }))
    }

    pub fn tokens(&self, caller: &Caller, paging: Paging) -> Result<Page<ApiToken>, Failure> {
        Ok(paging.of(self.accounts().api_tokens(caller)?).map(|token| ApiToken {
            name: token.name,
            roles: token.roles,
            created_epoch_ms: token.created_epoch_ms,
            expires_epoch_ms: token.expires_epoch_ms,
        }))
    }

    pub async fn issue_token(&self, caller: &Caller, new: NewToken) -> Result<IssuedToken, Failure> {
        let lifetime = new.lifetime_seconds.map(Duration::from_secs);
        let new = NewApiToken { name: new.name, roles: new.roles, lifetime, secret: None };
        Ok(IssuedToken { token: self.accounts().create_api_token(caller, new).await?.expose().into() })
    }
}
