use maud::{Markup, html};
use rollcall_access::Resource;
use rollcall_config::{ConfigKey, Search, Served};
use rollcall_registry::services::DEFAULT_NAMESPACE;

use super::{audience_badge, author, transfer, url};
use crate::reply::{Outcome, Problem};
use crate::ui::{self, Page};
use crate::visit::Visit;

/// What the filters leave.
pub(super) fn found(visit: &Visit, namespace: &str) -> Result<Vec<(ConfigKey, Served)>, Problem> {
    let text = Some(visit.word("text")).filter(|text| !text.is_empty()).map(|text| format!("*{text}*"));
    let (group, content) = (visit.word("group"), text.as_deref().unwrap_or_default());
    let search = Search { namespace, group, wildcards: true, content, ..Search::default() };
    let mut found = visit.configs().search(&visit.caller, &search)?;
    found.retain(|(key, main)| {
        let details = &main.config.details;
        visit.search.finds(key.data_id())
            || [&details.app, &details.tags].into_iter().flatten().any(|text| visit.search.finds(text))
    });
    Ok(found)
}

fn row(key: &ConfigKey, main: &Served) -> Markup {
    let (config, published) = (&main.config, &main.version().published);
    html! {
        tr id=(ui::row_id(key)) {
            td {
                a href=(url("content", key)) { (key.data_id()) } " "
                @for version in &config.versions { (audience_badge(&version.audience)) }
                small { (config.details.description.as_deref().unwrap_or_default()) }
            }
            td { (key.group()) }
            td { (config.format.name()) }
            td { (ui::chips(config.details.app.as_deref().into_iter().chain(config.details.each_tag()))) }
            td { (ui::time(published.epoch_ms)) small { (author(published)) } }
        }
    }
}

pub(super) async fn page(visit: &Visit) -> Outcome {
    let mut namespaces = visit.namespace_labels(visit.configs().counts(&visit.caller).into_keys().map(Into::into))?;
    let namespace = match visit.word("namespace") {
        "" if namespaces.contains_key(DEFAULT_NAMESPACE) => DEFAULT_NAMESPACE.to_owned(),
        "" => namespaces.keys().next().cloned().unwrap_or_else(|| DEFAULT_NAMESPACE.into()),
        given => given.into(),
    };
    namespaces.entry(namespace.clone()).or_insert_with(|| namespace.clone());
    let (shown, total) = visit.page().of(found(visit, &namespace)?);
    let rows = html! { @for (key, main) in &shown { (row(key, main)) } };
    let columns = t!("Data ID|Group|Format|Application and tags|Published", "Data ID|分组|格式|应用与标签|发布时间");
    let body = html! {
        (ui::filters(html! {
            select name="namespace" aria-label=(t!("Namespace", "命名空间")) { (ui::options(&namespaces, &namespace)) }
            (ui::search(visit, "q", &t!("Data ID, application or tag", "Data ID、应用或标签")))
            (ui::search(visit, "group", &t!("Group", "分组")))
            (ui::search(visit, "text", &t!("Text in the content", "配置内容")))
        }))
        (ui::list(visit, ui::table(&columns, rows, &t!("No configs found.", "未找到配置。")), total))
    };
    let place = [("namespace", &*namespace)];
    let export =
        ui::url(&ui::url("configs/export", &place), &["q", "group", "text"].map(|name| (name, visit.word(name))));
    let writes_here = visit.may_write(Resource::Config { namespace: &namespace, group: "*", name: "*" })
        || visit.may_write(Resource::Namespace(&namespace));
    let actions = html! {
        @if total > 0 { a.button download href=(export) { (t!("Export", "导出")) } }
        @if writes_here {
            (transfer::import_dialog(&namespace))
            a.button.primary href=(ui::url("configs/new", &place)) { (t!("New config", "新建配置")) }
        }
    };
    Page::new(t!("Configs", "配置"), body).actions(actions).unhurried().reply()
}
