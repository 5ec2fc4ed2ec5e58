use maud::{Markup, html};
use rollcall_operations::{DrainProgress, Holdout, InstanceInfo, InstanceState, Obstacle, Patience};
use rollcall_registry::services::{Kind, ServiceKey};

use super::{framed, health, instance_actions, key_of, may_write, url};
use crate::clients;
use crate::language::Language;
use crate::reply::Outcome;
use crate::ui::{self, Tone};
use crate::visit::Visit;

/// The others are behind a disclosure.
const METADATA_SHOWN: usize = 4;
const HOLDOUTS_SHOWN: usize = 5;

pub(super) async fn page(visit: &Visit) -> Outcome {
    let (key, operations, caller) = (key_of(visit)?, visit.operations(), &visit.caller);
    let found = operations.instances(caller, &key, &visit.search, visit.paging())?;
    let drains = found.items.iter().map(|instance| drain_of(visit, &key, instance));
    let drains = futures_util::future::join_all(Vec::from_iter(drains)).await;
    let rows = html! {
        @for (instance, drain) in found.items.iter().zip(&drains) { (row(visit, &key, instance, drain.as_ref())) }
    };
    let columns = t!("Instance|State|#Weight|Metadata|Owner|", "实例|状态|#权重|元数据|所属客户端|");
    let body = html! {
        (ui::filters(html! {
            (ui::kept(visit, &["namespace", "group", "name"]))
            (ui::search(visit, "q", &t!("Address, cluster or metadata", "地址、集群或元数据")))
        }))
        (ui::list(visit, ui::table(&columns, rows, &t!("No instances found.", "未找到实例。")), found.total))
    };
    let is_persistent =
        operations.naming().inspect(caller, &key, |subject| subject.state.kind())? == Some(Kind::Persistent);
    let add = html! { @if is_persistent && may_write(visit, &key) { (instance_actions::register_dialog(&key)) } };
    framed(&key, "instances", body).subtitle(health(&operations.tally(caller, &key)?)).actions(add).reply()
}

async fn drain_of(visit: &Visit, key: &ServiceKey, instance: &InstanceInfo) -> Option<DrainProgress> {
    let address = (instance.state == InstanceState::Drained).then_some(&instance.address)?;
    visit.operations().drain_progress(&visit.caller, key, address, Patience::default()).await.ok()
}

fn row(visit: &Visit, key: &ServiceKey, instance: &InstanceInfo, drain: Option<&DrainProgress>) -> Markup {
    let InstanceInfo { address, cluster, effective, registered, overrides, owner, .. } = instance;
    let overrides = overrides.clone().unwrap_or_default();
    let (tone, state) = match instance.state {
        InstanceState::Serving => (Tone::Good, t!("Serving", "可用")),
        InstanceState::Unhealthy => (Tone::Bad, t!("Unhealthy", "不健康")),
        InstanceState::Offline => (Tone::Note, t!("Offline", "已下线")),
        InstanceState::Drained if drain.is_some_and(|drain| drain.done) => (Tone::Note, t!("Drained", "已摘流")),
        InstanceState::Drained => (Tone::Warn, t!("Draining", "摘流中")),
    };
    let why = ui::url(&url("timeline", &key.into()), &[("address", address)]);
    html! {
        tr id=(ui::row_id((address, cluster, &owner.id))) {
            td { code { (address) } small { (cluster) " · " a.within href=(why) { (t!("Why?", "变更原因")) } } }
            td {
                (ui::badge(tone, state))
                (clients::provisional(instance.provisional_until_epoch_ms.is_some()))
                @if let Some(until) = instance.provisional_until_epoch_ms {
                    small { (t!("until ", "保留至 ")) (ui::time(until)) }
                }
                @if overrides.enabled.is_some() { small { (t!("by an operator", "由运维设置")) } }
                @if let Some(drain) = drain { (progress(drain)) }
            }
            td.number {
                @if overrides.weight.is_some() {
                    (ui::badge(Tone::Note, effective.weight))
                    small { (t!("registered {}", "注册值 {}", registered.weight)) }
                } @else { (effective.weight) }
            }
            td { (metadata(instance)) }
            td {
                (clients::link(visit, &owner.id, clients::name(owner)))
                small { @if owner.agent.is_empty() { (clients::lifeline(owner.kind)) } @else { (owner.agent) } }
            }
            td { div.row { @if may_write(visit, key) { (instance_actions::buttons(key, instance)) } } }
        }
    }
}

/// Overrides come first, each with what it hides.
fn metadata(InstanceInfo { effective, registered, overrides, .. }: &InstanceInfo) -> Markup {
    let is_overridden = |key: &str| overrides.as_ref().is_some_and(|overrides| overrides.metadata.contains_key(key));
    let mut pairs: Vec<_> = effective.metadata.iter().collect();
    pairs.sort_by_key(|(key, _)| !is_overridden(key));
    let chips = |pairs: &[(&String, &String)]| {
        html! {
            div.chips {
                @for (key, value) in pairs {
                    span.chip.note[is_overridden(key)] {
                        (key) "=" (value)
                        @if is_overridden(key) {
                            " " (registered.metadata.get(*key).map_or_else(
                                || t!("(override)", "（覆盖值）"),
                                |own| t!("(registered {own})", "（注册值 {own}）"),
                            ))
                        }
                    }
                }
            }
        }
    };
    let (first, rest) = pairs.split_at(pairs.len().min(METADATA_SHOWN));
    html! {
        (chips(first)) @if !rest.is_empty() {
            details { summary { (t!("{} more", "另有 {} 项", rest.len())) } (chips(rest)) }
        }
    }
}

fn progress(DrainProgress { subscribers, acknowledged, holdouts, .. }: &DrainProgress) -> Markup {
    let words =
        t!("{acknowledged} of {subscribers} subscribers let go", "{acknowledged} / {subscribers} 个订阅者已确认");
    html! {
        @if *subscribers > 0 {
            div { progress max=(subscribers) value=(acknowledged) aria-label=(words) {} } small { (words) }
        }
        @for holdout in holdouts.iter().take(HOLDOUTS_SHOWN) { small { (obstacle(holdout)) } }
    }
}

fn obstacle(Holdout { obstacle, node, client, words }: &Holdout) -> String {
    let who = client.as_ref().map_or(node, |client| &client.address);
    match obstacle {
        _ if Language::spoken() == Language::English => words.clone(),
        Obstacle::NodeUnreachable => format!("节点 {node} 没有响应"),
        Obstacle::StillListed => format!("节点 {node} 仍在下发该实例"),
        Obstacle::NodeRestarted => format!("节点 {node} 刚刚重启，订阅者可能尚未重连"),
        Obstacle::IgnoresEmptyList => format!("{who} 的 SDK 会忽略空列表"),
        Obstacle::Unacknowledged => format!("{who} 尚未确认"),
        Obstacle::Polling => format!("轮询客户端 {who} 尚未再次查询"),
    }
}
