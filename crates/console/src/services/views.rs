//! Who follows a service, and what has happened to it. Both can be seen while the service does not exist.

use maud::html;
use rollcall_operations::Subject;

use super::{framed, key_of, url};
use crate::reply::Outcome;
use crate::timeline::{About, timeline};
use crate::visit::Visit;
use crate::{clients, ui};

pub(super) async fn subscribers(visit: &Visit) -> Outcome {
    let key = key_of(visit)?;
    let found = visit.operations().subscribers(&visit.caller, &key, &visit.search, visit.paging()).await?;
    let rows = html! {
        @for subscriber in &found.items {
            @let client = &subscriber.client;
            tr id=(ui::row_id((&client.id, &client.node))) {
                td { (clients::link(visit, &client.id, clients::name(client))) small { (client.id) } }
                td { (client.agent) small { (client.node) } }
                td { (ui::freshness(!subscriber.behind)) }
                td.number { (subscriber.holds_version) }
                td.number { (subscriber.newest_version) }
            }
        }
    };
    let columns = t!("Subscriber|SDK|State|#Holds version|#Newest version", "订阅者|SDK|状态|#持有版本|#最新版本");
    let body = html! {
        (ui::filters(html! {
            (ui::kept(visit, &["namespace", "group", "name"]))
            (ui::search(visit, "q", &t!("Address, application or SDK", "地址、应用或 SDK")))
        }))
        (ui::left_out(&found.unreachable))
        (ui::list(visit, ui::table(&columns, rows, &t!("No subscribers found.", "未找到订阅者。")), found.total))
    };
    framed(&key, "subscribers", body).reply()
}

pub(super) async fn why(visit: &Visit) -> Outcome {
    let (key, address) = (key_of(visit)?, Some(visit.word("address")).filter(|address| !address.is_empty()));
    let subject = Subject::Service((&key).into());
    let found = visit.operations().timeline(&visit.caller, &subject, address, visit.paging()).await?;
    let title = address.map_or_else(
        || t!("What happened, and why", "发生了什么，以及原因"),
        |address| t!("What happened to {address}, and why", "{address} 发生了什么，以及原因"),
    );
    let widen = html! {
        @if address.is_some() { a.button href=(url("timeline", &(&key).into())) { (t!("All instances", "全部实例")) } }
    };
    let body = html! {
        (ui::left_out(&found.unreachable))
        (ui::card(&title, widen, html! { (timeline(visit, &found.items, About::OneSubject)) (ui::pager(visit, found.total)) }))
    };
    framed(&key, "timeline", body).reply()
}
