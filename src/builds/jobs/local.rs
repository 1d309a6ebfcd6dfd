//! Jobs on this machine, several at a time.

use std::num::NonZero;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::{env, io, thread};

use super::step::Round;
use crate::builds::state::State;
use crate::failure::{Failure, Result};
use crate::notice;
use crate::sweep::Journal;

/// Vendors' tools use about this many cores, and tens of gigabytes.
const CORES_PER_JOB: usize = 8;

pub(super) fn run(sweep: &mut Journal, round: &Round, at_once: Option<NonZero<usize>>) -> Result {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let at_once = at_once.map_or((cores / CORES_PER_JOB).max(1), NonZero::get);
    let (mode, arguments) = (round.step.mode(), round.step.arguments(sweep.folder()));
    let no_start = |error: io::Error| Failure::job(format!("a job did not start: {error}"));
    let (sender, ended) = mpsc::channel();
    let start = |id: &String| {
        let mut job = Command::new(this_program()?);
        job.args(&arguments).arg(id).stdin(Stdio::null()).stdout(io::stderr());
        let mut job = job.env_remove("SLURM_ARRAY_JOB_ID").spawn()?;
        let (sender, id) = (sender.clone(), id.clone());
        thread::spawn(move || sender.send((id, job.wait().ok().and_then(|status| status.code()))));
        Ok(())
    };

    let mut waiting = round.ids.iter();
    waiting.by_ref().take(at_once).try_for_each(start).map_err(no_start)?;
    if !round.ids.is_empty() {
        notice::note(format!("{}: {} to do, {at_once} at a time", mode.name(), round.ids.len()));
    }
    for (id, code) in ended.iter().take(round.ids.len()) {
        waiting.next().map(start).transpose().map_err(no_start)?;
        let (label, state) = sweep.update(&id, |point| {
            // A job that was killed early has left the state of an earlier attempt.
            let state = match (code, State::of(point, mode)) {
                (None, _) => State::Interrupted,
                (Some(code), Some(state)) if code == 0 || state.is_failure() => state,
                (Some(_), _) => State::Failed,
            };
            state.give(point, mode);
            (point.label(), state)
        })?;
        notice::note(format!("{label}: {} {state}", mode.name()));
    }
    Ok(())
}

/// On Linux it stays this very program, even if cargo replaces its file between two jobs.
fn this_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { env::current_exe() }
}
