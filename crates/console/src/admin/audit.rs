use maud::html;
use rollcall_operations::{Noted, Subject};

use crate::reply::Outcome;
use crate::timeline;
use crate::ui::{self, Page};
use crate::visit::Visit;

pub(super) async fn page(visit: &Visit) -> Outcome {
    let found = visit.operations().audit(&visit.caller, &visit.search, visit.paging()).await?;
    let rows = html! {
        @for Noted { node, entry } in &found.items {
            @let (subject, words) = (Subject::of(entry.kind, &entry.subject), timeline::words(&entry.event));
            tr id=(ui::row_id((entry.epoch_ms, &entry.subject, &words))) {
                td { (ui::time(entry.epoch_ms)) small { (node) } }
                td { (timeline::actor(visit, &entry.by)) }
                td { (timeline::link(&subject)) small { (timeline::kind(&subject)) } }
                td { (words) }
            }
        }
    };
    let table = ui::table(
        &t!("When|Who|Subject|What", "时间|操作者|对象|操作"),
        rows,
        &t!("No actions found.", "未找到操作记录。"),
    );
    let body = html! {
        (ui::filters(ui::search(visit, "q", &t!("User, subject or action", "用户、对象或操作"))))
        (ui::left_out(&found.unreachable))
        (ui::list(visit, table, found.total))
    };
    Page::new(t!("Audit trail", "审计日志"), body).unhurried().reply()
}
