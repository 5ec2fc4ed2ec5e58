//! Who is connected, and what each publishes and subscribes to.

use maud::{Markup, Render, html};
use rollcall_access::{Action, Resource};
use rollcall_operations::{ClientDetail, ClientInfo, Lifeline, Subject, named_app};

use crate::reply::{Done, Outcome};
use crate::routes::Route;
use crate::timeline;
use crate::ui::{self, Dialog, Page, Tone};
use crate::visit::Visit;

pub(crate) const ROUTES: &[Route] = &[
    Route::page("/clients", |visit| Box::pin(list(visit))),
    Route::page("/clients/view", |visit| Box::pin(one(visit))),
    Route::action("/clients/evict", |visit| Box::pin(evict(visit))),
];

/// Plain text for those who may not follow it.
pub(crate) fn link(visit: &Visit, id: &str, label: &str) -> Markup {
    match visit.caller.may(Action::Read, Resource::Server) {
        true => html! { a href=(ui::url("clients/view", &[("id", id)])) { (label) } },
        false => label.render(),
    }
}

pub(crate) fn lifeline(kind: Lifeline) -> String {
    match kind {
        Lifeline::Connection => t!("Connection", "长连接"),
        Lifeline::Lease => t!("Heartbeats", "心跳"),
        Lifeline::Durable => t!("Persistent", "持久化"),
    }
}

/// Its application if it gave one, or else its address.
pub(crate) fn name(client: &ClientInfo) -> &str {
    named_app(&client.app).unwrap_or(&client.address)
}

pub(crate) fn provisional(is_provisional: bool) -> Markup {
    html! { @if is_provisional { (ui::badge(Tone::Warn, t!("Provisional", "暂时保留"))) } }
}

async fn list(visit: &Visit) -> Outcome {
    let found = visit.operations().clients(&visit.caller, &visit.search, visit.paging()).await?;
    let rows = html! {
        @for summary in &found.items {
            @let client = &summary.client;
            tr id=(ui::row_id((&client.id, summary.provisional))) {
                td {
                    (link(visit, &client.id, name(client))) " " (provisional(summary.provisional)) small { (client.id) }
                }
                td { (client.agent) }
                td { (lifeline(client.kind)) small { (client.node) } }
                td.number { (ui::count(summary.publishes)) }
                td.number { (ui::count(summary.subscribes)) }
                td { (ui::time(client.since_epoch_ms)) }
            }
        }
    };
    let columns = t!("Client|SDK|Kind|#Publishes|#Subscribes|Since", "客户端|SDK|类型|#发布数|#订阅数|连接时间");
    let body = html! {
        (ui::filters(ui::search(visit, "q", &t!("Address, application or SDK", "地址、应用或 SDK"))))
        (ui::left_out(&found.unreachable))
        (ui::list(visit, ui::table(&columns, rows, &t!("No clients found.", "未找到客户端。")), found.total))
    };
    Page::new(t!("Clients", "客户端"), body).reply()
}

fn subjects(visit: &Visit, title: &str, all: &[Subject]) -> Markup {
    let (shown, total) = visit.page().of(all);
    let rows = html! {
        @for subject in shown {
            tr id=(ui::row_id((title, subject.to_string()))) {
                td { (timeline::link(subject)) }
                td { @if let Subject::Service(name) = subject { (name.namespace) " / " (name.group) } @else { "NSQ" } }
            }
        }
    };
    let table = ui::table(&t!("Name|Where", "名称|位置"), rows, &t!("Nothing.", "无。"));
    ui::card(title, "", html! { (table) (ui::pager(visit, total)) })
}

async fn one(visit: &Visit) -> Outcome {
    let ClientDetail { client, provisional: is_provisional, publishes, subscribes } =
        visit.operations().client(&visit.caller, visit.get("id")).await?;
    let mut facts = vec![
        (t!("Address", "地址"), client.address.render()),
        ("SDK".into(), client.agent.render()),
        (t!("Kind", "类型"), lifeline(client.kind).render()),
        (t!("Since", "连接时间"), ui::time(client.since_epoch_ms)),
    ];
    facts.extend((!client.node.is_empty()).then(|| (t!("Node", "节点"), client.node.render())));
    let body = html! {
        div #facts .card { (ui::facts(&facts)) }
        div.columns {
            (subjects(visit, &t!("Publishes", "发布"), &publishes))
            (subjects(visit, &t!("Subscribes to", "订阅"), &subscribes))
        }
    };
    let evict = Dialog::confirm(
        t!("Evict", "驱逐"),
        t!("Evict the client {}?", "驱逐客户端 {}？", client.id),
        ui::url("clients/evict", &[("id", &client.id)]),
        t!(
            "Its registrations ({}) and subscriptions ({}) end. If it is still running, it will come back.",
            "它的 {} 项注册和 {} 项订阅将被移除。如果它仍在运行，会重新连接。",
            publishes.len(),
            subscribes.len()
        ),
    );
    let page = Page::new(name(&client), body).under(t!("Clients", "客户端"), "clients");
    let page = page.subtitle(html! { (client.id) " " (provisional(is_provisional)) });
    page.actions(html! { @if client.kind != Lifeline::Durable { (evict) } }).reply()
}

async fn evict(visit: &Visit) -> Outcome {
    let unreachable = visit.operations().evict(&visit.caller, visit.get("id")).await?.unreachable.join(", ");
    let done = match unreachable.is_empty() {
        true => Done::saying(t!("The client is evicted.", "已驱逐该客户端。")),
        false => Done::saying(t!("Evicted, but {unreachable} did not answer.", "已驱逐，但 {unreachable} 没有响应。"))
            .in_part(),
    };
    done.going("clients").reply()
}
