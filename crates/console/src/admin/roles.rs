use maud::{Markup, html};
use rollcall_access::{ADMIN_ROLE, Permission, Privilege};

use super::access_page;
use crate::reply::{Done, Outcome, Problem};
use crate::ui::{self, Dialog, Field, Tone};
use crate::visit::Visit;

fn named(privilege: Privilege) -> String {
    match privilege {
        Privilege::Read => t!("Read", "只读"),
        Privilege::Write => t!("Write", "只写"),
        Privilege::ReadWrite => t!("Read and write", "读写"),
    }
}

pub(super) async fn page(visit: &Visit) -> Outcome {
    let (accounts, caller) = (visit.operations().accounts(), &visit.caller);
    let (roles, permissions, users) = (accounts.roles(caller)?, accounts.permissions(caller)?, accounts.users(caller)?);
    let (shown, total) = visit.page().of(roles.iter().filter(|role| visit.search.finds(role)));
    let rows = html! {
        @for role in shown {
            tr id=(ui::row_id(role)) {
                td { strong { (role) } }
                td { (ui::chips(users.iter().filter(|user| user.roles.contains(role)).map(|user| &user.name))) }
                td {
                    @if role == ADMIN_ROLE { (ui::badge(Tone::Note, t!("Everything", "全部权限"))) }
                    @for (_, one) in permissions.iter().filter(|(owner, _)| owner == role) { (granted(role, one)) }
                }
                td { div.row { @if role != ADMIN_ROLE { (buttons(role)) } } }
            }
        }
    };
    let none =
        t!("No roles found. Giving a user or a token a role makes it.", "未找到角色。为用户或令牌添加角色即可创建。");
    access_page(visit, ui::table(&t!("Role|Users|Permissions|", "角色|用户|权限|"), rows, &none), total).reply()
}

fn granted(role: &str, Permission { resource, privilege }: &Permission) -> Markup {
    let withdraw = Dialog::confirm(
        t!("Withdraw", "撤销"),
        t!("Withdraw {resource} from {role}?", "撤销 {role} 对 {resource} 的权限？"),
        ui::url("roles/withdraw", &[("role", role), ("resource", resource), ("privilege", &privilege.to_string())]),
        t!("Whoever has the role loses this at once.", "拥有该角色的账号会立即失去此权限。"),
    );
    html! { div.row.granted { code { (resource) } (ui::badge(Tone::Plain, named(*privilege))) (withdraw) } }
}

fn buttons(role: &str) -> Markup {
    let action = |path| ui::url(path, &[("role", role)]);
    let privileges = [Privilege::Read, Privilege::ReadWrite, Privilege::Write].map(|one| (one.to_string(), named(one)));
    let examples = "public:*:*, dev:DEFAULT_GROUP:naming/order-*, dev:*:config/*, nsq:*:topic/clicks";
    let fields = html! {
        (Field::new("resource", t!("Resource", "资源")).required().hint(t!("For example {examples}", "例如 {examples}")))
        (ui::choice("privilege", &t!("Permission", "权限"), ui::options(privileges, "r")))
    };
    let title = t!("Grant {role} a permission", "为 {role} 授权");
    let delete = Dialog::confirm(
        t!("Delete", "删除"),
        t!("Delete the role {role}?", "删除角色 {role}？"),
        action("roles/delete"),
        t!(
            "Every user and token loses it, and its permissions are deleted.",
            "所有用户和令牌都将失去该角色，其权限也会被删除。"
        ),
    );
    html! { (Dialog::new(t!("Grant", "授权"), title, action("roles/grant"), fields)) (delete) }
}

fn permission(visit: &Visit, resource: &str) -> Result<Permission, Problem> {
    Ok(Permission { resource: resource.into(), privilege: visit.get("privilege").parse()? })
}

pub(super) async fn give(visit: &Visit) -> Outcome {
    visit.operations().accounts().bind_role(&visit.caller, visit.word("role"), visit.get("user")).await?;
    Done::saved().reply()
}

pub(super) async fn take(visit: &Visit) -> Outcome {
    visit.operations().accounts().unbind_role(&visit.caller, visit.get("role"), visit.get("user")).await?;
    Done::saved().reply()
}

pub(super) async fn grant(visit: &Visit) -> Outcome {
    let permission = permission(visit, visit.word("resource"))?;
    visit.operations().accounts().grant(&visit.caller, visit.get("role"), permission).await?;
    Done::saved().reply()
}

pub(super) async fn withdraw(visit: &Visit) -> Outcome {
    let permission = permission(visit, visit.get("resource"))?;
    visit.operations().accounts().withdraw(&visit.caller, visit.get("role"), &permission).await?;
    Done::saved().reply()
}

pub(super) async fn delete(visit: &Visit) -> Outcome {
    visit.operations().accounts().delete_role(&visit.caller, visit.get("role")).await?;
    Done::deleted(visit.get("role")).reply()
}
