//! All that commands print: a report on stdout, notes and errors on stderr.

use std::fmt::{self, Display};
use std::io::{self, ErrorKind, Write};

use serde::Serialize;

use super::failure::{Failure, Result};

#[derive(clap::Args)]
pub(super) struct ReportOptions {
    /// Print the report as one JSON value
    #[arg(long)]
    json: bool,
}

impl ReportOptions {
    pub(super) fn is_json(&self) -> bool {
        self.json
    }

    /// Prints a command's one report.
    pub(super) fn print(&self, report: &(impl Serialize + Display)) -> Result {
        match self.json {
            true => print(&serde_json::to_string_pretty(report).map_err(Failure::job)?),
            false => print(&report.to_string()),
        }
    }
}

/// A reader that has left, as `head` does, is no failure.
pub(super) fn print(text: &str) -> Result {
    match writeln!(io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::job(format!("the report could not be printed: {error}")))
        }
        _ => Ok(()),
    }
}

/// Tells the user of what is allowed, but unwise.
pub(super) fn warn(message: impl Display) {
    say("warning", message);
}

/// Tells the user something that is not part of the report.
pub(super) fn note(message: impl Display) {
    say("note", message);
}

/// Prints one line on stderr, however many the message has.
pub(super) fn say(label: &str, message: impl Display) {
    let message = message.to_string();
    let pieces: Vec<_> = message.split(char::is_control).map(str::trim).collect();
    // With stderr closed there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{label}: {}", pieces.join(" ").trim_end());
}

/// Items with commas between them, or `none`.
pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "none".to_owned() } else { items.join(", ") }
}

/// Writes rows with their columns aligned.
pub(super) fn table<const N: usize>(
    f: &mut fmt::Formatter<'_>,
    rows: impl IntoIterator<Item = [String; N]>,
) -> fmt::Result {
    let rows: Vec<_> = rows.into_iter().collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    rows.iter().try_for_each(|row| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
        writeln!(f, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())
    })
}
