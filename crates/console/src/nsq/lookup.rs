//! The pages about the NSQ cluster as a whole.

use std::collections::{BTreeSet, HashSet};

use maud::html;
use rollcall_nsq::admin::{Partial, TopicStats};

use super::{actions, charts, missing, url};
use crate::reply::Outcome;
use crate::ui::{self, Page, Tone};
use crate::visit::Visit;

pub(super) async fn counter(visit: &Visit) -> Outcome {
    let Partial { value: topics, failures } = visit.nsq().statistics(&visit.caller).await?;
    let counts = || topics.iter().flat_map(TopicStats::channels);
    let total = counts().map(|count| count.message_count).fold(0, i64::saturating_add);
    let nodes: BTreeSet<_> =
        topics.iter().filter(|topic| !topic.channels().is_empty()).map(|topic| &topic.node).collect();
    let channels: HashSet<_> = counts().map(|count| (&count.topic_name, &count.channel_name)).collect();
    let body = html! {
        (missing(&failures))
        (ui::figures(&[
            (t!("Messages", "消息数"), ui::count(total), Tone::Plain),
            (t!("Channels", "通道"), ui::count(channels.len()), Tone::Plain),
            (t!("Nodes", "节点"), ui::count(nodes.len()), Tone::Plain),
        ]))
        (charts(visit, &nodes, None, total))
    };
    let about = t!(
        "The messages that all channels have received since their nodes started.",
        "各节点启动以来，所有通道收到的消息总数。"
    );
    Page::new(t!("Counter", "消息计数"), body).subtitle(about).unhurried().reply()
}

pub(super) async fn directory(visit: &Visit) -> Outcome {
    let Partial { value: inactive, failures } = visit.nsq().inactive_topics(&visit.caller).await?;
    let servers = html! { @for server in visit.nsq().lookup_servers().iter() { tr { td { code { (server) } } } } };
    let names = inactive.iter().flat_map(|(topic, channels)| {
        [None].into_iter().chain(channels.iter().map(|channel| Some(&**channel))).map(move |channel| (topic, channel))
    });
    let (shown, total) = visit.page().of(names);
    let rows = html! {
        @for (topic, channel) in shown {
            tr id=(ui::row_id((topic, channel))) {
                td { a href=(url(topic, None)) { (topic) } }
                td { (channel.unwrap_or("–")) }
                td { div.row { (actions::delete(visit, topic, channel, actions::Then::Stay)) } }
            }
        }
    };
    let fixed = t!("None: this server was given a fixed list of nsqd nodes.", "无：本服务器使用固定的 nsqd 节点列表。");
    let servers = ui::table(&t!("HTTP address", "HTTP 地址"), servers, &fixed);
    let body = html! {
        (missing(&failures))
        (ui::card(&t!("Lookup servers", "查找服务器"), "", servers))
        (ui::card(&t!("Inactive topics and channels", "不活跃的主题和通道"), "", html! {
            (ui::table(&t!("Topic|Channel|", "主题|通道|"), rows, &t!("Every topic has a node.", "每个主题都有节点。")))
            (ui::pager(visit, total))
        }))
    };
    Page::new(t!("Lookup", "查找服务"), body).actions(actions::create(visit)).unhurried().reply()
}
