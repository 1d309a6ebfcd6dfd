//! Jobs on a Slurm cluster: one array for each round.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::num::NonZero;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io, thread};

use tempfile::TempDir;

use super::step::Round;
use crate::builds::squeue::{array_of, ask, queue, unfinished};
use crate::builds::state::{MODES, State};
use crate::failure::{Failure, Result};
use crate::files::FileError;
use crate::notice;
use crate::sweep::Journal;

/// Slurm allows a job this much more than its limit, to record that it has run out of time.
const GRACE_MINUTES: u64 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A busy controller fails to answer now and then.
const MAX_SILENCES: u32 = 10;

/// Submits `rounds`, each to start once all earlier tasks of the `chosen` points have ended.
pub(super) fn submit(
    sweep: &mut Journal,
    rounds: &[Round],
    chosen: &[String],
    at_once: Option<NonZero<usize>>,
    options: &[String],
) -> Result {
    let absent = |_| Failure::job("`sbatch` is not on the PATH; it comes with Slurm");
    let sbatch = which::which("sbatch").map_err(absent)?;
    let mut earlier = BTreeSet::new();
    for round in rounds {
        let mode = round.step.mode();
        let points = chosen.iter().filter_map(|id| sweep.point(id));
        let states: Vec<_> = points.filter_map(|point| State::of(point, mode)).collect();
        let mut arrays: Vec<_> =
            states.iter().filter_map(State::task).map(|task| array_of(task).to_owned()).collect();
        if !round.ids.is_empty() {
            let all = sweep.folder().join("slurm");
            let folder = prepare(sweep.folder(), &all, round, at_once)
                .map_err(|error| FileError::new(&all, error))?;
            let mut command = Command::new(&sbatch);
            if !earlier.is_empty() {
                command.arg(format!(
                    "--dependency=afterany:{}",
                    Vec::from_iter(earlier.clone()).join(":")
                ));
            }
            command.args(options).args(["--parsable", "job.sh"]).current_dir(&folder);
            let array = enqueue(sweep, round, &mut command);
            match array {
                Ok(_) => drop(folder.keep()),
                Err(_) => _ = folder.close().and_then(|()| fs::remove_dir(all)),
            }
            arrays.push(array?);
        }
        earlier.extend(arrays);
    }
    Ok(())
}

/// Runs `sbatch`, and gives the array's id.
fn enqueue(
    sweep: &mut Journal,
    Round { step, ids }: &Round,
    sbatch: &mut Command,
) -> Result<String> {
    let mode = step.mode();
    // A task may record a state before its id is known here, and that state must stay.
    let clear = |id: &String| sweep.update(id, |point| point.builds.remove(mode.name()));
    let earlier = ids.iter().map(clear).collect::<std::result::Result<Vec<_>, _>>()?;
    let answer = ask(sbatch);
    for (id, state) in ids.iter().zip(earlier).filter(|_| answer.is_err()) {
        sweep.update(id, |point| {
            point.builds.extend(state.map(|words| (mode.name().into(), words)))
        })?;
    }
    let answer = answer?;
    let array = answer.lines().last().unwrap_or_default().split(';').next().unwrap_or_default();
    let unclear = |_| Failure::job(format!("`sbatch` gave no job's id, but {answer:?}"));
    let array: u64 = array.trim().parse().map_err(unclear)?;
    for (index, id) in ids.iter().enumerate() {
        sweep.update(id, |point| {
            State::of(point, mode)
                .unwrap_or(State::Queued(format!("{array}_{index}")))
                .give(point, mode);
        })?;
    }
    notice::note(format!("{}: {} to do, as Slurm's job {array}", mode.name(), ids.len()));
    Ok(array.to_string())
}

/// A new folder among `all`, with the array's script. It has this program too, which the nodes may not see
/// where it is, and which cargo may replace while the tasks wait.
fn prepare(
    sweep: &Path,
    all: &Path,
    round: &Round,
    at_once: Option<NonZero<usize>>,
) -> io::Result<TempDir> {
    fs::create_dir_all(all)?;
    let prefix = format!("{}-", round.step.mode().name());
    let folder = tempfile::Builder::new().prefix(&prefix).tempdir_in(all)?;
    let (original, program) = (env::current_exe()?, folder.path().join("stencl"));
    fs::hard_link(&original, &program).or_else(|_| fs::copy(&original, &program).map(drop))?;
    fs::write(folder.path().join("job.sh"), script(&program, sweep, round, at_once)?)?;
    Ok(folder)
}

/// No text of the user's is in a directive or a comment, and all of it is quoted in commands.
fn script(
    program: &Path,
    sweep: &Path,
    Round { step, ids }: &Round,
    at_once: Option<NonZero<usize>>,
) -> io::Result<Vec<u8>> {
    let (mode, last) = (step.mode().name(), ids.len() - 1);
    let throttle = at_once.map(|count| format!("%{count}")).unwrap_or_default();
    let minutes = step.time_limit.as_secs().div_ceil(60) + GRACE_MINUTES;
    let head = format!(
        "#!/bin/sh\n\
         # Builds one point of a sweep in each task. Generated by stencl.\n\
         #SBATCH --job-name=stencl-{mode}\n\
         #SBATCH --array=0-{last}{throttle}\n\
         #SBATCH --time={minutes}\n\
         set -eu\n"
    );
    let arguments = step.arguments(sweep);
    let job = [program.as_os_str()].into_iter().chain(arguments.iter().map(AsRef::as_ref));
    let parts: [&[u8]; 8] = [
        head.as_bytes(),
        b"cd ",
        &quoted([env::current_dir()?.as_os_str()])?,
        b"\nset -- ",
        &quoted(ids.iter().map(OsStr::new))?,
        b"\nshift \"$SLURM_ARRAY_TASK_ID\"\nexec ",
        &quoted(job)?,
        b" \"$1\"\n",
    ];
    Ok(parts.concat())
}

fn quoted<'a>(words: impl IntoIterator<Item = &'a OsStr>) -> io::Result<Vec<u8>> {
    shlex::bytes::try_join(words.into_iter().map(OsStr::as_encoded_bytes)).map_err(io::Error::other)
}

/// Returns once no task of the `chosen` points is left in the queue.
pub(super) fn wait(folder: &Path, chosen: &[String]) -> Result {
    let sweep = Journal::open(folder)?;
    let points = chosen.iter().filter_map(|id| sweep.point(id));
    let states: Vec<_> =
        points.flat_map(|point| MODES.map(|mode| State::of(point, mode))).flatten().collect();
    let mut tasks: BTreeSet<_> = states.iter().filter_map(State::task).collect();
    if !tasks.is_empty() {
        notice::note(
            "waiting; if this command is stopped, the jobs go on and record their results",
        );
    }
    let (mut pause, mut silences) = (FIRST_PAUSE, 0);
    while !tasks.is_empty() {
        thread::sleep(pause);
        pause = pause.mul_f64(1.1).min(LONGEST_PAUSE);
        match unfinished(tasks.iter().copied()) {
            Ok(Some(queue)) => {
                silences = 0;
                tasks.retain(|task| queue.contains(*task));
            }
            Ok(None) => return Err(Failure::job("`squeue` is not on the PATH; the jobs go on")),
            Err(failure) if silences == MAX_SILENCES => return Err(failure),
            Err(_) => silences += 1,
        }
    }
    Ok(())
}

/// Whether this process is part of a job that Slurm has cancelled, preempted or timed out. The
/// controller knows that before any process gets a signal.
pub(super) fn is_ending_this_job() -> bool {
    let Ok(job) = env::var("SLURM_JOB_ID") else { return false };
    // The signal may reach `squeue` too, but only once.
    let answer = queue(&job, "%A %T").or_else(|_| queue(&job, "%A %T"));
    let answer = answer.ok().flatten().unwrap_or_default();
    let mut tasks = answer.lines().filter_map(|line| line.trim().split_once(' '));
    tasks.any(|(id, state)| id == job && state != "RUNNING")
}

/// Whether this machine is part of a cluster.
pub(super) fn is_here() -> bool {
    which::which("squeue").is_ok()
}

/// The task of an array that this process is, as `squeue` names it.
pub(super) fn this_task() -> Option<String> {
    let [array, index] = ["SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID"].map(env::var);
    Some(format!("{}_{}", array.ok()?, index.ok()?))
}
