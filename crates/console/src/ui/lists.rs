use std::hash::{DefaultHasher, Hash, Hasher};

use maud::{Markup, html};

use super::{count, empty};
use crate::visit::Visit;

/// Live updates match elements by id, which keeps the focus on a row while others come and go.
pub(crate) fn row_id(key: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    format!("r{:x}", hasher.finish())
}

/// `columns` are separated by `|`. One that starts with `#` holds numbers, and an empty one holds buttons.
pub(crate) fn table(columns: &str, rows: Markup, if_empty: &str) -> Markup {
    if rows.0.is_empty() {
        return empty(if_empty);
    }
    html! {
        div.scroll tabindex="0" {
            table {
                thead { tr {
                    @for column in columns.split('|') {
                        th.number[column.starts_with('#')] scope="col" {
                            (column.trim_start_matches('#'))
                            @if column.is_empty() { span.unseen { (t!("Actions", "操作")) } }
                        }
                    }
                } }
                tbody { (rows) }
            }
        }
    }
}

/// Nothing, while everything fits on the first page.
pub(crate) fn pager(visit: &Visit, total: usize) -> Markup {
    let page = visit.page();
    let last = total.div_ceil(page.size).max(1);
    let to = |number: usize| visit.url_with("page", &number.to_string());
    html! {
        @if last > 1 || page.number > 1 {
            nav.row.pager aria-label=(t!("Pages", "分页")) {
                (t!("Page {} of {} · {} in all", "第 {} / {} 页 · 共 {} 条", page.number, count(last), count(total)))
                div.row {
                    @if page.number > 1 {
                        a.button rel="prev" href=(to(last.min(page.number - 1))) { (t!("Previous", "上一页")) }
                    }
                    @if page.number < last { a.button rel="next" href=(to(page.number + 1)) { (t!("Next", "下一页")) } }
                }
            }
        }
    }
}

/// A page's main table, of which `total` rows exist.
pub(crate) fn list(visit: &Visit, table: Markup, total: usize) -> Markup {
    html! { div #list .card { (table) (pager(visit, total)) } }
}
