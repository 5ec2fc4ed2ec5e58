use std::collections::{BTreeMap, BTreeSet};

use rollcall_migration::item::{Item, Permission, User};

use super::{NacosError, PAGE_SIZE, Reading, Source, text};

impl Source {
    pub(in super::super) async fn read_accounts(&self, reading: &mut Reading) -> Result<(), NacosError> {
        let list = async |v1, v3| self.list(self.either(v1, v3), &[("search", "accurate")], PAGE_SIZE).await;
        let mut roles = BTreeMap::<_, BTreeSet<_>>::new();
        for binding in list("/v1/auth/roles", "/v3/auth/role/list").await? {
            roles.entry(text(&binding["username"])).or_default().insert(text(&binding["role"]));
        }
        reading.add(list("/v1/auth/users", "/v3/auth/user/list").await?.iter().map(|user| {
            let (name, password_hash) = (text(&user["username"]), text(&user["password"]));
            let roles = roles.remove(&name).unwrap_or_default();
            Item::User(User { name, password_hash: password_hash.starts_with("$2").then_some(password_hash), roles })
        }));
        reading.add(list("/v1/auth/permissions", "/v3/auth/permission/list").await?.iter().map(|permission| {
            let [role, resource, action] = ["role", "resource", "action"].map(|member| text(&permission[member]));
            Item::Permission(Permission { role, resource, action })
        }));
        Ok(())
    }
}
