use maud::{Markup, Render, html};
use rollcall_access::{ADMIN_ROLE, UserInfo};

use super::access_page;
use crate::reply::{Done, Outcome};
use crate::ui::{self, Dialog, Field};
use crate::visit::Visit;

pub(super) async fn page(visit: &Visit) -> Outcome {
    let users = visit.operations().accounts().users(&visit.caller)?;
    let (shown, total) = visit.page().of(users.iter().filter(|user| visit.search.finds(&user.name)));
    let rows = html! { @for user in shown { (row(user)) } };
    let fields = html! {
        (Field::new("user", t!("User name", "用户名")).required())
        (Field::new_password(t!("Password", "密码")))
    };
    let table = ui::table(&t!("User|Roles|", "用户|角色|"), rows, &t!("No users found.", "未找到用户。"));
    let create = Dialog::create(t!("New user", "新建用户"), "users/create", fields);
    access_page(visit, table, total).actions(create.render()).reply()
}

fn row(UserInfo { name, roles }: &UserInfo) -> Markup {
    let action = |path| ui::url(path, &[("user", name)]);
    let hint = t!(
        "A new name makes a new role. {ADMIN_ROLE} may do anything.",
        "输入新名称即创建新角色。{ADMIN_ROLE} 拥有全部权限。"
    );
    let role = Field::new("role", t!("Role", "角色")).required().hint(hint).render();
    let give = Dialog::new(
        t!("Add role", "添加角色"),
        t!("Give {name} a role", "为 {name} 添加角色"),
        action("roles/give"),
        role,
    );
    let held = ui::choice("role", &t!("Role", "角色"), ui::options(roles.iter().map(|role| (role, role)), ""));
    let title = t!("Take a role from {name}", "移除 {name} 的角色");
    let take = Dialog::new(t!("Remove role", "移除角色"), title, action("roles/take"), held);
    let password = Field::new_password(t!("New password", "新密码"))
        .hint(t!("The user's logins end.", "该用户现有的登录将失效。"));
    let title = t!("Set the password of {name}", "重置 {name} 的密码");
    let password = Dialog::new(t!("Set password", "重置密码"), title, action("users/password"), password.render());
    let delete = Dialog::confirm(
        t!("Delete", "删除"),
        t!("Delete the user {name}?", "删除用户 {name}？"),
        action("users/delete"),
        t!(
            "Applications that log in as this user lose their access at once.",
            "使用该用户登录的应用会立即失去访问权限。"
        ),
    );
    html! {
        tr id=(ui::row_id(name)) {
            td { strong { (name) } }
            td { (ui::chips(roles)) }
            td { div.row { (give) @if !roles.is_empty() { (take) } (password) (delete) } }
        }
    }
}

pub(super) async fn create(visit: &Visit) -> Outcome {
    visit.operations().accounts().create_user(&visit.caller, visit.word("user"), visit.get("password")).await?;
    Done::created(visit.word("user")).reply()
}

pub(super) async fn set_password(visit: &Visit) -> Outcome {
    visit.operations().accounts().set_password(&visit.caller, visit.get("user"), visit.get("password")).await?;
    Done::saved().reply()
}

pub(super) async fn delete(visit: &Visit) -> Outcome {
    visit.operations().accounts().delete_user(&visit.caller, visit.get("user")).await?;
    Done::deleted(visit.get("user")).reply()
}
