//! The first page: what needs attention now, and how things have been going.

use std::sync::Arc;
use std::time::Duration;

use maud::{Markup, html};
use rollcall_access::{Action, Caller, Resource};
use rollcall_operations::{Paging, Search, ServiceQuery};
use rollcall_registry::journal::SubjectKind;

use crate::reply::Outcome;
use crate::routes::Route;
use crate::timeline::{About, timeline};
use crate::ui::{self, Page, Tone};
use crate::visit::Visit;
use crate::{Site, services};

pub(crate) const ROUTES: &[Route] = &[Route::page("/", |visit| Box::pin(page(visit)))];

const SAMPLE_EVERY: Duration = Duration::from_secs(10);
const FEW: Paging = Paging { offset: 0, limit: 8 };
const INSTANCES: &str = "instances";
const CONNECTIONS: &str = "connections";
const PUSH_LATENCY: &str = "push latency";

/// Feeds the charts, for as long as it is polled.
pub(crate) async fn sample(site: Arc<Site>) {
    let (naming, server) = (site.operations.naming(), Caller::server());
    let latencies = || site.node().journal().meters().push_latency(SubjectKind::Service);
    let mut earlier = latencies();
    loop {
        let note = |name, value: f64| site.trends.note(name, (site.node().now().epoch_ms, value));
        if let Ok(census) = naming.census(&server) {
            note(INSTANCES, census.instances as f64);
        }
        note(CONNECTIONS, naming.client_counts().connections as f64);
        let now = latencies();
        if let Some(slowest) = now.since(&std::mem::replace(&mut earlier, now)).quantile(0.99) {
            note(PUSH_LATENCY, slowest.as_secs_f64() * 1e3);
        }
        tokio::time::sleep(SAMPLE_EVERY).await;
    }
}

async fn page(visit: &Visit) -> Outcome {
    let (operations, caller) = (visit.operations(), &visit.caller);
    let totals = operations.totals(caller);
    let query = ServiceQuery { troubled: true, ..ServiceQuery::default() };
    let troubled = operations.services(caller, &query, &Search::default(), FEW).await;
    let recent = operations.recent(caller, Paging::LARGEST).await;
    let flapping = rollcall_operations::flapping(&recent.items, visit.epoch_ms());
    let rows = html! {
        @for service in &troubled.items {
            tr id=(ui::row_id(services::url("troubled", &service.name))) {
                (services::name_cell("instances", &service.name))
                td { (services::health(&service.tally)) }
            }
        }
        @for flap in flapping.iter().take(FEW.limit) {
            tr id=(ui::row_id((services::url("flapping", &flap.service), &flap.address))) {
                (services::name_cell("timeline", &flap.service))
                td {
                    (ui::badge(Tone::Warn, t!("Flapping", "反复上下线")))
                    small {
                        (t!("{} was lost {} times in 10 minutes", "{} 在 10 分钟内掉线 {} 次", flap.address, flap.losses))
                    }
                }
            }
        }
    };
    let attention = ui::table(
        &t!("Service|Trouble", "服务|问题"),
        rows,
        &t!("Nothing is unhealthy or flapping.", "没有不健康或反复上下线的服务。"),
    );
    let all = html! {
        @if troubled.total > FEW.limit {
            a.button href="services?troubled=1" { (t!("Show all {}", "查看全部 {} 个", ui::count(troubled.total))) }
        }
    };
    let changes = timeline(visit, &recent.items[..recent.items.len().min(FEW.limit)], About::Many);
    let body = html! {
        (ui::left_out(&recent.unreachable))
        @if totals.services + totals.topics == 0 { (first_steps(visit)) }
        (ui::figures(&[
            (t!("Services", "服务"), ui::count(totals.services), Tone::Plain),
            (t!("Instances", "实例"), ui::count(totals.tally.instances), Tone::Plain),
            (t!("Unhealthy", "不健康"), ui::count(totals.tally.unhealthy), Tone::Bad),
            (t!("Provisional", "暂时保留"), ui::count(totals.tally.provisional), Tone::Warn),
            (t!("Offline or drained", "已下线或摘流"), ui::count(totals.tally.offline + totals.tally.drained), Tone::Note),
            (t!("NSQ topics", "NSQ 主题"), ui::count(totals.topics), Tone::Plain),
        ]))
        @if caller.may(Action::Read, Resource::Server) { (charts(visit, totals.tally.instances)) }
        div #news .columns {
            (ui::card(&t!("Needs attention", "需要关注"), all, attention))
            (ui::card(&t!("Recent changes", "最近变更"), "", changes))
        }
    };
    Page::new(t!("Overview", "总览"), body).unhurried().reply()
}

/// The counts end on their present values, so that they agree with the figures above them.
fn charts(visit: &Visit, instances: usize) -> Markup {
    let until_now = |name, value: usize| {
        let mut points = visit.site.trends.of(name);
        points.push((visit.epoch_ms(), value as f64));
        points
    };
    let connections = visit.operations().naming().client_counts().connections;
    html! {
        div #charts .charts {
            (ui::chart(&t!("Instances", "实例数"), &until_now(INSTANCES, instances), ui::number))
            (ui::chart(&t!("Connections to this node", "本节点连接数"), &until_now(CONNECTIONS, connections), ui::number))
            (ui::chart(&t!("Push latency, p99", "推送延迟 p99"), &visit.site.trends.of(PUSH_LATENCY), ui::milliseconds))
        }
    }
}

fn first_steps(visit: &Visit) -> Markup {
    let crate::Doors { nacos, lookup } = &visit.site.doors;
    let mut steps = Vec::new();
    if let Some(nacos) = nacos {
        let by_hand = "nacos/v1/ns/instance?serviceName=hello&ip=127.0.0.1&port=8080";
        steps.push((
            t!(
                "Register an instance by hand. Without heartbeats it goes after 30 s.",
                "手动注册一个实例。没有心跳时，它会在 30 秒后消失。"
            ),
            format!("curl -X POST 'http://{nacos}/{by_hand}'"),
        ));
        steps.push((
            t!("Or point an application with any Nacos SDK here.", "或者让使用任意 Nacos SDK 的应用连接到这里。"),
            format!("spring.cloud.nacos.server-addr={nacos}"),
        ));
    }
    if let Some(lookup) = lookup {
        let words = t!("For NSQ, start nsqd like this.", "使用 NSQ 时，这样启动 nsqd。");
        steps.push((words, format!("nsqd --lookupd-tcp-address={lookup}")));
    }
    let steps = html! {
        div.stack.padded { @for (words, command) in steps { p { (words) } pre.snippet { (command) } } }
    };
    ui::card(&t!("Nothing is registered yet", "还没有任何注册"), "", steps)
}
