//! The config centre's pages.

mod editor;
mod history;
mod list;
mod listeners;
mod publishing;
mod syntax;
mod transfer;

use maud::{Markup, html};
use rollcall_config::archive::MAX_ARCHIVE_BYTES;
use rollcall_config::{Audience, ConfigKey, MAX_CONTENT_BYTES, Served, Signature};

use crate::reply::Problem;
use crate::routes::{Route, Takes};
use crate::ui::{self, Dialog, Page, Tone};
use crate::visit::Visit;

/// Escaping can treble the content.
const WITH_CONTENT: Takes = Takes::Form(3 * MAX_CONTENT_BYTES + (256 << 10));

pub(crate) const ROUTES: &[Route] = &[
    Route::page("/configs", |visit| Box::pin(list::page(visit))),
    Route::page("/configs/new", |visit| Box::pin(editor::blank(visit))),
    Route::page("/configs/content", |visit| Box::pin(editor::page(visit))),
    Route::page("/configs/history", |visit| Box::pin(history::list(visit))),
    Route::page("/configs/change", |visit| Box::pin(history::one(visit))),
    Route::page("/configs/listeners", |visit| Box::pin(listeners::page(visit))),
    Route::page("/configs/export", |visit| Box::pin(transfer::export(visit))),
    Route::action("/configs/import", |visit| Box::pin(transfer::import(visit))).taking(Takes::File(MAX_ARCHIVE_BYTES)),
    Route::action("/configs/check", |visit| Box::pin(syntax::check(visit))).taking(WITH_CONTENT),
    Route::action("/configs/review", |visit| Box::pin(publishing::review(visit))).taking(WITH_CONTENT),
    Route::action("/configs/publish", |visit| Box::pin(publishing::publish(visit))).taking(WITH_CONTENT),
    Route::action("/configs/review-promotion", |visit| Box::pin(publishing::review_promotion(visit))),
    Route::action("/configs/promote", |visit| Box::pin(publishing::promote(visit))),
    Route::action("/configs/review-rollback", |visit| Box::pin(history::review_rollback(visit))),
    Route::action("/configs/roll-back", |visit| Box::pin(history::roll_back(visit))),
    Route::action("/configs/delete", |visit| Box::pin(publishing::delete(visit))),
];

fn key_of(visit: &Visit) -> Result<ConfigKey, Problem> {
    Ok(ConfigKey::new(visit.word("namespace"), visit.word("group"), visit.word("id"))?)
}

fn audience_of(visit: &Visit) -> Audience {
    match (visit.get("beta"), visit.get("tag")) {
        ("", "") => Audience::Main,
        ("", tag) => Audience::Tagged(tag.into()),
        _ => Audience::Beta(visit.word("addresses").into()),
    }
}

pub(crate) fn url(view: &str, key: &ConfigKey) -> String {
    ui::url(
        &format!("configs/{view}"),
        &[("namespace", key.namespace()), ("group", key.group()), ("id", key.data_id())],
    )
}

fn url_for(view: &str, key: &ConfigKey, audience: &Audience) -> String {
    match audience {
        Audience::Main => url(view, key),
        Audience::Beta(_) => ui::url(&url(view, key), &[("beta", "1")]),
        Audience::Tagged(tag) => ui::url(&url(view, key), &[("tag", tag)]),
    }
}

fn may_write(visit: &Visit, key: &ConfigKey) -> bool {
    visit.may_write(key.resource())
}

fn version(visit: &Visit, key: &ConfigKey, audience: &Audience) -> Result<Option<Served>, Problem> {
    Ok(visit.configs().version(&visit.caller, key, audience)?)
}

fn content(served: Option<&Served>) -> &str {
    served.map_or("", |served| &served.version().content)
}

fn md5(served: Option<&Served>) -> String {
    served.map(|served| served.version().md5.to_string()).unwrap_or_default()
}

fn author(signature: &Signature) -> String {
    signature.user.as_ref().map_or_else(|| signature.ip.to_string(), |user| format!("{user} ({})", signature.ip))
}

fn audience_badge(audience: &Audience) -> Markup {
    match audience {
        Audience::Main => html! {},
        Audience::Beta(_) => ui::badge(Tone::Note, t!("Beta", "灰度")),
        Audience::Tagged(tag) => ui::badge(Tone::Note, t!("Tag {tag}", "标签 {tag}")),
    }
}

/// One of a config's views, of which `shown` is the URL.
fn framed(visit: &Visit, key: &ConfigKey, shown: &str, body: Markup) -> Result<Page, Problem> {
    let audiences = visit.configs().audiences(&visit.caller, key)?;
    let mut tabs = vec![
        (t!("Content", "内容"), url("content", key)),
        (t!("Beta", "灰度发布"), url_for("content", key, &Audience::BETA)),
    ];
    tabs.extend(audiences.iter().filter_map(|audience| match audience {
        Audience::Tagged(tag) => Some((t!("Tag {tag}", "标签 {tag}"), url_for("content", key, audience))),
        _ => None,
    }));
    tabs.extend([(t!("History", "历史版本"), url("history", key)), (t!("Listeners", "监听者"), url("listeners", key))]);
    let (namespace, group, name) = (key.namespace(), key.group(), key.data_id());
    let delete = Dialog::confirm(
        t!("Delete", "删除"),
        t!("Delete {name} from {namespace} / {group}?", "删除 {namespace} / {group} 中的 {name}？"),
        url("delete", key),
        t!(
            "Its listeners are told that it is gone, with its beta and tagged variants. The history can bring it back.",
            "配置及其灰度、标签版本将被删除，监听者会收到通知。可以从历史版本中恢复。"
        ),
    );
    Ok(Page::new(name, html! { (ui::tabs(tabs, shown)) (body) })
        .under(t!("Configs", "配置"), "configs")
        .within("configs", namespace, group)
        .subtitle(html! { @for audience in &audiences { (audience_badge(audience)) } })
        .actions(html! { @if !audiences.is_empty() && may_write(visit, key) { (delete) } }))
}
