use maud::{Markup, html};
use rollcall_nsq::admin::{ChannelStats, ClientStats, Partial};

use super::{actions, channel_cells, channel_table, charts, missing, node_link, paused, url};
use crate::reply::Outcome;
use crate::ui::{self, Page, Tone};
use crate::visit::Visit;

pub(super) async fn one(visit: &Visit) -> Outcome {
    let (topic, name) = (visit.get("topic"), visit.get("channel"));
    let Partial { value, failures } = visit.nsq().channel(&visit.caller, &topic.parse()?, name).await?;
    let channel = value.unwrap_or_default();
    let nodes = html! {
        @for node in &channel.nodes {
            tr id=(ui::row_id(&node.node)) {
                td { (node_link(&node.node, &node.hostname)) (paused(node.paused)) }
                (channel_cells(node))
            }
        }
        @if !channel.nodes.is_empty() { tr.total { td { (t!("Total", "合计")) } (channel_cells(&channel)) } }
    };
    let nodes = channel_table(&t!("Node", "节点"), nodes, &t!("No node has this channel.", "没有节点持有该通道。"));
    let answered = Vec::from_iter(channel.nodes.iter().map(|node| &node.node));
    let consumers = channel.clients().iter().map(|client| (node_link(&client.node, ""), &**client));
    let body = html! {
        (missing(&failures))
        (charts(visit, answered, Some(channel.depth), channel.message_count))
        (locality(&channel))
        (ui::card(&t!("Nodes", "节点"), "", nodes))
        (clients(visit, &t!("Node", "节点"), consumers))
    };
    let page = Page::new(name, body).under(t!("Topics", "主题"), "topics").under(topic, url(topic, None));
    let actions = actions::all(visit, topic, Some(name), channel.paused);
    page.subtitle(paused(channel.paused)).actions(actions).unhurried().reply()
}

/// Only nodes that know their topology count these.
fn locality(channel: &ChannelStats) -> Markup {
    let share = |count: i64| format!("{}%", ui::number(count as f64 * 100.0 / channel.delivery_msg_count as f64));
    html! {
        @if channel.delivery_msg_count > 0 {
            (ui::figures(&[
                (t!("Delivered in the zone", "同可用区投递"), share(channel.zone_local_msg_count), Tone::Plain),
                (t!("Delivered in the region", "同地域投递"), share(channel.region_local_msg_count), Tone::Plain),
                (t!("Delivered elsewhere", "跨地域投递"), share(channel.global_msg_count), Tone::Plain),
            ]))
        }
    }
}

/// Each client comes with what it is connected to, which goes under the head `place`.
pub(super) fn clients<'a>(visit: &Visit, place: &str, all: impl Iterator<Item = (Markup, &'a ClientStats)>) -> Markup {
    let (shown, total) = visit.page().of(all);
    let rows = html! {
        @for (place, client) in shown {
            @let ClientStats { ready_count, in_flight_count, finish_count, requeue_count, message_count, .. } = client;
            tr id=(ui::row_id((&client.node, &client.remote_address))) {
                td {
                    (client.hostname)
                    @if !client.hostname.starts_with(&*client.client_id) { " (" (client.client_id) ")" }
                    small { (client.remote_address) }
                }
                td { (client.user_agent) (attributes(client)) }
                td { (place) }
                @for count in [ready_count, in_flight_count, finish_count, requeue_count, message_count] {
                    td.number { (ui::count(count)) }
                }
                td.number { (ui::age(client.connected.max(0).unsigned_abs() / 1_000_000_000)) }
            }
        }
    };
    let columns = t!(
        "Host|User agent|{place}|#Ready|#In flight|#Finished|#Requeued|#Messages|#Connected",
        "主机|客户端标识|{place}|#就绪|#处理中|#已完成|#重新入队|#消息数|#连接时长"
    );
    let table = ui::table(&columns, rows, &t!("No client is connected.", "没有客户端连接。"));
    ui::card(&t!("Clients", "客户端"), "", html! { (table) (ui::pager(visit, total)) })
}

fn attributes(client: &ClientStats) -> Markup {
    let ClientStats { tls_version, tls_cipher_suite, auth_identity, auth_identity_url, sample_rate, .. } = client;
    let ClientStats { topology_region: region, topology_zone: zone, .. } = client;
    let attributes = [
        (client.tls, format!("TLS {tls_version} {tls_cipher_suite}")),
        (client.deflate, "Deflate".into()),
        (client.snappy, "Snappy".into()),
        (*sample_rate > 0, t!("Samples {sample_rate}%", "采样 {sample_rate}%")),
        (client.authed, t!("Authenticated {} {}", "已认证 {} {}", auth_identity, auth_identity_url)),
        (!region.is_empty() || !zone.is_empty(), format!("{region} {zone}")),
    ];
    ui::chips(attributes.into_iter().filter(|(has, _)| *has).map(|(_, words)| words))
}
