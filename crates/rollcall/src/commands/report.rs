//! What the commands print. Results go to the standard output, and all else to the standard error.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use indicatif::{ProgressBar, ProgressStyle};
use rollcall_operations::{Page, time_of};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::client::{Client, ClientError};

/// What a command has to say, and whether all is well.
pub(crate) struct Report {
    pub(crate) text: String,
    pub(crate) is_good: bool,
}

impl Report {
    pub(crate) const NOTHING: Self = Self { text: String::new(), is_good: true };

    /// Makes the command exit with 3, after printing this, unless all is well.
    pub(crate) fn amiss_unless(self, is_good: bool) -> Self {
        Self { is_good, ..self }
    }
}

impl Client {
    /// `answer` with `--json`, and otherwise `words`.
    pub(crate) fn report(&self, answer: &impl Serialize, words: impl FnOnce() -> String) -> Report {
        Report {
            text: if self.json { serde_json::to_string(answer).unwrap_or_default() } else { words() },
            is_good: true,
        }
    }

    /// For a change that has no answer.
    pub(crate) fn confirm(&self, words: impl Display) -> Report {
        self.report(&serde_json::json!({"done": true}), || harmless(&words.to_string()).into())
    }

    /// A list that lacks a node's part is printed, and counts as amiss.
    pub(crate) fn tabulate<T: Serialize, const N: usize>(
        &self,
        page: &Page<T>,
        heading: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) -> Report {
        page.unreachable.iter().for_each(|node| notice(format_args!("{node} did not answer, so its part is missing.")));
        if page.items.len() < page.total && !self.json {
            notice(format_args!("{} of {} are shown; --limit shows more.", page.items.len(), page.total));
        }
        let words =
            || table(&Vec::from_iter([heading.map(String::from)].into_iter().chain(page.items.iter().map(row))));
        self.report(page, words).amiss_unless(page.unreachable.is_empty())
    }
}

/// Returns whether anybody is still reading.
pub(crate) fn print(text: &str) -> Result<bool, ClientError> {
    let mut output = io::stdout().lock();
    match output.write_all(text.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).map_err(|error| ClientError::Local("write the output".into(), error)),
    }
}

pub(crate) fn notice(words: impl Display) {
    // There is nowhere left to report that this failed.
    let _ = writeln!(io::stderr(), "{}", harmless(&words.to_string()));
}

/// Clients choose their own names and metadata, which must not be able to steer a terminal or forge a line.
pub(crate) fn harmless(text: &str) -> Cow<'_, str> {
    let steers = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    text.chars().map(|c| if steers(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// Lines up the cells of each column. An empty cell shows as a dash.
pub(crate) fn table<const N: usize>(rows: &[[String; N]]) -> String {
    /// One long name is not to widen every row.
    const WIDEST_PADDING: usize = 80;
    let rows: Vec<_> =
        rows.iter().map(|row| row.each_ref().map(|it| harmless(if it.is_empty() { "-" } else { it }))).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].width()).filter(|&width| width <= WIDEST_PADDING).max().unwrap_or(0)
    });
    let line = |row: &[Cow<'_, str>; N]| {
        let cells =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell}{:1$}", "", width.saturating_sub(cell.width())));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// It is drawn only on a terminal.
pub(crate) fn progress_bar(template: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length).with_style(style)
}

/// In UTC, as the server's log has it.
pub(crate) fn time(epoch_ms: u64) -> String {
    humantime::format_rfc3339_millis(time_of(epoch_ms)).to_string()
}

pub(crate) fn pairs<'a>(pairs: impl IntoIterator<Item = (&'a String, &'a String)>) -> String {
    Vec::from_iter(pairs.into_iter().map(|(key, value)| format!("{key}={value}"))).join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_line_up_and_stay_text() {
        let rows = [["NAME", "APP"], ["订单", "\u{1b}[2J\nforged"], ["", "x"]].map(|row| row.map(String::from));
        assert_eq!(table(&rows), "NAME  APP\n订单  \\u{1b}[2J\\nforged\n-     x");
    }
}
