use maud::{Markup, html};
use rollcall_nsq::admin::{Node, Partial, TopicStats};

use super::{actions, channel, channel_cells, channel_table, charts, depth, latency, missing, node_link, paused, url};
use crate::reply::Outcome;
use crate::ui::{self, Page};
use crate::visit::Visit;

pub(super) async fn list(visit: &Visit) -> Outcome {
    match (visit.get("topic"), visit.get("channel")) {
        ("", _) => {}
        (_, "") => return one(visit).await,
        _ => return channel::one(visit).await,
    }
    let (topics, nodes) = tokio::join!(visit.nsq().topics(&visit.caller), visit.nsq().nodes(&visit.caller));
    let (Partial { value: topics, failures }, nodes) = (topics?, nodes?.value);
    let (shown, total) = visit.page().of(topics.iter().filter(|topic| visit.search.finds(topic)));
    let has = |node: &Node, topic: &str| node.topics.binary_search_by(|entry| entry.topic.as_str().cmp(topic)).is_ok();
    let rows = html! {
        @for topic in shown {
            tr id=(ui::row_id(topic)) {
                td { a href=(url(topic, None)) { (topic) } }
                td.number { (ui::count(nodes.iter().filter(|node| has(node, topic)).count())) }
            }
        }
    };
    let none = match topics.is_empty() {
        true => t!(
            "No topics yet. Start nsqd with --lookupd-tcp-address and publish a message.",
            "还没有主题。请使用 --lookupd-tcp-address 启动 nsqd，然后发布一条消息。"
        ),
        false => t!("No topic matches.", "没有匹配的主题。"),
    };
    let body = html! {
        (ui::filters(ui::search(visit, "q", &t!("Search topics", "搜索主题"))))
        (missing(&failures))
        (ui::list(visit, ui::table(&t!("Topic|#Nodes", "主题|#节点数"), rows, &none), total))
    };
    Page::new(t!("Topics", "主题"), body).actions(actions::create(visit)).unhurried().reply()
}

pub(super) async fn one(visit: &Visit) -> Outcome {
    let name = visit.get("topic");
    let Partial { value: topic, failures } = visit.nsq().topic(&visit.caller, &name.parse()?).await?;
    let channels = html! {
        @for channel in topic.channels() {
            @let own = &channel.channel_name;
            tr id=(ui::row_id(own)) {
                td { a href=(url(name, Some(own))) { (own) } " " (paused(channel.paused)) }
                (channel_cells(channel))
            }
        }
    };
    let nodes = html! {
        @for node in &topic.nodes {
            tr id=(ui::row_id(&node.node)) {
                td { (node_link(&node.node, &node.hostname)) (paused(node.paused)) }
                (cells(node))
                td { div.row { (actions::tombstone(visit, name, &node.node)) } }
            }
        }
        @if !topic.nodes.is_empty() { tr.total { td { (t!("Total", "合计")) } (cells(&topic)) td {} } }
    };
    let none = t!(
        "No channels. Messages queue in the topic until there is one.",
        "没有通道。创建通道之前，消息会积压在主题中。"
    );
    let nodes = table(&t!("Node", "节点"), nodes, &t!("No node has this topic.", "没有节点持有该主题。"));
    let answered = Vec::from_iter(topic.nodes.iter().map(|node| &node.node));
    let body = html! {
        (missing(&failures))
        (charts(visit, answered, Some(topic.depth), topic.message_count))
        (ui::card(&t!("Channels", "通道"), "", channel_table(&t!("Channel", "通道"), channels, &none)))
        (ui::card(&t!("Nodes", "节点"), "", nodes))
    };
    let page = Page::new(name, body).under(t!("Topics", "主题"), "topics").subtitle(paused(topic.paused));
    page.actions(actions::all(visit, name, None, topic.paused)).unhurried().reply()
}

/// `first` heads the column in front of the [`cells`], and buttons come behind them.
pub(super) fn table(first: &str, rows: Markup, if_empty: &str) -> Markup {
    let columns = t!(
        "{first}|#Depth|#Memory + disk|#Messages|#Channels|#Latency|",
        "{first}|#积压|#内存 + 磁盘|#消息数|#通道数|#端到端延迟|"
    );
    ui::table(&columns, rows, if_empty)
}

pub(super) fn cells(topic: &TopicStats) -> Markup {
    html! {
        (depth(topic.depth, topic.memory_depth, topic.backend_depth))
        td.number { (ui::count(topic.message_count)) }
        td.number { (topic.channels().len()) }
        (latency(&topic.e2e_processing_latency))
    }
}
