use maud::{Markup, html};
use rollcall_node::cluster::{MemberStatus, Role};

use crate::reply::Outcome;
use crate::ui::{self, Page, Tone};
use crate::visit::Visit;

/// `newest` is the last log entry that any member has applied.
fn row(MemberStatus { member, role, report, load }: &MemberStatus, newest: u64) -> Markup {
    let role = match role {
        Role::Leader => ui::badge(Tone::Note, t!("Leader", "领导者")),
        Role::Follower => ui::badge(Tone::Plain, t!("Follower", "跟随者")),
        Role::Learner => ui::badge(Tone::Warn, t!("Catching up", "同步中")),
        Role::Waiting => ui::badge(Tone::Warn, t!("Not admitted", "等待加入")),
    };
    let state = match report.as_ref().map(|report| &report.fault) {
        None => ui::badge(Tone::Bad, t!("Unreachable", "无法连接")),
        Some(Some(fault)) => html! { (ui::badge(Tone::Bad, t!("Faulty", "故障"))) small { (fault) } },
        Some(None) => ui::badge(Tone::Good, t!("Up", "正常")),
    };
    let counts = [
        report.as_ref().map(|report| ui::count(newest - report.progress.applied)),
        load.as_ref().map(|load| ui::count(load.connections)),
    ];
    html! {
        tr id=(ui::row_id((member.id, &member.address))) {
            td {
                strong { @if member.address.is_empty() { (t!("This server", "本服务器")) } @else { (member.address) } }
                small { (format!("{:016x}", member.id)) }
            }
            td { (role) }
            td { (state) }
            td { (report.as_ref().map_or("–", |report| &report.version)) }
            @for count in counts { td.number { (count.as_deref().unwrap_or("–")) } }
        }
    }
}

pub(super) async fn page(visit: &Visit) -> Outcome {
    let status = visit.site.node().cluster().status(&visit.caller).await?;
    let newest = status.members.iter().flat_map(|member| &member.report).map(|report| report.progress.applied).max();
    let rows = html! { @for member in &status.members { (row(member, newest.unwrap_or(0))) } };
    let columns =
        t!("Member|Role|State|Version|#Lag in log entries|#Connections", "成员|角色|状态|版本|#落后的日志条数|#连接数");
    let no_quorum = t!(
        "No majority is in contact, so durable writes wait. Registration, discovery and config reads go on.",
        "无法联系到多数成员，持久化写入暂停。注册、发现和配置读取不受影响。"
    );
    let body = html! {
        @if !status.writable { (ui::callout(Tone::Bad, no_quorum)) }
        div #list .card { (ui::table(&columns, rows, "")) }
    };
    let about = match visit.site.node().store().is_clustered() {
        true => t!(
            "Members are added and removed with the command rollcall cluster.",
            "使用 rollcall cluster 命令添加和移除成员。"
        ),
        false => t!(
            "This server is standalone. Start it with --peers to form a cluster.",
            "本服务器为单机模式。使用 --peers 启动即可组成集群。"
        ),
    };
    Page::new(t!("Cluster", "集群"), body).subtitle(about).unhurried().reply()
}
