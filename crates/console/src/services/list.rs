use maud::{Markup, html};
use rollcall_access::Resource;
use rollcall_operations::{ServiceName, ServiceQuery, Tally};
use rollcall_registry::services::ServiceKey;

use super::{settings, url};
use crate::reply::Outcome;
use crate::ui::{self, Page, Tone};
use crate::visit::Visit;

pub(crate) fn name_cell(view: &str, name: &ServiceName) -> Markup {
    html! { td { a href=(url(view, name)) { (name.service) } small { (name.namespace) " / " (name.group) } } }
}

pub(crate) fn health(tally: &Tally) -> Markup {
    let Tally { instances, serving, unhealthy, offline, drained, provisional } = *tally;
    let states = [
        (unhealthy, Tone::Bad, t!("{unhealthy} unhealthy", "{unhealthy} 个不健康")),
        (provisional, Tone::Warn, t!("{provisional} provisional", "{provisional} 个暂时保留")),
        (offline, Tone::Note, t!("{offline} offline", "{offline} 个已下线")),
        (drained, Tone::Note, t!("{drained} drained", "{drained} 个已摘流")),
    ];
    let first = match (instances, serving) {
        (0, _) => ui::badge(Tone::Plain, t!("No instances", "没有实例")),
        (_, 0) => ui::badge(Tone::Bad, t!("None serving", "无可用实例")),
        _ => ui::badge(Tone::Good, t!("{serving} serving", "{serving} 个可用")),
    };
    html! { (first) @for (count, tone, words) in states { @if count > 0 { (ui::badge(tone, words)) } } }
}

pub(super) async fn page(visit: &Visit) -> Outcome {
    let given = |name| Some(visit.word(name).to_owned()).filter(|text| !text.is_empty());
    let query =
        ServiceQuery { namespace: given("namespace"), group: given("group"), troubled: given("troubled").is_some() };
    let found = visit.operations().services(&visit.caller, &query, &visit.search, visit.paging()).await;
    let rows = html! {
        @for service in &found.items {
            @let name = &service.name;
            tr id=(ui::row_id(url("", name))) {
                td {
                    a href=(url("instances", name)) { (name.service) } " "
                    @if service.persistent { (ui::badge(Tone::Plain, t!("Persistent", "持久化"))) }
                }
                td { (health(&service.tally)) }
                td { (name.namespace) }
                td { (name.group) }
                td.number { (ui::count(service.tally.instances)) }
                td.number { (ui::count(service.subscribers)) }
            }
        }
    };
    let mut in_use = visit.operations().naming().services_of_all_namespaces(&visit.caller);
    in_use.dedup_by(|a, b| a.namespace() == b.namespace());
    let mut namespaces =
        visit.namespace_labels(in_use.iter().map(|key| key.namespace().into()).chain(query.namespace))?;
    namespaces.insert(String::new(), t!("All namespaces", "全部命名空间"));
    let columns =
        t!("Service|Health|Namespace|Group|#Instances|#Subscribers", "服务|健康状况|命名空间|分组|#实例数|#订阅者");
    let body = html! {
        (ui::filters(html! {
            (ui::search(visit, "q", &t!("Search services", "搜索服务")))
            select name="namespace" aria-label=(t!("Namespace", "命名空间")) {
                (ui::options(&namespaces, visit.word("namespace")))
            }
            (ui::search(visit, "group", &t!("Group", "分组")))
            label.row {
                input type="checkbox" name="troubled" value="1" checked[query.troubled];
                (t!("Only those in trouble", "只看异常服务"))
            }
        }))
        (ui::left_out(&found.unreachable))
        (ui::list(visit, ui::table(&columns, rows, &t!("No services found.", "未找到服务。")), found.total))
    };
    let namespace = ServiceKey::namespace_or_default(visit.word("namespace"));
    let writes_here = visit.may_write(Resource::Namespace(namespace))
        || visit.may_write(Resource::Service { namespace, group: "*", name: "*" });
    Page::new(t!("Services", "服务"), body)
        .actions(html! { @if writes_here { (settings::create_dialog(namespace)) } })
        .reply()
}
