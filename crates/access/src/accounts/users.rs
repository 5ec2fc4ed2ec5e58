use rollcall_store::{Key, Record, Transaction};

use super::{ADMIN_ROLE, AccountError, Accounts, MAX_USERS, check_count, check_name};
use crate::logouts::Logouts;
use crate::roster::{Records, TOKEN_PREFIX};
use crate::tables::{Roles, StoredPassword, User};
use crate::{Action, Caller, Denied, Resource};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UserInfo {
    pub name: String,
    pub roles: Vec<String>,
}

impl Records {
    pub(super) fn user(&self, name: &str) -> Result<User, AccountError> {
        self.users.get(name).map(|(user, _)| user.clone()).ok_or_else(|| AccountError::Missing("the user", name.into()))
    }
}

pub(super) fn check_user_name(name: &str) -> Result<(), AccountError> {
    if name.starts_with(TOKEN_PREFIX) { Err(AccountError::ReservedName) } else { check_name("a user", name) }
}

impl Accounts {
    /// In the order of their names.
    pub fn users(&self, caller: &Caller) -> Result<Vec<UserInfo>, Denied> {
        let info =
            |name: &String, user: &User| UserInfo { name: name.clone(), roles: Vec::from_iter(user.roles.clone()) };
        Ok(self.read(caller)?.users.iter().map(|(name, (user, _))| info(name, user)).collect())
    }

    pub async fn create_user(&self, caller: &Caller, name: &str, password: &str) -> Result<(), AccountError> {
        caller.require(Action::Write, Resource::Server)?;
        check_user_name(name)?;
        let user = User { password: StoredPassword::of(password).await?, roles: Roles::new() };
        self.change(caller, name, "created the user".into(), |records| {
            if records.users.contains_key(name) {
                return Err(AccountError::Exists("the user", name.into()));
            }
            check_count(records.users.len() + 1, MAX_USERS, "users")?;
            Ok(Some(Transaction::new().save(&Key::of([name]), &user)))
        })
        .await
    }

    /// Ends the user's logins and subscriptions. Setting the password that the user has already ends nothing, so a
    /// provisioning script can be run twice.
    pub async fn set_password(&self, caller: &Caller, name: &str, password: &str) -> Result<(), AccountError> {
        let allowed = || if caller.is(name) { Ok(()) } else { caller.require(Action::Write, Resource::Server) };
        allowed()?;
        let password = match self.roster.account(name) {
            Some(account) if account.password.is(password).await => account.password.clone(),
            _ => StoredPassword::of(password).await?,
        };
        self.commit(Some(caller), name, "set the password".into(), |records| {
            allowed()?;
            let user = User { password: password.clone(), ..records.user(name)? };
            Ok(Some(Transaction::new().save(&Key::of([name]), &user)))
        })
        .await
    }

    pub async fn delete_user(&self, caller: &Caller, name: &str) -> Result<(), AccountError> {
        self.change(caller, name, "deleted the user".into(), |records| match records.users.get(name) {
            Some((user, _)) if user.roles.contains(ADMIN_ROLE) => Err(AccountError::IsAdmin(name.into())),
            Some(_) => Ok(Some(
                Transaction::new().delete(User::TABLE, Key::of([name])).delete(Logouts::TABLE, Key::of([name])),
            )),
            None => Ok(None),
        })
        .await
    }
}
