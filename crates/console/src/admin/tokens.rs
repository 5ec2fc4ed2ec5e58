use std::time::Duration;

use maud::{Markup, Render, html};
use rollcall_access::{ApiTokenInfo, NewApiToken};

use super::access_page;
use crate::reply::{Done, Outcome};
use crate::ui::{self, Dialog, Field, Tone};
use crate::visit::Visit;

fn row(visit: &Visit, token: &ApiTokenInfo) -> Markup {
    let name = &token.name;
    let expires = match token.expires_epoch_ms {
        Some(end) if end <= visit.epoch_ms() => ui::badge(Tone::Bad, t!("Expired", "已过期")),
        Some(end) => ui::time(end),
        None => t!("Never", "永不过期").render(),
    };
    let revoke = Dialog::confirm(
        t!("Revoke", "吊销"),
        t!("Revoke the token {name}?", "吊销令牌 {name}？"),
        ui::url("tokens/revoke", &[("name", name)]),
        t!("Whatever uses it loses its access at once.", "使用该令牌的程序会立即失去访问权限。"),
    );
    html! {
        tr id=(ui::row_id(name)) {
            td { strong { (name) } }
            td { (ui::chips(&token.roles)) }
            td { (ui::time(token.created_epoch_ms)) }
            td { (expires) }
            td { div.row { (revoke) } }
        }
    }
}

pub(super) async fn page(visit: &Visit) -> Outcome {
    let tokens = visit.operations().accounts().api_tokens(&visit.caller)?;
    let (shown, total) = visit.page().of(tokens.iter().filter(|token| visit.search.finds(&token.name)));
    let rows = html! { @for token in shown { (row(visit, token)) } };
    let lifetimes = [30, 90, 365].map(|days| (days.to_string(), t!("After {days} days", "{days} 天后")));
    let lifetimes = lifetimes.into_iter().chain([(String::new(), t!("Never", "永不过期"))]);
    let fields = html! {
        (Field::new("name", t!("Name", "名称")).required())
        (Field::new("roles", t!("Roles", "角色")).required().hint(t!("Separated by commas.", "多个角色用英文逗号分隔。")))
        (ui::choice("days", &t!("Expires", "过期时间"), ui::options(lifetimes, "90")))
    };
    let columns = t!("Token|Roles|Created|Expires|", "令牌|角色|创建时间|过期时间|");
    let table = ui::table(&columns, rows, &t!("No tokens found.", "未找到令牌。"));
    let create = Dialog::create(t!("New token", "新建令牌"), "tokens/create", fields);
    access_page(visit, table, total).actions(create.render()).reply()
}

pub(super) async fn create(visit: &Visit) -> Outcome {
    let days = (!visit.get("days").is_empty()).then(|| visit.number::<u32>("days")).transpose()?;
    let new = NewApiToken {
        name: visit.word("name").into(),
        roles: rollcall_config::items(visit.get("roles")).map(str::to_owned).collect(),
        lifetime: days.map(|days| Duration::from_secs(86_400) * days),
        secret: None,
    };
    let secret = visit.operations().accounts().create_api_token(&visit.caller, new).await?;
    let body = html! {
        (ui::callout(Tone::Warn, t!("Copy it now. It cannot be shown again.", "请立即复制，之后将无法再次查看。")))
        pre.snippet { (secret.expose()) }
    };
    Done::showing(ui::report(&t!("The token {}", "令牌 {}", visit.word("name")), body)).reply()
}

pub(super) async fn revoke(visit: &Visit) -> Outcome {
    visit.operations().accounts().revoke_api_token(&visit.caller, visit.get("name")).await?;
    Done::saying(t!("Revoked {}.", "已吊销 {}。", visit.get("name"))).reply()
}
