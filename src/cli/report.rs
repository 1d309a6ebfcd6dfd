//! All that commands print: a report on stdout, notes and errors on stderr.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::sync::OnceLock;

use indicatif::{ProgressBar, ProgressDrawTarget};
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

/// Says why the command failed. A supervisor hears this too, and may know better.
pub(super) fn error(message: impl Display) {
    write_line(io::stderr(), "error", message);
}

/// Prints one line on stderr, however many the message has.
pub(super) fn say(label: &str, message: impl Display) {
    match DIRECT.get() {
        Some(stderr) => write_line(stderr, label, message),
        None => write_line(io::stderr(), label, message),
    }
}

fn write_line(mut to: impl Write, label: &str, message: impl Display) {
    let message = message.to_string();
    let pieces: Vec<_> = message.split(char::is_control).map(str::trim).collect();
    // With stderr closed there is nowhere left to complain.
    let _ = writeln!(to, "{label}: {}", pieces.join(" ").trim_end());
}

/// The user's stderr, if this process's own leads to a supervisor, which holds it back for a while.
static DIRECT: OnceLock<File> = OnceLock::new();

/// Sends notes, warnings and progress to `stderr`.
pub(super) fn speak_directly(stderr: File) {
    _ = DIRECT.set(stderr);
}

/// A bar on stderr, which shows only on a terminal.
pub(super) fn progress(length: Option<u64>) -> ProgressBar {
    #[cfg(unix)]
    if let Some(Ok(stderr)) = DIRECT.get().map(File::try_clone) {
        let terminal = console::Term::read_write_pair(io::stdin(), stderr);
        return ProgressBar::with_draw_target(length, ProgressDrawTarget::term(terminal, 20));
    }
    ProgressBar::with_draw_target(length, ProgressDrawTarget::stderr())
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
