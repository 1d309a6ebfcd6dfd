//! Turns every way of running out of memory into one line and status 1.
//!
//! When an allocation fails, Rust, C++, LLVM and PoCL each print their own words and abort, and LLVM
//! replaces any handler of that signal. So under a limit on memory the command runs in a child
//! process, whose parent hears its last words.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use stencl_host::process::{Child, Fork, fork, memory_limit};

use super::{failure, report};
use crate::failure::Failure;

/// What the child prints was not its last words if it outlives them by this long, or prints this much.
const PATIENCE: Duration = Duration::from_secs(5);
const HELD_BYTES: usize = 64 << 10;

/// How they all say it, in lower case. The last is of a thread that gets no stack.
const COMPLAINTS: [&str; 10] = [
    "not enough memory",
    "no memory",
    "out of memory",
    "outofmemory",
    "out_of_host_memory",
    "memory allocation",
    "allocate memory",
    "bad_alloc",
    "failed to map",
    "temporarily unavailable",
];
/// SIGABRT, SIGBUS and SIGSEGV, which end C code that does not check its allocations.
const CRASHES: [i32; 3] = [6, 7, 11];

/// Gives the command's exit status if a child has run it, and none if this process is to.
pub(super) fn supervise() -> Option<ExitCode> {
    let limit = limit()?;
    match fork()? {
        Fork::Child(stderr) => {
            report::speak_directly(stderr);
            None
        }
        Fork::Parent(child) => Some(watch(child, &limit)),
    }
}

/// What would make an allocation fail. Otherwise Linux promises almost any amount.
fn limit() -> Option<String> {
    if let Some((bytes, option)) = memory_limit() {
        return Some(format!("`ulimit {option}` allows {} MB", bytes / 1_000_000));
    }
    let mode = fs::read_to_string("/proc/sys/vm/overcommit_memory").ok()?;
    (mode.trim() == "2").then(|| "the system promises only the memory that it has".to_owned())
}

fn watch(mut child: Child, limit: &str) -> ExitCode {
    let words = last_words(&mut child);
    let status = match child.wait() {
        Ok(status) => status,
        Err(error) => {
            return failure::exit(Failure::job(format!("the command's process is lost: {error}")));
        }
    };
    if let Some(cause) = diagnose(status, &String::from_utf8_lossy(&words)) {
        return failure::exit(Failure::job(format!("{cause}: {limit}")));
    }
    _ = io::stderr().write_all(&words);
    ExitCode::from(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8)
}

/// Passes on what the child prints, until it ends, and gives the rest.
fn last_words(child: &mut Child) -> Vec<u8> {
    let (mut held, mut piece) = (Vec::new(), [0; 4096]);
    loop {
        let is_alive = match child.read_stderr(&mut piece, PATIENCE) {
            Ok(count @ 1..) => {
                held.extend_from_slice(&piece[..count]);
                held.len() > HELD_BYTES
            }
            Err(error) if [ErrorKind::TimedOut, ErrorKind::Interrupted].contains(&error.kind()) => {
                true
            }
            _ => return held,
        };
        if is_alive {
            _ = io::stderr().write_all(&held);
            held.clear();
        }
    }
}

/// What to say in place of the child's last `words`, if memory has ended it.
fn diagnose(status: ExitStatus, words: &str) -> Option<String> {
    let is_orderly =
        status.code() == Some(1) && words.starts_with("error: ") && words.lines().count() == 1;
    let lower = words.to_lowercase();
    match status.signal() {
        _ if status.success() || is_orderly => None,
        _ if COMPLAINTS.iter().any(|complaint| lower.contains(complaint)) => {
            Some("out of memory".to_owned())
        }
        Some(signal) if CRASHES.contains(&signal) => {
            let said = words.lines().find(|line| !line.trim().is_empty());
            let said = said.map(|line| format!(" after {line:?}")).unwrap_or_default();
            Some(format!("probably out of memory, since signal {signal} ended the command{said}"))
        }
        _ => None,
    }
}
