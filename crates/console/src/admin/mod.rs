//! The pages for administrators.

mod audit;
mod cluster;
mod namespaces;
mod roles;
mod tokens;
mod users;

use maud::{Markup, html};

use crate::routes::Route;
use crate::ui::{self, Page, Tone};
use crate::visit::Visit;

pub(crate) const ROUTES: &[Route] = &[
    Route::page("/namespaces", |visit| Box::pin(namespaces::page(visit))),
    Route::action("/namespaces/create", |visit| Box::pin(namespaces::create(visit))),
    Route::action("/namespaces/update", |visit| Box::pin(namespaces::update(visit))),
    Route::action("/namespaces/delete", |visit| Box::pin(namespaces::delete(visit))),
    Route::page("/audit", |visit| Box::pin(audit::page(visit))),
    Route::page("/cluster", |visit| Box::pin(cluster::page(visit))),
    Route::page("/users", |visit| Box::pin(users::page(visit))),
    Route::action("/users/create", |visit| Box::pin(users::create(visit))),
    Route::action("/users/password", |visit| Box::pin(users::set_password(visit))),
    Route::action("/users/delete", |visit| Box::pin(users::delete(visit))),
    Route::page("/roles", |visit| Box::pin(roles::page(visit))),
    Route::action("/roles/give", |visit| Box::pin(roles::give(visit))),
    Route::action("/roles/take", |visit| Box::pin(roles::take(visit))),
    Route::action("/roles/grant", |visit| Box::pin(roles::grant(visit))),
    Route::action("/roles/withdraw", |visit| Box::pin(roles::withdraw(visit))),
    Route::action("/roles/delete", |visit| Box::pin(roles::delete(visit))),
    Route::page("/tokens", |visit| Box::pin(tokens::page(visit))),
    Route::action("/tokens/create", |visit| Box::pin(tokens::create(visit))),
    Route::action("/tokens/revoke", |visit| Box::pin(tokens::revoke(visit))),
];

/// What the pages of users, roles and tokens share.
fn access_page(visit: &Visit, table: Markup, total: usize) -> Page {
    let tabs =
        [(t!("Users", "用户"), "users"), (t!("Roles", "角色"), "roles"), (t!("API tokens", "API 令牌"), "tokens")];
    let open = t!(
        "This server listens on loopback and asks for no credentials. Accounts count with --auth always or --bind.",
        "本服务器仅监听回环地址，不要求凭据。使用 --auth always 或 --bind 后，账号才会生效。"
    );
    let body = html! {
        (ui::tabs(tabs.map(|(label, path)| (label, path.into())), &visit.path))
        @if !visit.gate().asks_for_credentials() { (ui::callout(Tone::Note, open)) }
        (ui::filters(ui::search(visit, "q", &t!("Search by name", "按名称搜索"))))
        (ui::list(visit, table, total))
    };
    Page::new(t!("Access", "访问控制"), body).unhurried()
}
