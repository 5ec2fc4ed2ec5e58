//! nsqadmin's pages, at nsqadmin's URLs.

mod actions;
mod channel;
mod lookup;
mod nodes;
mod topics;

use http::StatusCode;
use maud::{Markup, html};
use rollcall_nsq::admin::{ChannelStats, Failures, Latency};

use crate::reply::Outcome;
use crate::routes::Route;
use crate::trends::rates;
use crate::ui::{self, Tone};
use crate::visit::Visit;

pub(crate) const ROUTES: &[Route] = &[
    Route::page("/topics", |visit| Box::pin(whatever_nsq_says(topics::list(visit)))),
    Route::page("/topics/{topic}", |visit| Box::pin(whatever_nsq_says(topics::one(visit)))),
    Route::page("/topics/{topic}/{channel}", |visit| Box::pin(whatever_nsq_says(channel::one(visit)))),
    Route::page("/nodes", |visit| Box::pin(whatever_nsq_says(nodes::list(visit)))),
    Route::page("/nodes/{node}", |visit| Box::pin(whatever_nsq_says(nodes::one(visit)))),
    Route::page("/counter", |visit| Box::pin(whatever_nsq_says(lookup::counter(visit)))),
    Route::page("/lookup", |visit| Box::pin(whatever_nsq_says(lookup::directory(visit)))),
    Route::action("/nsq/{verb}", |visit| Box::pin(actions::perform(visit))),
];

pub(crate) const HOME: &[Route] = &[Route::page("/", |visit| Box::pin(whatever_nsq_says(topics::list(visit))))];

/// As in nsqadmin, the page itself is there even if its topic or node is not, or nobody answers for it.
async fn whatever_nsq_says(view: impl Future<Output = Outcome>) -> Outcome {
    match view.await {
        Err(problem) if matches!(problem.status, StatusCode::NOT_FOUND | StatusCode::BAD_GATEWAY) => {
            problem.page().unhurried().reply()
        }
        outcome => outcome,
    }
}

/// `.` and `..` are valid names, which a browser would not keep in a path.
pub(crate) fn url(topic: &str, channel: Option<&str>) -> String {
    match channel {
        _ if [Some(topic), channel].iter().any(|name| matches!(name, Some("." | ".."))) => {
            ui::url("topics", &[("topic", topic), ("channel", channel.unwrap_or_default())])
        }
        Some(channel) => format!("topics/{}/{}", ui::encoded(topic), ui::encoded(channel)),
        None => format!("topics/{}", ui::encoded(topic)),
    }
}

fn node_link(node: &str, hostname: &str) -> Markup {
    html! { a href={ "nodes/" (ui::encoded(node)) } { (node) } " " span.muted { (hostname) } " " }
}

fn missing(failures: &Failures) -> Markup {
    ui::left_out(&Vec::from_iter(failures.0.iter().map(ToString::to_string)))
}

fn paused(is_paused: bool) -> Markup {
    html! { @if is_paused { (ui::badge(Tone::Warn, t!("Paused", "已暂停"))) } }
}

fn depth(total: i64, in_memory: i64, on_disk: i64) -> Markup {
    html! { td.number { (ui::count(total)) } td.number.muted { (ui::count(in_memory)) " + " (ui::count(on_disk)) } }
}

fn latency(latency: &Latency) -> Markup {
    html! {
        td.number {
            @for part in &latency.percentiles {
                div {
                    span.muted { "p" ((part.quantile * 1e4).round() / 100.0) } " "
                    (ui::milliseconds(part.average / 1e6))
                }
            }
            @if latency.percentiles.is_empty() { "–" }
        }
    }
}

/// `first` heads the column in front of the [`channel_cells`].
fn channel_table(first: &str, rows: Markup, if_empty: &str) -> Markup {
    let columns = t!(
        "{first}|#Depth|#Memory + disk|#In flight|#Deferred|#Requeued|#Timed out|#Messages|#Connections|#Latency",
        "{first}|#积压|#内存 + 磁盘|#处理中|#延迟投递|#重新入队|#超时|#消息数|#连接数|#端到端延迟"
    );
    ui::table(&columns, rows, if_empty)
}

fn channel_cells(stats: &ChannelStats) -> Markup {
    let ChannelStats { in_flight_count, deferred_count, requeue_count, timeout_count, message_count, .. } = *stats;
    let counts = [in_flight_count, deferred_count, requeue_count, timeout_count, message_count, stats.client_count];
    html! {
        (depth(stats.depth, stats.memory_depth, stats.backend_depth))
        @for count in counts { td.number { (ui::count(count)) } }
        (latency(&stats.e2e_processing_latency))
    }
}

/// Points are taken while somebody looks, so that an idle console costs the brokers nothing. A trend belongs to one set
/// of nodes: with another, the jump in the sum would pass for a rate. It also belongs to one user, whose sums leave
/// out what they may not read.
fn charts(visit: &Visit, nodes: impl std::hash::Hash, depth: Option<i64>, messages: i64) -> Markup {
    let subject = ui::row_id((visit.get("topic"), visit.get("channel"), &visit.path, visit.caller.user(), nodes));
    let note =
        |what, value: i64| visit.site.trends.note(&format!("{what} {subject}"), (visit.epoch_ms(), value as f64));
    html! {
        div #charts .charts {
            @if let Some(depth) = depth { (ui::chart(&t!("Depth", "积压"), &note("depth", depth), ui::number)) }
            (ui::chart(&t!("Messages per second", "每秒消息数"), &rates(&note("messages", messages)), ui::number))
        }
    }
}
