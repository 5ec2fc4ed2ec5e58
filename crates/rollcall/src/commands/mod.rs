//! The commands that talk to a running server.

pub(crate) mod cluster;

use std::io::{self, Write};
use std::process::ExitCode;

use crate::client::ClientError;

/// What a command has to say, and whether all is well.
pub(crate) struct Report {
    pub(crate) text: String,
    pub(crate) is_good: bool,
}

/// Exits with 0 if all is well, 1 if the command failed, and 3 if it ran and found something amiss.
pub(crate) fn run(command: impl Future<Output = Result<Report, ClientError>>) -> ExitCode {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| error.to_string());
    match runtime.and_then(|runtime| runtime.block_on(command).map_err(|error| error.to_string())) {
        Ok(Report { text, is_good }) => {
            // Whoever closes the pipe has read enough.
            let _ = writeln!(io::stdout(), "{text}");
            ExitCode::from(if is_good { 0 } else { 3 })
        }
        Err(message) => {
            eprintln!("error: {message}");
            ExitCode::FAILURE
        }
    }
}

/// Lines up the cells of each column.
fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
