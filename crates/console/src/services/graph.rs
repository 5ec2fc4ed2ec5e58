//! A service between those that depend on it and those that it depends on.

use maud::{Markup, html};
use rollcall_operations::{Neighbour, Party};

use super::{framed, key_of, url};
use crate::reply::Outcome;
use crate::ui;
use crate::visit::Visit;

/// The drawing has room for so many on each side. The tables list them all.
const DRAWN: usize = 12;
const ROW: usize = 60;
const BOX_WIDTH: usize = 230;
const COLUMN: usize = 345;
/// In widths of a Latin letter.
const LABEL_ROOM: usize = 27;

fn label_and_url(party: &Party) -> (&str, Option<String>) {
    match party {
        Party::Service(name) => (&name.service, Some(url("graph", name))),
        Party::Consumer(name) => (name, None),
    }
}

fn shortened(label: &str) -> String {
    let mut used = 0;
    let fits = |letter: &char| {
        used += if letter.is_ascii() { 1 } else { 2 };
        used <= LABEL_ROOM
    };
    let kept: String = label.chars().take_while(fits).collect();
    if kept.len() < label.len() { kept + "…" } else { kept }
}

fn node(x: usize, middle: usize, label: &str, note: &str) -> Markup {
    html! {
        title { (label) }
        rect x=(x + 1) y=(middle - 24) width=(BOX_WIDTH - 2) height="48" rx="9" {}
        text x=(x + 14) y=(middle - 3) { (shortened(label)) }
        text.muted x=(x + 14) y=(middle + 14) { (shortened(note)) }
    }
}

/// `column` is 0 for those that depend on the service, and 2 for those that it depends on.
fn side(neighbours: &[Neighbour], column: usize, height: usize) -> Markup {
    let drawn = &neighbours[..neighbours.len().min(DRAWN)];
    html! {
        @for (place, Neighbour { party, clients }) in drawn.iter().enumerate() {
            @let middle = (height - drawn.len() * ROW) / 2 + place * ROW + ROW / 2;
            @let (from_y, to_y) = if column == 0 { (middle, height / 2) } else { (height / 2, middle) };
            @let (from_x, to_x) = (column / 2 * COLUMN + BOX_WIDTH, (column / 2 + 1) * COLUMN - 8);
            @let bend = (from_x + to_x) / 2;
            path d=(format!("M{from_x} {from_y}C{bend} {from_y} {bend} {to_y} {to_x} {to_y}"))
                marker-end="url(#arrow)" {}
            @let (label, url) = label_and_url(party);
            @let drawing = node(column * COLUMN, middle, label, &t!("Subscribers: {clients}", "{clients} 个订阅者"));
            @if let Some(url) = url { a href=(url) { (drawing) } } @else { g { (drawing) } }
        }
    }
}

fn table(visit: &Visit, title: &str, neighbours: &[Neighbour]) -> Markup {
    let (shown, total) = visit.page().of(neighbours);
    let rows = html! {
        @for Neighbour { party, clients } in shown {
            tr {
                @match party {
                    Party::Service(name) => (super::name_cell("graph", name)),
                    Party::Consumer(name) => td { (name) small { (t!("provides no service", "不提供服务")) } },
                }
                td.number { (ui::count(clients)) }
            }
        }
    };
    let table = ui::table(&t!("Name|#Subscribers", "名称|#订阅者"), rows, &t!("Nothing.", "无。"));
    ui::card(title, "", html! { (table) (ui::pager(visit, total)) })
}

pub(super) async fn page(visit: &Visit) -> Outcome {
    let key = key_of(visit)?;
    let graph = visit.operations().dependencies(&visit.caller, &key).await?;
    let height = graph.dependents.len().max(graph.dependencies.len()).clamp(2, DRAWN) * ROW;
    let body = html! {
        (ui::left_out(&graph.unreachable))
        div #graph .card { div.scroll tabindex="0" {
            svg.graph width=(2 * COLUMN + BOX_WIDTH) height=(height) role="group"
                aria-label=(t!("Dependencies", "依赖关系")) {
                marker #arrow viewBox="0 0 8 8" refX="1" refY="4" markerWidth="5" markerHeight="5" orient="auto" {
                    path d="M0 0L8 4L0 8z" {}
                }
                (side(&graph.dependents, 0, height))
                g.focus { (node(COLUMN, height / 2, key.name(), key.group())) }
                (side(&graph.dependencies, 2, height))
            }
        } }
        div.columns {
            (table(visit, &t!("Who depends on it", "谁依赖它"), &graph.dependents))
            (table(visit, &t!("What it depends on", "它依赖谁"), &graph.dependencies))
        }
    };
    framed(&key, "graph", body).unhurried().reply()
}
