//! Advice for the editor. A content is published whatever is said here, since many hold placeholders.

use http::StatusCode;
use quick_xml::events::Event;
use rollcall_config::Format;
use serde::de::IgnoredAny;

use crate::reply::{Outcome, Reply};
use crate::ui::{self, Tone};
use crate::visit::Visit;

/// The check runs at every pause in the typing.
const MAX_CHECKED_BYTES: usize = 1 << 20;

pub(super) async fn check(visit: &Visit) -> Outcome {
    let format = Format::named(visit.get("format"));
    let badge = verdict(format, visit.get("content")).map(|verdict| match verdict {
        Ok(()) => ui::badge(Tone::Good, t!("Valid {}", "{} 语法正确", format.name())),
        Err(fault) => ui::badge(Tone::Bad, fault),
    });
    let answer = serde_json::json!({ "verdict": badge.unwrap_or_default().0 });
    Ok(Reply::Raw(rollcall_net::json(StatusCode::OK, &answer)))
}

/// `None` if the content is not checked.
pub(super) fn verdict(format: Format, content: &str) -> Option<Result<(), String>> {
    let text = content.trim_start_matches('\u{feff}');
    let checked = match format {
        _ if text.len() > MAX_CHECKED_BYTES => return None,
        Format::Json => serde_json::from_str::<IgnoredAny>(text).map(drop).map_err(|error| error.to_string()),
        Format::Yaml => {
            let briefly = serde_saphyr::options! { with_snippet: false };
            let documents = serde_saphyr::from_str_multiple_with_options::<IgnoredAny, Vec<_>>(text, briefly);
            documents.map(drop).map_err(|error| error.to_string())
        }
        Format::Toml => toml::from_str::<toml::Table>(text)
            .map(drop)
            .map_err(|error| at(text, error.span().map_or(0, |span| span.start), error.message())),
        Format::Xml => xml(text),
        Format::Properties => properties(text),
        Format::Text | Format::Html | Format::Unset => return None,
    };
    Some(checked.map_err(|fault| format!("{fault:.300}")))
}

fn at(text: &str, offset: usize, fault: impl std::fmt::Display) -> String {
    t!("Line {}: {fault}", "第 {} 行：{fault}", text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1)
}

fn xml(text: &str) -> Result<(), String> {
    let (mut reader, mut open) = (quick_xml::Reader::from_str(text), Vec::new());
    loop {
        let event = reader.read_event().map_err(|error| at(text, reader.error_position() as usize, error))?;
        let offset = reader.buffer_position() as usize;
        if let Event::Start(tag) | Event::Empty(tag) = &event {
            tag.attributes().try_for_each(|attribute| attribute.map(drop)).map_err(|error| at(text, offset, error))?;
        }
        match event {
            Event::Start(_) => open.push(offset),
            Event::End(_) => drop(open.pop()),
            Event::Eof => break,
            _ => {}
        }
    }
    open.pop().map_or(Ok(()), |start| Err(at(text, start, t!("this element is not closed", "该元素没有闭合"))))
}

/// Java refuses only a broken `\u` escape, which a Windows path easily makes.
fn properties(text: &str) -> Result<(), String> {
    let is_broken = |rest: &str| rest.bytes().take(4).filter(u8::is_ascii_hexdigit).count() < 4;
    let mut offset = 0;
    for line in text.split_inclusive('\n') {
        if !line.trim_start().starts_with(['#', '!']) && line.replace("\\\\", " ").split("\\u").skip(1).any(is_broken) {
            return Err(at(text, offset, t!("\\u needs four hexadecimal digits", "\\u 后面需要四位十六进制数字")));
        }
        offset += line.len();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_is_placed_on_its_line() {
        let cases = [
            (Format::Json, "\u{feff}{\r\n\"a\": 1}", "{\n\"a\": }"),
            (Format::Yaml, "a: 1\n---\nb: ${port}\n", "a: 1\nb: c: d\n"),
            (Format::Toml, "a = 1\r\n[b]\r\n", "a = 1\nb = \n"),
            (Format::Xml, "<?xml version=\"1.0\"?><a>\n<b c=\"1\"/></a>", "<a>\n<b></a>"),
            (Format::Xml, "<a/>", "\n<a>"),
            (Format::Properties, "# c:\\users\na=\\u4e2d c:\\\\users", "a=1\nb=c:\\users"),
        ];
        for (format, good, bad) in cases {
            assert_eq!(verdict(format, good), Some(Ok(())), "{good}");
            let fault = verdict(format, bad).unwrap().unwrap_err();
            assert!(fault.to_lowercase().contains("line 2"), "{bad}: {fault}");
        }
    }

    #[test]
    fn endless_nesting_is_a_fault_and_no_crash() {
        let cases =
            [(Format::Json, "", "["), (Format::Yaml, "", "- "), (Format::Toml, "a=", "["), (Format::Xml, "", "<a>")];
        for (format, start, step) in cases {
            assert!(verdict(format, &format!("{start}{}", step.repeat(100_000))).unwrap().is_err());
        }
    }
}
