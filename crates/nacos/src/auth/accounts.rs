//! Users, roles and permissions. v1 wraps what a write answers, and gives a list bare.

use rollcall_access::{AccountError, Accounts, Permission, UserInfo};
use rollcall_config::fits;
use serde_json::{Value, json};

use crate::http::{Api, Call, Outcome, page_of, rest_result, result};
use crate::refusal::Refusal;

impl Call<'_> {
    pub(super) fn accounts(&self) -> &Accounts {
        self.nacos.gate.accounts()
    }

    /// Whether `name` passes the filter in the parameter, which is exact unless `search=blur`.
    fn selects(&self, param: &str, name: &str) -> bool {
        let is_blurred = self.get("search").is_some_and(|search| search.eq_ignore_ascii_case("blur"));
        self.get(param).is_none_or(|wanted| if is_blurred { fits(wanted, name) } else { wanted == name })
    }

    pub(super) fn paged(&self, items: impl IntoIterator<Item = Value>) -> Outcome {
        let page = self.page(None)?;
        self.data(&page_of(page, page.of(items)))
    }

    fn done(&self, words: &str) -> Outcome {
        if self.api == Api::V1 { rest_result(&words) } else { result(words) }
    }

    fn names_containing(&self, param: &str, names: impl IntoIterator<Item = String>) -> Outcome {
        let part = self.get(param).unwrap_or_default();
        self.data(&Vec::from_iter(names.into_iter().filter(|name| name.contains(part))))
    }

    fn permission(&self) -> Result<Permission, Refusal> {
        let privilege = self.required("action")?.parse().map_err(AccountError::from)?;
        Ok(Permission { resource: self.required("resource")?.trim().into(), privilege })
    }
}

pub(super) async fn list_users(call: &Call<'_>) -> Outcome {
    let users = call.accounts().users(&call.caller)?.into_iter().filter(|user| call.selects("username", &user.name));
    call.paged(users.map(|user| json!({"username": user.name})))
}

pub(super) async fn search_users(call: &Call<'_>) -> Outcome {
    call.names_containing("username", call.accounts().users(&call.caller)?.into_iter().map(|user| user.name))
}

pub(super) async fn create_user(call: &Call<'_>) -> Outcome {
    call.accounts().create_user(&call.caller, call.required("username")?, call.required("password")?).await?;
    call.done("create user ok!")
}

pub(super) async fn set_password(call: &Call<'_>) -> Outcome {
    call.accounts().set_password(&call.caller, call.required("username")?, call.required("newPassword")?).await?;
    call.done("update user ok!")
}

pub(super) async fn delete_user(call: &Call<'_>) -> Outcome {
    call.accounts().delete_user(&call.caller, call.required("username")?).await?;
    call.done("delete user ok!")
}

/// One entry for each role of each user.
pub(super) async fn list_roles(call: &Call<'_>) -> Outcome {
    let users = call.accounts().users(&call.caller)?;
    let bindings = users.iter().flat_map(|UserInfo { name, roles }| roles.iter().map(move |role| (role, name)));
    let wanted = bindings.filter(|(role, user)| call.selects("role", role) && call.selects("username", user));
    call.paged(wanted.map(|(role, user)| json!({"role": role, "username": user})))
}

pub(super) async fn search_roles(call: &Call<'_>) -> Outcome {
    call.names_containing("role", call.accounts().roles(&call.caller)?)
}

pub(super) async fn bind_role(call: &Call<'_>) -> Outcome {
    call.accounts().bind_role(&call.caller, call.required("role")?, call.required("username")?).await?;
    call.done("add role ok!")
}

/// With a user, the role is taken from that one alone.
pub(super) async fn delete_role(call: &Call<'_>) -> Outcome {
    let role = call.required("role")?;
    match call.get("username") {
        Some(user) => call.accounts().unbind_role(&call.caller, role, user).await?,
        None => call.accounts().delete_role(&call.caller, role).await?,
    }
    call.done("delete role ok!")
}

pub(super) async fn list_permissions(call: &Call<'_>) -> Outcome {
    let wanted = call.accounts().permissions(&call.caller)?.into_iter().filter(|(role, _)| call.selects("role", role));
    call.paged(wanted.map(|(role, Permission { resource, privilege })| {
        json!({"role": role, "resource": resource, "action": privilege.to_string()})
    }))
}

pub(super) async fn grant(call: &Call<'_>) -> Outcome {
    call.accounts().grant(&call.caller, call.required("role")?, call.permission()?).await?;
    call.done("add permission ok!")
}

pub(super) async fn withdraw(call: &Call<'_>) -> Outcome {
    call.accounts().withdraw(&call.caller, call.required("role")?, &call.permission()?).await?;
    call.done("delete permission ok!")
}
