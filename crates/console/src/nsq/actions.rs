//! What can be done to topics, channels and nodes, and the buttons that ask first.

use http::StatusCode;
use maud::{Markup, html};
use rollcall_access::Resource;
use rollcall_nsq::admin::{Action, Verb};

use crate::reply::{Done, Outcome, Problem};
use crate::ui::{self, Dialog, Field};
use crate::visit::Visit;

pub(super) async fn perform(visit: &Visit) -> Outcome {
    let admin = visit.nsq();
    let origin = admin.origin(&visit.request, &visit.caller).map_err(|why| Problem::new(StatusCode::FORBIDDEN, why))?;
    let (topic, channel) = (visit.word("topic"), Some(visit.word("channel")).filter(|name| !name.is_empty()));
    let name = full_name(topic, channel);
    let (verb, notice) = match visit.get("verb") {
        "create" => (Verb::Create, t!("Created {name}.", "已创建 {name}。")),
        "delete" => (Verb::Delete, t!("Deleted {name}.", "已删除 {name}。")),
        "pause" => (Verb::Pause, t!("Paused {name}.", "已暂停 {name}。")),
        "unpause" => (Verb::Unpause, t!("Unpaused {name}.", "已恢复 {name}。")),
        "empty" => (Verb::Empty, t!("Emptied {name}.", "已清空 {name}。")),
        "tombstone" => (Verb::Tombstone(visit.get("node").into()), t!("Tombstoned {name}.", "已为 {name} 设置墓碑。")),
        _ => return Err(Problem::missing(t!("There is no such action.", "没有这个操作。"))),
    };
    let action = Action { verb, topic: topic.parse()?, channel: channel.map(str::parse).transpose()? };
    let failures = admin.perform(&visit.caller, origin, action).await?.failures;
    let done = match failures.0.is_empty() {
        true => Done::saying(notice),
        false => {
            Done::saying(t!("{notice} It failed on {failures}", "{notice}但在这些服务器上失败：{failures}")).in_part()
        }
    };
    match visit.get("leave") {
        "" => done.reply(),
        _ => done.going(channel.map_or_else(|| "topics".into(), |_| super::url(topic, None))).reply(),
    }
}

fn full_name(topic: &str, channel: Option<&str>) -> String {
    channel.map_or_else(|| topic.into(), |channel| format!("{topic} / {channel}"))
}

fn target(verb: &str, topic: &str, channel: Option<&str>) -> String {
    ui::url(&format!("nsq/{verb}"), &[("topic", topic), ("channel", channel.unwrap_or_default())])
}

fn may_act(visit: &Visit, topic: &str) -> bool {
    visit.may_write(Resource::Topic(topic)) && visit.nsq().origin(&visit.request, &visit.caller).is_ok()
}

/// For the page of the topic or channel itself.
pub(super) fn all(visit: &Visit, topic: &str, channel: Option<&str>, is_paused: bool) -> Markup {
    let name = full_name(topic, channel);
    let ask = |label, question, verb, words: String| {
        Dialog::new(label, question, target(verb, topic, channel), html! { p { (words) } })
    };
    let pause = if is_paused {
        let words = t!("Delivery goes on, on every node.", "所有节点将继续投递消息。");
        ask(t!("Unpause", "恢复"), t!("Unpause {name}?", "恢复 {name}？"), "unpause", words)
    } else {
        let words = t!("Messages queue up on every node until you unpause it.", "恢复之前，消息会在各节点上积压。");
        ask(t!("Pause", "暂停"), t!("Pause {name}?", "暂停 {name}？"), "pause", words)
    };
    let words =
        t!("Its queued messages are discarded on every node, for good.", "所有节点上积压的消息都将被永久丢弃。");
    let empty = ask(t!("Empty", "清空"), t!("Empty {name}?", "清空 {name}？"), "empty", words).dangerous();
    html! { @if may_act(visit, topic) { (pause) (empty) (delete(visit, topic, channel, Then::Leave)) } }
}

/// What becomes of the page once the delete is done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Then {
    Stay,
    Leave,
}

pub(super) fn delete(visit: &Visit, topic: &str, channel: Option<&str>, then: Then) -> Markup {
    let name = full_name(topic, channel);
    let action = ui::url(&target("delete", topic, channel), &[("leave", if then == Then::Leave { "1" } else { "" })]);
    let consequence = match channel {
        Some(_) => {
            t!("The channel and its messages are deleted on every node.", "所有节点上的该通道及其消息都将被删除。")
        }
        None => t!(
            "The topic, its channels and their messages are deleted on every node.",
            "所有节点上的该主题、其通道及消息都将被删除。"
        ),
    };
    let dialog = Dialog::confirm(t!("Delete", "删除"), t!("Delete {name}?", "删除 {name}？"), action, consequence);
    html! { @if may_act(visit, topic) { (dialog) } }
}

pub(super) fn tombstone(visit: &Visit, topic: &str, node: &str) -> Markup {
    let dialog = Dialog::confirm(
        t!("Tombstone", "设置墓碑"),
        t!("Tombstone {topic} on {node}?", "在 {node} 上为 {topic} 设置墓碑？"),
        ui::url(&target("tombstone", topic, None), &[("node", node)]),
        t!(
            "Consumers stop finding this node for the topic, which is deleted there with its messages.",
            "消费者将不再通过该主题发现此节点，此节点上的该主题及其消息会被删除。"
        ),
    );
    html! { @if may_act(visit, topic) { (dialog) } }
}

pub(super) fn create(visit: &Visit) -> Markup {
    let hint = t!(
        "Optional. A channel made now misses none of the topic's messages.",
        "可选。提前创建的通道不会漏掉该主题的消息。"
    );
    let fields = html! {
        (Field::new("topic", t!("Topic", "主题")).required())
        (Field::new("channel", t!("Channel", "通道")).hint(hint))
    };
    let dialog = Dialog::create(t!("New topic or channel", "新建主题或通道"), "nsq/create", fields);
    html! { @if visit.nsq().origin(&visit.request, &visit.caller).is_ok() { (dialog) } }
}
