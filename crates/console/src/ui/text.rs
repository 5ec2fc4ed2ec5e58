//! Numbers, times and URLs as pages write them.

use std::fmt::Display;

use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rollcall_operations::time_of;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':');

pub(crate) fn encoded(text: &str) -> impl Display {
    utf8_percent_encode(text, ESCAPED)
}

/// Empty values are left out.
pub(crate) fn url(path: &str, query: &[(&str, &str)]) -> String {
    let given = query.iter().filter(|(_, value)| !value.is_empty());
    given.fold(path.to_owned(), |url, (name, value)| {
        format!("{url}{}{}={}", if url.contains('?') { '&' } else { '?' }, encoded(name), encoded(value))
    })
}

/// A whole number, with commas between the thousands.
pub(crate) fn count(whole: impl Display) -> String {
    let mut text = whole.to_string();
    let first = usize::from(text.starts_with('-')) + 1;
    for place in (first..=text.len().saturating_sub(3)).rev().step_by(3) {
        text.insert(place, ',');
    }
    text
}

pub(crate) fn number(value: f64) -> String {
    if value >= 100.0 { count(value.round()) } else { ((value * 10.0).round() / 10.0).to_string() }
}

pub(crate) fn milliseconds(value: f64) -> String {
    match value {
        ..1.0 => format!("{} ms", (value * 100.0).round() / 100.0),
        ..1000.0 => format!("{} ms", number(value)),
        _ => format!("{} s", number(value / 1000.0)),
    }
}

pub(crate) fn age(seconds: u64) -> String {
    match seconds {
        ..120 => t!("{} s", "{} 秒", seconds),
        120..7200 => t!("{} min", "{} 分钟", seconds / 60),
        7200..172_800 => t!("{} h", "{} 小时", seconds / 3600),
        _ => t!("{} days", "{} 天", seconds / 86_400),
    }
}

pub(super) fn utc(epoch_ms: u64) -> String {
    humantime::format_rfc3339_seconds(time_of(epoch_ms)).to_string()
}

/// The script puts it into the reader's zone.
pub(crate) fn time(epoch_ms: u64) -> Markup {
    let utc = utc(epoch_ms);
    html! { time datetime=(utc) title=(utc) { (utc) } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_are_set_apart() {
        let counts = [0, 999, 1000, -999, -123_456, 1_234_567].map(count);
        assert_eq!(counts, ["0", "999", "1,000", "-999", "-123,456", "1,234,567"]);
    }

    #[test]
    fn a_name_cannot_leave_its_parameter() {
        assert_eq!(url("view?a=1", &[("b", ""), ("c", "x&y=#/ +%")]), "view?a=1&c=x%26y%3D%23%2F%20%2B%25");
    }
}
