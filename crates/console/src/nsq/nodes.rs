use maud::{Markup, html};
use rollcall_nsq::admin::{ChannelStats, Node, Partial};

use super::{actions, channel, channel_cells, channel_table, charts, missing, node_link, paused, topics, url};
use crate::reply::Outcome;
use crate::ui::{self, Page, Tone};
use crate::visit::Visit;

/// The node's own page lists them all.
const TOPICS_IN_A_ROW: usize = 12;

pub(super) async fn list(visit: &Visit) -> Outcome {
    let Partial { value: nodes, failures } = visit.nsq().nodes(&visit.caller).await?;
    let wanted = |node: &&Node| visit.search.finds(&node.identity.hostname) || visit.search.finds(node.name().as_str());
    let (shown, total) = visit.page().of(nodes.iter().filter(wanted));
    let servers = visit.nsq().lookup_servers().len();
    let rows = html! {
        @for node in shown {
            @let (identity, links) = (&node.identity, node.remote_addresses.len());
            tr id=(ui::row_id(node.name())) {
                td {
                    (node_link(node.name().as_str(), &identity.hostname))
                    small { (identity.topology_region) " " (identity.topology_zone) }
                }
                td.number { (identity.tcp_port) }
                td {
                    (identity.version) " "
                    @if node.out_of_date { (ui::badge(Tone::Warn, t!("Out of date", "版本较旧"))) }
                }
                td {
                    (ui::badge(if links == servers { Tone::Good } else { Tone::Warn }, format!("{links} / {servers}")))
                    @for address in &node.remote_addresses { small { (address) } }
                }
                td { (topics_of(node)) }
            }
        }
    };
    let columns = t!("Node|#TCP port|Version|Lookup connections|Topics", "节点|#TCP 端口|版本|查找服务连接|主题");
    let body = html! {
        (ui::filters(ui::search(visit, "q", &t!("Search nodes", "搜索节点"))))
        (missing(&failures))
        (ui::list(visit, ui::table(&columns, rows, &t!("No nsqd found.", "未找到 nsqd。")), total))
    };
    Page::new(t!("Nodes", "节点"), body).unhurried().reply()
}

fn topics_of(node: &Node) -> Markup {
    let mut topics: Vec<_> = node.topics.iter().collect();
    topics.sort_by_key(|entry| !entry.tombstoned);
    html! {
        div.chips {
            @for entry in topics.iter().take(TOPICS_IN_A_ROW) {
                a.chip.warn[entry.tombstoned] href=(url(&entry.topic, None)) {
                    (entry.topic) @if entry.tombstoned { " · " (t!("tombstoned", "已设墓碑")) }
                }
            }
            @if topics.len() > TOPICS_IN_A_ROW { small { "+" (ui::count(topics.len() - TOPICS_IN_A_ROW)) } }
        }
    }
}

fn channel_link(ChannelStats { topic_name, channel_name, .. }: &ChannelStats) -> Markup {
    html! { a href=(url(topic_name, Some(channel_name))) { (topic_name) " / " (channel_name) } " " }
}

pub(super) async fn one(visit: &Visit) -> Outcome {
    let name = visit.get("node");
    let Partial { value: node, failures } = visit.nsq().node(&visit.caller, name).await?;
    let found = || node.topics.iter().filter(|topic| visit.search.finds(&topic.topic_name));
    let (shown, total) = visit.page().of(found());
    let topics = html! {
        @for topic in &shown {
            tr id=(ui::row_id(&topic.topic_name)) {
                td { a href=(url(&topic.topic_name, None)) { (topic.topic_name) } " " (paused(topic.paused)) }
                (topics::cells(topic))
                td { div.row { (actions::tombstone(visit, &topic.topic_name, name)) } }
            }
        }
    };
    let topics = topics::table(&t!("Topic", "主题"), topics, &t!("No topics.", "没有主题。"));
    let channels = html! {
        @for channel in shown.iter().flat_map(|topic| topic.channels()) {
            tr id=(ui::row_id((&channel.topic_name, &channel.channel_name))) {
                td { (channel_link(channel)) (paused(channel.paused)) }
                (channel_cells(channel))
            }
        }
    };
    let channels = channel_table(&t!("Channel", "通道"), channels, &t!("No channels.", "没有通道。"));
    let consumers = found()
        .flat_map(|topic| topic.channels())
        .flat_map(|channel| channel.clients().iter().map(|client| (channel_link(channel), &**client)));
    let depth = node.topics.iter().map(|topic| topic.depth).fold(0, i64::saturating_add);
    let body = html! {
        (missing(&failures))
        (ui::figures(&[
            (t!("Topics", "主题"), ui::count(node.topics.len()), Tone::Plain),
            (t!("Messages", "消息数"), ui::count(node.total_messages), Tone::Plain),
            (t!("Clients", "客户端"), ui::count(node.total_clients), Tone::Plain),
        ]))
        (charts(visit, (), Some(depth), node.total_messages))
        (ui::filters(ui::search(visit, "q", &t!("Search topics", "搜索主题"))))
        (ui::card(&t!("Topics", "主题"), "", html! { (topics) (ui::pager(visit, total)) }))
        (ui::card(&t!("Channels", "通道"), "", channels))
        (channel::clients(visit, &t!("Channel", "通道"), consumers))
    };
    Page::new(name, body).under(t!("Nodes", "节点"), "nodes").unhurried().reply()
}
