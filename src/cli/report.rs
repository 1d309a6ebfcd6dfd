//! All that commands print: a report on stdout, notes and errors on stderr.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::sync::{Mutex, OnceLock, PoisonError};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::failure::{Failure, Result};
use crate::notice::Notice;
use crate::text::write_line;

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

/// Says why the command failed. A supervisor hears this too, and may know better.
pub(super) fn error(message: impl Display) {
    write_line(io::stderr(), "error", message);
}

/// Shows the library's notices on stderr.
pub(super) fn show(notice: Notice<'_>) {
    static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);
    let mut bar = BAR.lock().unwrap_or_else(PoisonError::into_inner);
    match notice {
        Notice::Note(text) => say("note", text),
        Notice::Warning(text) => say("warning", text),
        Notice::Progress { unit, done, total } => {
            bar.take_if(|bar| bar.length() != total);
            bar.get_or_insert_with(|| progress_bar(unit, total)).set_position(done);
        }
        Notice::Ended => *bar = None,
    }
}

fn say(label: &str, message: &str) {
    match DIRECT.get() {
        Some(stderr) => write_line(stderr, label, message),
        None => write_line(io::stderr(), label, message),
    }
}

/// The user's stderr, if this process's own leads to a supervisor, which holds it back for a while.
static DIRECT: OnceLock<File> = OnceLock::new();

/// Sends notes, warnings and progress to `stderr`.
pub(super) fn speak_directly(stderr: File) {
    _ = DIRECT.set(stderr);
}

/// It shows only on a terminal, and is gone before the report or an error is printed.
fn progress_bar(unit: &str, total: Option<u64>) -> ProgressBar {
    let template = match total {
        // Parts differ too much in size for a rate.
        Some(_) if unit == "parts compiled" => "{spinner} {pos}/{len} UNIT, {elapsed}",
        Some(_) => "{wide_bar} {pos}/{len} UNIT, {per_sec:0}, {eta} left",
        None => "{spinner} {pos} UNIT, {per_sec:0}, {elapsed}",
    };
    let style = ProgressStyle::with_template(&template.replace("UNIT", unit));
    let bar = ProgressBar::with_draw_target(total, terminal())
        .with_style(style.expect("the template is well formed"))
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(200));
    }
    bar
}

fn terminal() -> ProgressDrawTarget {
    #[cfg(unix)]
    if let Some(Ok(stderr)) = DIRECT.get().map(File::try_clone) {
        return ProgressDrawTarget::term(console::Term::read_write_pair(io::stdin(), stderr), 20);
    }
    ProgressDrawTarget::stderr()
}
