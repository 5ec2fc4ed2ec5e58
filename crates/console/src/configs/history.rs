use maud::{Markup, html};
use rollcall_config::{Change, ConfigError, ConfigKey, Operation};

use super::{audience_badge, author, content, framed, key_of, may_write, url, version};
use crate::reply::{Done, Outcome, Problem};
use crate::ui::{self, Dialog, Tone};
use crate::visit::Visit;

fn numbered(view: &str, key: &ConfigKey, change: &Change) -> String {
    ui::url(&url(view, key), &[("number", &change.number.to_string())])
}

fn summary(change: &Change) -> Markup {
    let (tone, words) = match change.operation {
        Operation::Created => (Tone::Good, t!("Created", "创建")),
        Operation::Replaced => (Tone::Plain, t!("Changed", "修改")),
        Operation::Removed => (Tone::Bad, t!("Deleted", "删除")),
    };
    html! { (ui::badge(tone, words)) (audience_badge(&change.version.audience)) }
}

fn rollback_button(visit: &Visit, key: &ConfigKey, change: &Change) -> Markup {
    let button = ui::button(&t!("Roll back", "回滚"), &numbered("review-rollback", key, change));
    html! { @if may_write(visit, key) { (button) } }
}

fn chosen(visit: &Visit) -> Result<(ConfigKey, Change), Problem> {
    let (key, number) = (key_of(visit)?, visit.number("number")?);
    let change = visit.configs().change(&visit.caller, &key, number)?;
    Ok((key, change.ok_or_else(|| Problem::missing(ConfigError::NoSuchChange(number)))?))
}

pub(super) async fn list(visit: &Visit) -> Outcome {
    let key = key_of(visit)?;
    let (total, changes) = visit.configs().history(&visit.caller, &key, visit.page()).await?;
    let rows = html! {
        @for change in &changes {
            tr id=(ui::row_id(change.number)) {
                td.change { a href=(numbered("change", &key, change)) { (t!("Change {}", "变更 {}", change.number)) } }
                td { (summary(change)) }
                td { (ui::time(change.made.epoch_ms)) }
                td { (author(&change.made)) }
                td { div.row { (rollback_button(visit, &key, change)) } }
            }
        }
    };
    let table = ui::table(
        &t!("Change|What|When|By|", "变更|类型|时间|操作者|"),
        rows,
        &t!("No changes are kept.", "没有历史记录。"),
    );
    framed(visit, &key, &url("history", &key), ui::list(visit, table, total))?.unhurried().reply()
}

/// An entry holds what was replaced. What replaced it is in the next entry for that audience, or is still current.
fn replacement(visit: &Visit, key: &ConfigKey, change: &Change) -> Result<String, Problem> {
    let (audience, mut number) = (&change.version.audience, change.number + 1);
    while let Some(later) = visit.configs().change(&visit.caller, key, number)? {
        if later.version.audience.is_same_place(audience) {
            return Ok(later.version.content.to_string());
        }
        number += 1;
    }
    Ok(content(version(visit, key, audience)?.as_ref()).into())
}

pub(super) async fn one(visit: &Visit) -> Outcome {
    let (key, change) = chosen(visit)?;
    let kept = &change.version.content;
    let diff = match change.operation {
        Operation::Created => ui::diff("", kept),
        Operation::Replaced => ui::diff(kept, &replacement(visit, &key, &change)?),
        Operation::Removed => ui::diff(kept, ""),
    };
    let about = html! {
        (summary(&change)) small { (author(&change.made)) " · " (ui::time(change.made.epoch_ms)) }
        (rollback_button(visit, &key, &change))
    };
    let body = ui::card(&t!("Change {}", "变更 {}", change.number), about, diff);
    framed(visit, &key, &url("history", &key), body)?.unhurried().reply()
}

pub(super) async fn review_rollback(visit: &Visit) -> Outcome {
    let (key, change) = chosen(visit)?;
    let now = version(visit, &key, &change.version.audience)?;
    let deletes = change.operation == Operation::Created;
    let warning =
        t!("This change created the content, so going back deletes it.", "该变更创建了此内容，回滚会将其删除。");
    let body = html! {
        @if deletes { (ui::callout(Tone::Bad, warning)) }
        (ui::diff(content(now.as_ref()), if deletes { "" } else { &change.version.content }))
    };
    let title =
        t!("Put {} back as it was before change {}?", "将 {} 回滚到变更 {} 之前？", key.data_id(), change.number);
    let dialog = Dialog::new(t!("Roll back", "回滚"), title, numbered("roll-back", &key, &change), body);
    Done::showing(dialog.dangerous().form()).reply()
}

pub(super) async fn roll_back(visit: &Visit) -> Outcome {
    let key = key_of(visit)?;
    visit.configs().roll_back((&visit.caller).into(), &key, visit.number("number")?).await?;
    Done::saying(t!("Rolled back {}.", "已回滚 {}。", key.data_id())).going(url("history", &key)).reply()
}
