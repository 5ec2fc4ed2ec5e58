use std::time::Duration;

use maud::{Markup, html};
use similar::{ChangeTag, TextDiff};

use super::{Tone, callout, count, empty};

/// After this the diff is still right, but may be longer than it has to be.
const PATIENCE: Duration = Duration::from_millis(50);
const MAX_LINES: usize = 2000;
const CONTEXT_LINES: usize = 3;

pub(crate) fn diff(before: &str, after: &str) -> Markup {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(before, after);
    let groups = diff.grouped_ops(CONTEXT_LINES);
    if groups.is_empty() {
        return empty(t!("The content is the same.", "内容没有变化。"));
    }
    let deadline = Some(std::time::Instant::now() + PATIENCE);
    let mut rows = groups.iter().enumerate().flat_map(|(place, group)| {
        let gap = (place > 0).then(|| html! { tr.plain { td {} td {} td {} td { "⋯" } } });
        let changes = group.iter().flat_map(|step| diff.iter_inline_changes_deadline(step, deadline));
        gap.into_iter().chain(changes.map(|change| {
            let (class, sign) = match change.tag() {
                ChangeTag::Equal => (None, ""),
                ChangeTag::Delete => (Some(Tone::Bad.class()), "−"),
                ChangeTag::Insert => (Some(Tone::Good.class()), "+"),
            };
            html! {
                tr class=[class] {
                    @for index in [change.old_index(), change.new_index()] {
                        td { @if let Some(index) = index { (index + 1) } }
                    }
                    td { (sign) }
                    td {
                        @for (differs, text) in change.iter_strings_lossy() {
                            @let text = text.trim_end_matches(['\r', '\n']);
                            @if differs { mark { (text) } } @else { (text) }
                        }
                    }
                }
            }
        }))
    });
    html! {
        div.scroll tabindex="0" {
            table.diff aria-label=(t!("Differences", "差异")) { @for row in rows.by_ref().take(MAX_LINES) { (row) } }
        }
        @if rows.next().is_some() {
            (callout(Tone::Warn, t!("Only the first {} lines are shown.", "仅显示前 {} 行。", count(MAX_LINES))))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_is_cut_off_past_its_limit_and_says_so() {
        let shown = |lines| {
            let markup = diff("", &"line\n".repeat(lines)).0;
            (markup.matches("<tr").count(), markup.contains("Only the first 2,000 lines"))
        };
        assert_eq!([MAX_LINES, MAX_LINES + 1].map(shown), [(MAX_LINES, false), (MAX_LINES, true)]);
    }
}
