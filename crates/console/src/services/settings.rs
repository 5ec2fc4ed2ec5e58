//! A service's own settings and those of its clusters, and making and deleting services.

use std::collections::BTreeMap;

use maud::{Markup, Render, html};
use rollcall_operations::ServiceSettings;
use rollcall_registry::services::{ClusterSettings, DEFAULT_GROUP, Kind, NameRule, Probe, ServiceKey, Settings};

use super::{framed, given_metadata, key_of, may_write, metadata_field, url};
use crate::reply::{Done, Outcome};
use crate::ui::{self, Dialog, Field};
use crate::visit::Visit;

fn kind_name(kind: Kind) -> String {
    match kind {
        Kind::Ephemeral => t!("Ephemeral: instances last as long as their clients", "临时：实例随客户端存在"),
        Kind::Persistent => t!("Persistent: instances stay, and are probed", "持久化：实例长期保留，由探测判断健康"),
    }
}

pub(super) async fn page(visit: &Visit) -> Outcome {
    let key = key_of(visit)?;
    let ServiceSettings { protect_threshold, metadata } = visit.operations().service_settings(&visit.caller, &key)?;
    let (kind, clusters) = visit.operations().naming().inspect(&visit.caller, &key, |subject| {
        let mut names: Vec<_> = subject.records().iter().map(|record| &record.item.cluster).collect();
        names.extend(subject.state.settings().iter().flat_map(|settings| settings.clusters.keys()));
        names.dedup();
        let clusters: BTreeMap<_, _> =
            names.into_iter().map(|name| (name.clone(), subject.state.cluster(name))).collect();
        (subject.state.kind().unwrap_or(Kind::Ephemeral), clusters)
    })?;
    let (name, is_writable) = (key.name(), may_write(visit, &key));
    let hint = t!(
        "From 0 to 1. At or below this healthy share, consumers are told that every instance is healthy.",
        "取值 0 到 1。健康实例占比不高于该值时，所有实例都会作为健康实例下发。"
    );
    let threshold = Field::new("threshold", t!("Protect threshold", "保护阈值")).kind("number").required().hint(hint);
    let fields = html! { (threshold.value(protect_threshold)) (metadata_field(t!("Metadata", "元数据"), &metadata)) };
    let edit = Dialog::new(t!("Edit", "编辑"), t!("Edit {name}", "编辑 {name}"), url("update", &(&key).into()), fields);
    let pairs = metadata.iter().map(|(key, value)| format!("{key}={value}"));
    let facts = ui::facts(&[
        (t!("Kind", "类型"), kind_name(kind).render()),
        (t!("Protect threshold", "保护阈值"), protect_threshold.render()),
        (t!("Metadata", "元数据"), html! { @if !metadata.is_empty() { (ui::chips(pairs)) } }),
    ]);
    let (shown, total) = visit.page().of(&clusters);
    let rows = html! { @for (name, cluster) in shown { (cluster_row(&key, name, cluster, is_writable)) } };
    let probes =
        ui::table(&t!("Cluster|Probe|Port|", "集群|探测方式|端口|"), rows, &t!("No instances yet.", "还没有实例。"));
    let body = html! {
        (ui::card(&t!("Service", "服务"), html! { @if is_writable { (edit.saving()) } }, facts))
        @if kind == Kind::Persistent {
            (ui::card(&t!("Probes", "健康探测"), "", html! { (probes) (ui::pager(visit, total)) }))
        }
    };
    let delete = Dialog::confirm(
        t!("Delete", "删除"),
        t!("Delete the service {name} from {} / {}?", "删除 {} / {} 中的服务 {name}？", key.namespace(), key.group()),
        url("delete", &(&key).into()),
        t!(
            "Its settings go with it. A service that has instances is not deleted.",
            "其设置将一并删除。仍有实例的服务不能删除。"
        ),
    );
    framed(&key, "settings", body).actions(html! { @if is_writable { (delete) } }).reply()
}

/// Headers and passwords are never sent to the browser.
fn cluster_row(key: &ServiceKey, name: &str, cluster: &ClusterSettings, is_writable: bool) -> Markup {
    let (path, user, query) = match &cluster.probe {
        Probe::Http { path, .. } => (&**path, "", ""),
        Probe::Mysql { user, query, .. } => ("", &**user, &**query),
        Probe::None | Probe::Tcp => Default::default(),
    };
    let (kind, port) =
        (format!("{:?}", cluster.probe), (!cluster.use_instance_port).then(|| cluster.check_port.to_string()));
    let kinds = ["TCP", "HTTP", "MYSQL", "NONE"].map(|kind| (kind, kind));
    let kept = || t!("Left empty, it stays as it is.", "留空则保持不变。");
    let fields = html! {
        (ui::choice("probe", &t!("Probe", "探测方式"), ui::options(kinds, &kind)))
        (Field::new("port", t!("Port", "端口")).kind("number").value(port.as_deref().unwrap_or_default())
            .hint(t!("Left empty, it is each instance's own.", "留空则使用各实例自己的端口。")))
        div.stack data-probe="HTTP" {
            (Field::new("path", t!("Path", "路径")).value(path))
            (Field::new("headers", t!("Headers, as name:value|name:value", "请求头，格式为 name:value|name:value"))
                .hint(kept()))
        }
        div.stack data-probe="MYSQL" {
            (Field::new("user", t!("User name", "用户名")).value(user))
            (Field::new("secret", t!("Password", "密码")).kind("password").completing("new-password").hint(kept()))
            (Field::new("query", t!("Query", "查询语句")).value(query))
        }
    };
    let action = ui::url(&url("probe", &key.into()), &[("cluster", name)]);
    let edit =
        Dialog::new(t!("Edit probe", "编辑探测"), t!("The probe of {name}", "{name} 的健康探测"), action, fields);
    html! {
        tr id=(ui::row_id(name)) {
            td { (name) }
            td { (kind) " " code { (path) } }
            td { (port.unwrap_or_else(|| t!("Each instance's own", "实例端口"))) }
            td { div.row { @if is_writable { (edit.saving()) } } }
        }
    }
}

pub(super) async fn set_probe(visit: &Visit) -> Outcome {
    let (key, name, naming) = (key_of(visit)?, visit.get("cluster"), visit.operations().naming());
    NameRule::Cluster.check(name)?;
    let before = naming.inspect(&visit.caller, &key, |subject| subject.state.cluster(name))?;
    let (headers, password, expected_status) = match &before.probe {
        Probe::Http { headers, expected_status, .. } => (&**headers, "", *expected_status),
        Probe::Mysql { password, .. } => ("", &**password, 200),
        Probe::None | Probe::Tcp => ("", "", 200),
    };
    let or_kept = |field, kept| Some(visit.get(field)).filter(|given| !given.is_empty()).unwrap_or(kept).to_owned();
    let probe = match visit.get("probe") {
        "HTTP" => {
            Probe::Http { path: visit.word("path").into(), headers: or_kept("headers", headers), expected_status }
        }
        "MYSQL" => {
            let (user, query) = (visit.word("user").into(), visit.word("query").into());
            Probe::Mysql { user, password: or_kept("secret", password), query }
        }
        "NONE" => Probe::None,
        _ => Probe::Tcp,
    };
    let use_instance_port = visit.word("port").is_empty();
    let check_port = if use_instance_port { before.check_port } else { visit.number("port")? };
    naming
        .set_cluster(&visit.caller, &key, name, ClusterSettings { probe, check_port, use_instance_port, ..before })
        .await?;
    Done::saved().reply()
}

pub(super) fn create_dialog(namespace: &str) -> Dialog {
    let kinds = [Kind::Persistent, Kind::Ephemeral].map(|kind| (kind.to_string(), kind_name(kind)));
    let fields = html! {
        (Field::new("name", t!("Name", "名称")).required())
        (Field::new("namespace", t!("Namespace", "命名空间")).value(namespace).required())
        (Field::new("group", t!("Group", "分组")).value(DEFAULT_GROUP).required())
        (ui::choice("kind", &t!("Kind", "类型"), ui::options(kinds, "")))
    };
    Dialog::create(t!("New service", "新建服务"), "services/create", fields)
}

pub(super) async fn create(visit: &Visit) -> Outcome {
    let key = key_of(visit)?;
    let kind = if visit.get("kind") == Kind::Ephemeral.to_string() { Kind::Ephemeral } else { Kind::Persistent };
    visit.operations().naming().create_service(&visit.caller, &key, Settings::new(kind)).await?;
    Done::created(key.name()).going(url("instances", &(&key).into())).reply()
}

pub(super) async fn update(visit: &Visit) -> Outcome {
    let wanted = ServiceSettings { protect_threshold: visit.number("threshold")?, metadata: given_metadata(visit)? };
    visit.operations().set_service_settings(&visit.caller, &key_of(visit)?, wanted).await?;
    Done::saved().reply()
}

pub(super) async fn delete(visit: &Visit) -> Outcome {
    let key = key_of(visit)?;
    visit.operations().naming().delete_service(&visit.caller, &key).await?;
    Done::deleted(key.name()).going("services").reply()
}
