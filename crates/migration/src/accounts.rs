use rollcall_access::PortableUser;
use rollcall_operations::Failure;

use crate::item::{Item, Permission, User};
use crate::{Destination, Done, Durable};

pub(crate) fn lacks_password(item: &Item, here: &Destination<'_>) -> Result<bool, Failure> {
    let Item::User(user) = item else { return Ok(false) };
    Ok(here
        .operations
        .accounts()
        .portable_user(here.caller, &user.name)?
        .is_some_and(|user| user.password_hash.is_none()))
}

impl Durable for User {
    fn is_at(&self, here: &Destination<'_>) -> Result<Option<bool>, Failure> {
        Ok(here.operations.accounts().portable_user(here.caller, &self.name)?.map(|user| {
            user.roles == self.roles && (self.password_hash.is_none() || self.password_hash == user.password_hash)
        }))
    }

    fn write<'a>(&'a self, here: &'a Destination<'_>) -> Done<'a> {
        let user = PortableUser { password_hash: self.password_hash.clone(), roles: self.roles.clone() };
        Box::pin(async move { Ok(here.operations.accounts().import_user(here.caller, &self.name, user).await?) })
    }

    fn remove<'a>(&'a self, here: &'a Destination<'_>) -> Option<Done<'a>> {
        Some(Box::pin(async move { Ok(here.operations.accounts().delete_user(here.caller, &self.name).await?) }))
    }
}

impl Permission {
    fn parsed(&self) -> Result<rollcall_access::Permission, Failure> {
        Ok(rollcall_access::Permission { resource: self.resource.trim().into(), privilege: self.action.parse()? })
    }
}

impl Durable for Permission {
    fn is_at(&self, here: &Destination<'_>) -> Result<Option<bool>, Failure> {
        let permission = self.parsed()?;
        permission.check()?;
        Ok(here.operations.accounts().is_granted(here.caller, &self.role, &permission)?.then_some(true))
    }

    fn write<'a>(&'a self, here: &'a Destination<'_>) -> Done<'a> {
        Box::pin(
            async move { Ok(here.operations.accounts().import_grant(here.caller, &self.role, self.parsed()?).await?) },
        )
    }

    fn remove<'a>(&'a self, here: &'a Destination<'_>) -> Option<Done<'a>> {
        Some(Box::pin(async move {
            Ok(here.operations.accounts().withdraw(here.caller, &self.role, &self.parsed()?).await?)
        }))
    }
}
