//! What can be done to an instance, and the buttons for it.

use maud::{Markup, html};
use rollcall_operations::{InstanceInfo, InstanceState, Lifeline, NewInstance, Overrides, Patience};
use rollcall_registry::services::{InstanceKey, Override, ServiceKey};

use super::{given_metadata, key_of, metadata_field, url};
use crate::reply::{Done, Outcome, Problem};
use crate::ui::{self, Dialog, Field};
use crate::visit::Visit;

pub(super) fn buttons(key: &ServiceKey, instance: &InstanceInfo) -> Markup {
    let InstanceInfo { address, host, port, cluster, .. } = instance;
    let port = port.to_string();
    let chosen: [(&str, &str); 4] = [("address", address), ("host", host), ("port", &port), ("cluster", cluster)];
    let action = |verb| ui::url(&url(&format!("instance/{verb}"), &key.into()), &chosen);
    let name = key.name();
    let offline = Dialog::confirm(
        t!("Take offline", "下线"),
        t!("Take {address} of {name} offline?", "将 {name} 的 {address} 下线？"),
        action("offline"),
        t!("Consumers stop calling it. It stays offline when it restarts.", "消费者将不再调用它。重启之后仍保持下线。"),
    );
    let drain = Dialog::confirm(
        t!("Drain", "摘流"),
        t!("Drain {address} of {name}?", "对 {name} 的 {address} 摘流？"),
        action("drain"),
        t!(
            "Consumers stop calling it, and you see when all have let go. The next process at this address is served.",
            "消费者将不再调用它，页面会显示确认进度。该地址上启动的新进程会正常提供服务。"
        ),
    );
    let remove = Dialog::confirm(
        t!("Remove", "移除"),
        t!("Remove {address} from {name}?", "从 {name} 中移除 {address}？"),
        action("remove"),
        t!("It is deregistered, and consumers stop calling it.", "该实例将被注销，消费者将不再调用它。"),
    );
    let clear = Dialog::confirm(
        t!("Clear overrides", "清除覆盖"),
        t!("Clear the overrides of {address}?", "清除 {address} 的覆盖值？"),
        action("clear"),
        t!(
            "Its weight, metadata and state go back to what it registered.",
            "权重、元数据和上下线状态将恢复为注册时的值。"
        ),
    );
    html! {
        @if instance.overrides.is_some() { (clear) }
        (edit_dialog(instance, action("override")))
        @match instance.state {
            InstanceState::Drained => (ui::button(&t!("Undrain", "恢复流量"), &action("undrain"))),
            InstanceState::Offline => (ui::button(&t!("Put online", "上线"), &action("online"))),
            _ => { (drain) (offline) },
        }
        @if instance.owner.kind != Lifeline::Connection { (remove) }
    }
}

fn edit_dialog(instance: &InstanceInfo, action: String) -> Dialog {
    let Overrides { weight, enabled, metadata } = instance.overrides.clone().unwrap_or_default();
    let own = instance.registered.weight;
    let weight = Field::new("weight", t!("Weight", "权重"))
        .kind("number")
        .value(weight.map(|weight| weight.to_string()).unwrap_or_default())
        .hint(t!("Left empty, it is {own}, as registered.", "留空则使用注册值 {own}。"));
    let state = enabled.map(|enabled| enabled.to_string()).unwrap_or_default();
    let states =
        [("", t!("As registered", "使用注册值")), ("true", t!("Online", "上线")), ("false", t!("Offline", "下线"))];
    let fields = html! {
        (weight)
        (ui::choice("enabled", &t!("State", "状态"), ui::options(states, &state)))
        (metadata_field(t!("Metadata to lay over its own", "覆盖的元数据"), &metadata))
    };
    Dialog::new(t!("Edit", "编辑"), t!("Overrides of {}", "{} 的覆盖值", instance.address), action, fields).saving()
}

pub(super) async fn perform(visit: &Visit) -> Outcome {
    let (key, address, operations, caller) = (key_of(visit)?, visit.get("address"), visit.operations(), &visit.caller);
    match visit.get("verb") {
        "override" => {
            let weight = (!visit.word("weight").is_empty()).then(|| visit.number("weight")).transpose()?;
            let wanted =
                Overrides { weight, enabled: visit.get("enabled").parse().ok(), metadata: given_metadata(visit)? };
            operations.set_overrides(caller, &key, address, wanted).await?;
        }
        verb @ ("offline" | "online") => {
            let instance = InstanceKey::new(visit.get("host"), visit.number("port")?, visit.get("cluster"))?;
            let registered_online = operations.naming().inspect(caller, &key, |subject| {
                subject.records_at(&instance.address).iter().all(|record| record.item.enabled)
            })?;
            // Going back to what was registered needs no override.
            let enabled = Some(verb == "online").filter(|&online| !(online && registered_online));
            operations.naming().patch_override(caller, &key, instance, |before| Override { enabled, ..before }).await?;
        }
        "clear" => operations.set_overrides(caller, &key, address, Overrides::default()).await?,
        "drain" => drop(operations.drain(caller, &key, address, Patience::default()).await?),
        "undrain" => operations.undrain(caller, &key, address).await?,
        "remove" => operations.deregister(caller, &key, address).await?,
        _ => return Err(Problem::missing(t!("There is no such action.", "没有这个操作。"))),
    }
    Done::saved().reply()
}

pub(super) fn register_dialog(key: &ServiceKey) -> Dialog {
    let fields = html! {
        (Field::new("address", t!("Address", "地址")).required().hint(t!("HOST:PORT", "主机:端口")))
        (Field::new("cluster", t!("Cluster", "集群")).value("DEFAULT"))
        (Field::new("weight", t!("Weight", "权重")).kind("number").value(1).required())
        (metadata_field(t!("Metadata", "元数据"), &Default::default()))
    };
    Dialog::create(t!("New instance", "新建实例"), &url("register", &key.into()), fields)
}

pub(super) async fn register(visit: &Visit) -> Outcome {
    let (cluster, weight, metadata) = (visit.word("cluster").into(), visit.number("weight")?, given_metadata(visit)?);
    let new = NewInstance { cluster, weight, metadata, persistent: true };
    visit.operations().register(&visit.caller, &key_of(visit)?, visit.word("address"), new).await?;
    Done::created(visit.word("address")).reply()
}
