//! How a command ends when it fails: one line and an exit status.

use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::error::{ContextKind, ErrorKind};
use stencl_manifest::Frame;

use super::report;
use crate::failure::{Failure, Result};

/// Prints the line, and gives the status.
pub(super) fn exit(failure: Failure) -> ExitCode {
    report::error(&failure);
    ExitCode::from(match failure {
        Failure::Job(_) => 1,
        Failure::Usage(_) => 2,
    })
}

/// A frame that finds no memory panics. Here that becomes a failure, whichever thread it was on.
pub(super) fn catching_lack_of_memory(command: impl FnOnce() -> Result) -> Result {
    static LACK: OnceLock<String> = OnceLock::new();
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| match panic.payload_as_str() {
        Some(text) if text.starts_with(Frame::NO_MEMORY) => _ = LACK.set(text.to_owned()),
        _ if LACK.get().is_some() => {}
        _ => usual(panic),
    }));
    panic::catch_unwind(AssertUnwindSafe(command)).unwrap_or_else(|cause| match LACK.get() {
        Some(lack) => Err(Failure::job(lack)),
        None => panic::resume_unwind(cause),
    })
}

/// Keeps clap's complaint and its tips, and drops the summary of usage that follows them.
pub(super) fn of_usage(error: &clap::Error) -> Failure {
    if error.kind() == ErrorKind::InvalidUtf8
        && let Some(word) = std::env::args_os().skip(1).find(|word| word.to_str().is_none())
    {
        return Failure::Usage(format!(
            "{word:?} is not UTF-8; if it names a file, rename that or link to it"
        ));
    }
    let text = error.to_string();
    let is_summary = |part: &str| part.starts_with("Usage:") || part.starts_with("For more");
    let parts = text.trim_start_matches("error: ").split("\n\n").map(str::trim);
    let mut parts: Vec<_> = parts.take_while(|part| !is_summary(part)).collect();
    let stray = error.get(ContextKind::InvalidArg).map(ToString::to_string);
    parts.extend(stray.and_then(|word| tip(error.kind(), &word)));
    Failure::Usage(parts.join("; "))
}

/// What the user may have meant by the argument that clap complains of.
fn tip(kind: ErrorKind, argument: &str) -> Option<&'static str> {
    match kind {
        ErrorKind::UnknownArgument if argument.contains('=') => {
            Some("tip: each NAME=VALUE needs its own option, as in --set a=1 --set b=2")
        }
        ErrorKind::ValueValidation if argument.contains("PORT=FILE") => {
            Some("tip: each file needs its port, as in --in src=a.png --out dst=b.png")
        }
        _ => None,
    }
}

/// Adds to the failure to find a design, where the user may mean one of the crate in this folder.
pub(super) fn of_design(failure: Failure) -> Failure {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    match failure {
        Failure::Usage(text) if program.ends_with("stencl") && Path::new("Cargo.toml").exists() => {
            Failure::Usage(
                text + "; for this crate's own designs, write `cargo run --` for `stencl`",
            )
        }
        other => other,
    }
}
