//! Accounts that come from another server, with the hashes of their passwords.

use std::collections::BTreeSet;

use rollcall_store::{Key, Transaction};

use super::users::check_user_name;
use super::{ADMIN_ROLE, AccountError, Accounts, MAX_ROLES_PER_HOLDER, MAX_USERS, check_count, check_name};
use crate::password::is_usable_bcrypt;
use crate::tables::{StoredPassword, User};
use crate::{Caller, Denied, Permission};

/// No password has this hash.
const NO_PASSWORD: &str = "";

#[derive(Clone, PartialEq, Eq)]
pub struct PortableUser {
    /// `None` for a user who cannot log in until given a password.
    pub password_hash: Option<String>,
    pub roles: BTreeSet<String>,
}

impl Accounts {
    pub fn portable_user(&self, caller: &Caller, name: &str) -> Result<Option<PortableUser>, Denied> {
        let portable = |User { password, roles }| PortableUser {
            password_hash: Some(password.hash).filter(|hash| hash != NO_PASSWORD),
            roles,
        };
        Ok(self.read(caller)?.user(name).ok().map(portable))
    }

    /// Makes or replaces the user. The hash must be bcrypt; without one, a user keeps the password that it has.
    pub async fn import_user(&self, caller: &Caller, name: &str, user: PortableUser) -> Result<(), AccountError> {
        check_user_name(name)?;
        check_count(user.roles.len(), MAX_ROLES_PER_HOLDER, "roles for one user")?;
        user.roles.iter().try_for_each(|role| check_name("a role", role))?;
        if !user.password_hash.as_deref().is_none_or(is_usable_bcrypt) {
            return Err(AccountError::ImportedHash);
        }
        let given = StoredPassword::from_hash(user.password_hash.unwrap_or_else(|| NO_PASSWORD.into()))?;
        self.change(caller, name, "copied the user from another server".into(), |records| {
            let before = records.user(name).ok();
            check_count(records.users.len() + usize::from(before.is_none()), MAX_USERS, "users")?;
            let is_other_admin =
                |(other, (user, _)): (&String, &(User, _))| other != name && user.roles.contains(ADMIN_ROLE);
            let was_admin = before.as_ref().is_some_and(|before| before.roles.contains(ADMIN_ROLE));
            if was_admin && !user.roles.contains(ADMIN_ROLE) && !records.users.iter().any(is_other_admin) {
                return Err(AccountError::LastAdmin);
            }
            let kept = before.map(|it| it.password).filter(|it| given.hash == NO_PASSWORD || given.hash == it.hash);
            let user = User { password: kept.unwrap_or_else(|| given.clone()), roles: user.roles.clone() };
            Ok(Some(Transaction::new().save(&Key::of([name]), &user)))
        })
        .await
    }

    pub fn is_granted(&self, caller: &Caller, role: &str, permission: &Permission) -> Result<bool, Denied> {
        Ok(self.read(caller)?.rules.get(role).is_some_and(|rules| rules.iter().any(|it| it.permission == *permission)))
    }

    /// As [`Accounts::grant`], also for a role that nobody has.
    pub async fn import_grant(&self, caller: &Caller, role: &str, permission: Permission) -> Result<(), AccountError> {
        check_name("a role", role)?;
        self.grant_if(caller, role, permission, |_| true).await
    }
}
