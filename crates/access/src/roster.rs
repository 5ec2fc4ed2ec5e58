//! The accounts in memory, kept in step with the store.

use std::collections::BTreeMap;
use std::sync::Arc;

use arc_swap::ArcSwapOption;
use parking_lot::{Mutex, MutexGuard};
use rollcall_store::{Record, Revision, Store, StoreError, Versioned};

use crate::ADMIN_ROLE;
use crate::login_token::Signer;
use crate::logouts::Logouts;
use crate::password::Account;
use crate::permission::Rule;
use crate::principal::{Pass, Principal, Rights};
use crate::tables::{ApiToken, Role, Roles, SigningKey, TokenDigest, User, Version};

/// How an API token is named as a caller. No user's name starts so.
pub(crate) const TOKEN_PREFIX: &str = "token:";

/// Requests read the lock-free parts only.
#[derive(Default)]
pub(crate) struct Roster {
    records: Mutex<Records>,
    accounts: papaya::HashMap<String, Arc<Account>>,
    api_tokens: papaya::HashMap<TokenDigest, Pass>,
    logouts: papaya::HashMap<Box<str>, Logouts, foldhash::fast::RandomState>,
    signer: ArcSwapOption<Signer>,
}

/// What listings and changes work from.
#[derive(Default)]
pub(crate) struct Records {
    pub(crate) users: BTreeMap<String, (User, Arc<Principal>)>,
    pub(crate) api_tokens: BTreeMap<String, (ApiToken, Arc<Principal>)>,
    /// In the order of their permissions.
    pub(crate) rules: BTreeMap<String, Arc<[Rule]>>,
    pub(crate) version: Option<Revision>,
}

impl Records {
    fn rights(&self, roles: &Roles) -> Rights {
        let rules_by_role = roles.iter().filter_map(|role| self.rules.get(role).cloned()).collect();
        Rights { is_admin: roles.contains(ADMIN_ROLE), rules_by_role }
    }

    /// Every user and API token, with its roles.
    pub(crate) fn holders(&self) -> impl Iterator<Item = (&Roles, &Arc<Principal>)> {
        let users = self.users.values().map(|(user, principal)| (&user.roles, principal));
        users.chain(self.api_tokens.values().map(|(token, principal)| (&token.roles, principal)))
    }
}

impl Roster {
    pub(crate) fn following(store: &Store) -> Result<Arc<Self>, StoreError> {
        let roster = Arc::new(Self::default());
        roster.follow(store, Self::set_role)?;
        roster.follow(store, Self::set_user)?;
        roster.follow(store, Self::set_api_token)?;
        roster.follow(store, |roster, user, row: Option<Versioned<Logouts>>| match row {
            Some(row) => _ = roster.logouts.pin().insert(user.into(), row.record),
            None => _ = roster.logouts.pin().remove(&*user),
        })?;
        roster.follow(store, |roster, _, row: Option<Versioned<SigningKey>>| {
            roster.signer.store(row.and_then(|row| Signer::new(&row.record.0)).map(Arc::new));
        })?;
        roster.follow(store, |roster, _, row: Option<Versioned<Version>>| {
            roster.records().version = row.map(|row| row.revision);
        })?;
        Ok(roster)
    }

    fn follow<R: Record + 'static>(
        self: &Arc<Self>,
        store: &Store,
        set: fn(&Self, String, Option<Versioned<R>>),
    ) -> Result<(), StoreError> {
        let roster = Arc::clone(self);
        store.follow(move |key, row| set(&roster, key.parts().concat(), row))
    }

    pub(crate) fn records(&self) -> MutexGuard<'_, Records> {
        self.records.lock()
    }

    pub(crate) fn account(&self, user: &str) -> Option<Arc<Account>> {
        self.accounts.pin().get(user).cloned()
    }

    pub(crate) fn api_token(&self, digest: &TokenDigest) -> Option<Pass> {
        self.api_tokens.pin().get(digest).cloned()
    }

    pub(crate) fn has_logged_out(&self, user: &str, serial: u64) -> bool {
        self.logouts.pin().get(user).is_some_and(|logouts| logouts.include(serial))
    }

    pub(crate) fn signer(&self) -> Option<Arc<Signer>> {
        self.signer.load_full()
    }

    fn set_role(&self, name: String, row: Option<Versioned<Role>>) {
        let mut records = self.records();
        let before = records.rules.remove(&name).unwrap_or_default();
        if let Some(row) = row {
            let rule = |permission| match before.binary_search_by(|rule| rule.permission.cmp(&permission)) {
                Ok(place) => Some(before[place].clone()),
                Err(_) => Rule::new(permission).ok(),
            };
            records.rules.insert(name.clone(), row.record.permissions.into_iter().filter_map(rule).collect());
        }
        for (roles, principal) in records.holders().filter(|(roles, _)| roles.contains(&name)) {
            principal.set_rights(records.rights(roles));
        }
    }

    fn set_user(&self, name: String, row: Option<Versioned<User>>) {
        let (mut records, accounts) = (self.records(), self.accounts.pin());
        let mut before = records.users.remove(&name);
        if let Some(Versioned { record: user, .. }) = row {
            let rights = records.rights(&user.roles);
            let principal = if let Some((_, same)) = before.take_if(|(before, _)| before.password == user.password) {
                same.set_rights(rights);
                same
            } else {
                let principal = Principal::new(&name, rights);
                accounts.insert(name.clone(), Arc::new(Account::new(Arc::clone(&principal), user.password.clone())));
                principal
            };
            records.users.insert(name, (user, principal));
        } else {
            accounts.remove(&name);
        }
        before.inspect(|(_, principal)| principal.revoke());
    }

    fn set_api_token(&self, name: String, row: Option<Versioned<ApiToken>>) {
        let (mut records, passes) = (self.records(), self.api_tokens.pin());
        let mut before = records.api_tokens.remove(&name);
        if let Some(Versioned { record: token, .. }) = row {
            let rights = records.rights(&token.roles);
            let principal = if let Some((_, same)) = before.take_if(|(before, _)| before.digest == token.digest) {
                same.set_rights(rights);
                same
            } else {
                Principal::new(&format!("{TOKEN_PREFIX}{name}"), rights)
            };
            let expires_epoch_ms = token.expires_epoch_ms.unwrap_or(u64::MAX);
            passes.insert(token.digest, Pass { principal: Arc::clone(&principal), expires_epoch_ms, serial: None });
            records.api_tokens.insert(name, (token, principal));
        }
        if let Some((token, principal)) = before {
            principal.revoke();
            // A snapshot may have brought the same secret under another name already.
            passes.remove_if(&token.digest, |_, pass| pass.principal.is_revoked()).ok();
        }
    }
}
