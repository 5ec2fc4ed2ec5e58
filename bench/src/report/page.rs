//! `--update`: the generated part of a Markdown page, and the results and the chart beside it.

use std::fmt::Display;
use std::fs;
use std::ops::Range;
use std::path::Path;

use super::chart::Chart;
use super::{Results, Table};
use crate::failure::{Failure, Result};
use crate::server::describe_machine;

const BEGIN: &str = "<!-- rollcall-bench: begin -->";
const END: &str = "<!-- rollcall-bench: end -->";

pub(crate) struct Page<'a>(&'a Path);

impl<'a> Page<'a> {
    /// Fails now for what would fail after the measurements.
    pub(crate) fn open(path: &'a Path) -> Result<Self> {
        let page = Self(path);
        page.read()?;
        Ok(page)
    }

    /// The files are read again, since they may have been edited or refreshed meanwhile.
    pub(crate) fn update(&self, newer: &Results) -> Result<()> {
        let (mut text, part, mut results) = self.read()?;
        results.refresh(newer);
        let chart = self.0.with_extension("svg");
        let link = chart.file_name().unwrap_or_default().display();
        let (machine, table) = (describe_machine()?, Table(&results));
        let picture = format!("![How many times better Rollcall is than the best peer, in each row]({link})");
        text.replace_range(part, &format!("\n\n{picture}\n\nMeasured on {machine}.\n\n{table}\n"));
        let files = [(self.0.with_extension("json"), results.to_json()?), (chart, Chart::of(&results).to_string())];
        (files.into_iter().chain([(self.0.into(), text)]))
            .try_for_each(|(path, content)| fs::write(&path, content).map_err(|error| fault(&path, error)))
    }

    /// The page, where its generated part is, and the results so far.
    fn read(&self) -> Result<(String, Range<usize>, Results)> {
        let read = |path: &Path| fs::read_to_string(path).map_err(|error| fault(path, error));
        let (text, kept) = (read(self.0)?, self.0.with_extension("json"));
        let part = text.find(BEGIN).zip(text.find(END)).filter(|(begin, end)| begin < end);
        let (begin, end) = part.ok_or_else(|| fault(self.0, format!("it needs a line {BEGIN} and then {END}")))?;
        let json = if kept.exists() { read(&kept)? } else { "{}".into() };
        Ok((text, begin + BEGIN.len()..end, serde_json::from_str(&json).map_err(|error| fault(&kept, error))?))
    }
}

fn fault(path: &Path, cause: impl Display) -> Failure {
    Failure::File { path: path.into(), cause: cause.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn updates_add_up_between_the_marks_and_leave_the_prose() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("speed.md");
        fs::write(&path, format!("{END}\n{BEGIN}\n")).unwrap();
        assert!(Page::open(&path).is_err());
        fs::write(&path, format!("Before\n{BEGIN}\nstale\n{END}\nAfter\n")).unwrap();
        for json in [r#"{"nsq-nodes": {"Rollcall": [0.001]}}"#, r#"{"grpc-push": {"Rollcall": [0.002]}}"#] {
            Page::open(&path).unwrap().update(&serde_json::from_str(json).unwrap()).unwrap();
        }
        let text = fs::read_to_string(&path).unwrap();
        let rows = "---|\n| gRPC push, p99 | 2.00 ms | – | 200× | – |\n| NSQ nodes, CPU | 1.00 ms | – | 500× | – |\n";
        assert!(text.starts_with(&format!("Before\n{BEGIN}\n\n![")) && text.contains("](speed.svg)"), "{text}");
        assert!(text.ends_with(&format!("{rows}\n{END}\nAfter\n")) && path.with_extension("svg").exists(), "{text}");
    }
}
