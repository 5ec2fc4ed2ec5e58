//! Journal entries as people read them. What operators did and what probes found is kept in words, and stays English.

use maud::{Markup, Render, html};
use rollcall_operations::{Noted, Subject};
use rollcall_registry::Ending;
use rollcall_registry::journal::{Actor, Cause, Event, RoundReport};

use crate::language::Language;
use crate::ui::{self, Tone};
use crate::visit::Visit;
use crate::{clients, configs, nsq, services};

pub(crate) fn link(subject: &Subject) -> Markup {
    let (url, name) = match subject {
        Subject::Service(name) => (Some(services::url("instances", name)), &name.service),
        Subject::Config(name) => (name.key().ok().map(|key| configs::url("history", &key)), &name.data_id),
        Subject::Topic { topic } => (Some(nsq::url(topic, None)), topic),
        Subject::Client { id: name } | Subject::Namespace { id: name } => (None, name),
        Subject::Account { name } | Subject::Server { part: name } => (None, name),
    };
    html! { @if let Some(url) = url { a href=(url) { (name) } } @else { strong { (name) } } }
}

pub(crate) fn kind(subject: &Subject) -> String {
    match subject {
        Subject::Service(_) => t!("Service", "服务"),
        Subject::Config(_) => t!("Config", "配置"),
        Subject::Topic { .. } => t!("Topic", "主题"),
        Subject::Client { .. } => t!("Client", "客户端"),
        Subject::Namespace { .. } => t!("Namespace", "命名空间"),
        Subject::Account { .. } => t!("Account", "账号"),
        Subject::Server { .. } => t!("Server", "服务器"),
    }
}

pub(crate) fn actor(visit: &Visit, by: &Actor) -> Markup {
    match by {
        Actor::Client(client) => html! { (clients::link(visit, &client.id, &client.id)) " " (client.agent) },
        Actor::Operator(operator) => {
            html! { @if let Some(user) = &operator.user { (user) " · " } (operator.address.ip()) }
        }
        Actor::Server => t!("The server", "服务器").render(),
    }
}

/// What a list of entries is about. Of one subject it says who acted, and of many which one each entry concerns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum About {
    OneSubject,
    Many,
}

pub(crate) fn timeline(visit: &Visit, entries: &[Noted], about: About) -> Markup {
    html! {
        @if entries.is_empty() { (ui::empty(t!("Nothing has happened yet.", "暂无记录。"))) } @else {
            ol.timeline {
                @for Noted { node, entry } in entries {
                    @let id = ui::row_id((entry.epoch_ms, &entry.subject, entry.by.to_string(), words(&entry.event)));
                    li.(tone(&entry.event).class()) id=(id) {
                        div {
                            @if about == About::Many { div { (link(&Subject::of(entry.kind, &entry.subject))) } }
                            (words(&entry.event))
                        }
                        (ui::time(entry.epoch_ms))
                        @if about == About::OneSubject {
                            small { (actor(visit, &entry.by)) @if !node.is_empty() { " · " (node) } }
                        }
                    }
                }
            }
        }
    }
}

fn tone(event: &Event) -> Tone {
    match event {
        Event::Registered(_) | Event::Returned(_) => Tone::Good,
        Event::Removed(_, Cause::Deregistered) => Tone::Plain,
        Event::Removed(..) | Event::PushTimedOut | Event::PushRefused => Tone::Bad,
        Event::Provisional(..) | Event::Restored(_) | Event::Remark(_) => Tone::Warn,
        Event::Action(_) => Tone::Note,
        _ => Tone::Plain,
    }
}

pub(crate) fn words(event: &Event) -> String {
    if Language::spoken() == Language::English {
        return event.to_string();
    }
    match event {
        Event::Connected => "已连接".into(),
        Event::Ended(how) => format!("已结束：{}", ending(*how)),
        Event::Registered(address) => format!("{address} 已注册"),
        Event::Updated(address) => format!("{address} 重新注册，内容有变化"),
        Event::Removed(address, why) => format!("{address} 已移除：{}", cause(*why)),
        Event::Provisional(address, how) => format!("{address} 暂时保留：{}", ending(*how)),
        Event::Restored(address) => format!("{address} 已从检查点恢复，暂时保留"),
        Event::Returned(address) => format!("{address} 已重新连接"),
        Event::ChannelRegistered(channel) => format!("注册了通道 {channel}"),
        Event::ChannelUnregistered(channel) => format!("注销了通道 {channel}"),
        Event::Subscribed => "已订阅".into(),
        Event::Unsubscribed => "已取消订阅".into(),
        Event::Pushed(RoundReport { version, acknowledged, failed, took }) => {
            format!("版本 {version} 推送用时 {took:.1?}：{acknowledged} 个已确认，{failed} 个失败")
        }
        Event::PushTimedOut => "推送未能及时确认".into(),
        Event::PushRefused => "推送被客户端拒绝".into(),
        Event::Action(words) | Event::Remark(words) => words.to_string(),
    }
}

fn cause(cause: Cause) -> &'static str {
    match cause {
        Cause::Deregistered => "主动注销",
        Cause::ClientEnded(how) => ending(how),
        Cause::HeartbeatsStopped => "心跳停止",
        Cause::NeverReturned => "客户端未能及时重连",
    }
}

fn ending(ending: Ending) -> &'static str {
    match ending {
        Ending::Closed => "连接已关闭",
        Ending::Silent => "连接没有响应",
        Ending::BrokeProtocol => "客户端违反了协议",
        Ending::ServerStopped => "服务器已停止",
        Ending::ServerStalled => "服务器停顿后连接关闭",
        Ending::Moved => "服务器要求客户端重连",
        Ending::CutOff => "所在节点与集群失联",
        Ending::Evicted => "被管理员驱逐",
    }
}
