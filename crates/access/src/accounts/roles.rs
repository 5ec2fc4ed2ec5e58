//! A role exists while a user or an API token has it, or it has a permission.

use std::collections::BTreeSet;

use rollcall_store::{Key, Record, Transaction};

use super::{
    ADMIN_ROLE, AccountError, Accounts, MAX_PERMISSIONS_PER_ROLE, MAX_ROLES_PER_HOLDER, MAX_ROLES_WITH_PERMISSIONS,
    check_count, check_name,
};
use crate::permission::Rule;
use crate::roster::Records;
use crate::tables::Role;
use crate::{Action, Caller, Denied, Permission, Resource};

impl Records {
    fn has_role(&self, role: &str) -> bool {
        self.rules.contains_key(role) || self.holders().any(|(roles, _)| roles.contains(role))
    }

    fn permissions(&self, role: &str) -> BTreeSet<Permission> {
        self.rules.get(role).iter().flat_map(|rules| rules.iter()).map(|rule| rule.permission.clone()).collect()
    }
}

fn storing(role: &str, permissions: BTreeSet<Permission>) -> Transaction {
    match permissions.is_empty() {
        true => Transaction::new().delete(Role::TABLE, Key::of([role])),
        false => Transaction::new().save(&Key::of([role]), &Role { permissions }),
    }
}

impl Accounts {
    pub fn roles(&self, caller: &Caller) -> Result<BTreeSet<String>, Denied> {
        let records = self.read(caller)?;
        Ok(records.holders().flat_map(|(roles, _)| roles).chain(records.rules.keys()).cloned().collect())
    }

    /// Each with its role, in the order of the roles.
    pub fn permissions(&self, caller: &Caller) -> Result<Vec<(String, Permission)>, Denied> {
        let records = self.read(caller)?;
        let rules = records.rules.iter().flat_map(|(role, rules)| rules.iter().map(move |rule| (role, rule)));
        Ok(rules.map(|(role, rule)| (role.clone(), rule.permission.clone())).collect())
    }

    pub async fn bind_role(&self, caller: &Caller, role: &str, name: &str) -> Result<(), AccountError> {
        self.change(caller, name, format!("gave the user the role {role}"), |records| {
            check_name("a role", role)?;
            let mut user = records.user(name)?;
            let is_new = user.roles.insert(role.into());
            check_count(user.roles.len(), MAX_ROLES_PER_HOLDER, "roles for one user")?;
            Ok(is_new.then(|| Transaction::new().save(&Key::of([name]), &user)))
        })
        .await
    }

    pub async fn unbind_role(&self, caller: &Caller, role: &str, name: &str) -> Result<(), AccountError> {
        self.change(caller, name, format!("took the role {role} from the user"), |records| {
            let Ok(mut user) = records.user(name) else { return Ok(None) };
            let had_it = user.roles.remove(role);
            let holders = records.users.values().filter(|(user, _)| user.roles.contains(role));
            if had_it && role == ADMIN_ROLE && holders.count() == 1 {
                return Err(AccountError::LastAdmin);
            }
            Ok(had_it.then(|| Transaction::new().save(&Key::of([name]), &user)))
        })
        .await
    }

    /// Takes it from every user and API token. Its permissions go too, so a later role of that name starts with none.
    pub async fn delete_role(&self, caller: &Caller, role: &str) -> Result<(), AccountError> {
        self.change(caller, role, "deleted the role".into(), |records| {
            if role == ADMIN_ROLE {
                return Err(AccountError::LastAdmin);
            }
            let mut writes = storing(role, BTreeSet::new());
            for (name, (user, _)) in records.users.iter().filter(|(_, (user, _))| user.roles.contains(role)) {
                let mut user = user.clone();
                user.roles.remove(role);
                writes = writes.save(&Key::of([name]), &user);
            }
            for (name, (token, _)) in records.api_tokens.iter().filter(|(_, (token, _))| token.roles.contains(role)) {
                let mut token = token.clone();
                token.roles.remove(role);
                writes = writes.save(&Key::of([name]), &token);
            }
            Ok(records.has_role(role).then_some(writes))
        })
        .await
    }

    pub async fn grant(&self, caller: &Caller, role: &str, permission: Permission) -> Result<(), AccountError> {
        self.grant_if(caller, role, permission, |records| records.has_role(role)).await
    }

    pub(super) async fn grant_if(
        &self,
        caller: &Caller,
        role: &str,
        permission: Permission,
        is_known: impl Fn(&Records) -> bool,
    ) -> Result<(), AccountError> {
        caller.require(Action::Write, Resource::Server)?;
        let permission = Rule::new(permission)?.permission;
        let what = format!("granted the role {} on {}", permission.privilege, permission.resource);
        self.change(caller, role, what, |records| {
            if role == ADMIN_ROLE {
                return Err(AccountError::AdminRole);
            } else if !is_known(records) {
                return Err(AccountError::Missing("the role", role.into()));
            }
            let mut permissions = records.permissions(role);
            let roles = records.rules.len() + usize::from(permissions.is_empty());
            let is_new = permissions.insert(permission.clone());
            check_count(roles, MAX_ROLES_WITH_PERMISSIONS, "roles with permissions")?;
            check_count(permissions.len(), MAX_PERMISSIONS_PER_ROLE, "permissions for one role")?;
            Ok(is_new.then(|| storing(role, permissions)))
        })
        .await
    }

    pub async fn withdraw(&self, caller: &Caller, role: &str, permission: &Permission) -> Result<(), AccountError> {
        let what = format!("withdrew {} on {} from the role", permission.privilege, permission.resource);
        self.change(caller, role, what, |records| {
            let mut permissions = records.permissions(role);
            Ok(permissions.remove(permission).then(|| storing(role, permissions)))
        })
        .await
    }
}
