//! One build of one point, within a time limit.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use humantime::format_duration;
use stencl_codegen::Design;
use stencl_codegen::fpga::Mode;

use super::state::{self, State};
use super::tether::Tether;
use super::{Compiler, Ending, Goal, join, slurm};
use crate::cli::failure::{Failure, Result};
use crate::cli::report;
use crate::files::FileError;
use crate::sweep::Sweep;

#[derive(clap::Args)]
pub(in crate::cli) struct Job {
    #[command(flatten)]
    step: Step,
    sweep: PathBuf,
    point: String,
}

/// What all jobs of one round have in common.
#[derive(Clone, Copy, clap::Args)]
pub(super) struct Step {
    #[arg(long)]
    pub mode: Goal,
    #[arg(long, value_parser = humantime::parse_duration)]
    pub time_limit: Duration,
    /// Skip a point that its report speaks against
    #[arg(long)]
    pub survivors: bool,
}

impl Step {
    pub(super) fn mode(self) -> Mode {
        self.mode.into()
    }

    /// This program's arguments for a job, less the point's id, which comes last.
    pub(super) fn arguments(self, sweep: &Path) -> Vec<OsString> {
        let limit = format!("{}ms", self.time_limit.as_millis());
        let words = ["build-job", "--mode", self.mode().name(), "--time-limit", &limit];
        let words = words.into_iter().chain(self.survivors.then_some("--survivors")).chain(["--"]);
        words.map(OsString::from).chain([sweep.into()]).collect()
    }
}

impl Job {
    pub(in crate::cli) fn run(self, designs: &[Design]) -> Result {
        let Self { step, point: id, .. } = &self;
        let mode = step.mode();
        let mut sweep = Sweep::open(&self.sweep)?;
        let path = state::log_of(&sweep, id, mode);
        let in_log = |error| FileError::new(&path, error);
        fs::create_dir_all(sweep.folder_of(id)).map_err(in_log)?;
        let mut log = File::options().append(true).create(true).open(&path).map_err(in_log)?;
        // A second job for the same build waits here, and then finds nothing to make.
        log.lock().map_err(in_log)?;

        let outcome =
            match sweep.update(id, |point| state::objection(point))?.filter(|_| step.survivors) {
                Some(reason) => Ok(State::Skipped(reason)),
                None => self.build(&mut sweep, designs, &log),
            };
        let state = match &outcome {
            Ok(state) => state.clone(),
            // Slurm signals one process after another, so the compiler may well die first.
            Err(_) if slurm::is_ending_this_job() => State::Interrupted,
            Err(_) => State::Failed,
        };
        sweep.update(id, |point| state.give(point, mode))?;
        if let Err(failure) = &outcome {
            writeln!(log, "error: {failure}").map_err(in_log)?;
        }
        refresh(&mut sweep);
        match state.is_failure() {
            true => {
                Err(Failure::job(format!("{id}: {} {state}; see {}", mode.name(), path.display())))
            }
            false => Ok(()),
        }
    }

    fn build(&self, sweep: &mut Sweep, designs: &[Design], log: &File) -> Result<State> {
        let (id, mode) = (&self.point, self.step.mode());
        let point = sweep.update(id, |point| {
            State::Running(slurm::this_task()).give(point, mode);
            point.clone()
        })?;
        refresh(sweep);
        let study = sweep.study_of(id);
        let generated = study.design_at(designs, &point)?.generate(study.target)?;
        let compiler = Compiler::new(&sweep.folder_of(id), generated, mode);
        let state = within(self.step.time_limit, compiler, log).map_err(Failure::job)??;
        if state == State::Built {
            join::after_build(sweep, designs, id, mode)?;
        }
        Ok(state)
    }
}

/// The journal has the outcome, so reports that cannot be written are no reason to lose a build.
fn refresh(sweep: &mut Sweep) {
    sweep.write_reports().err().into_iter().for_each(report::warn);
}

/// A compile inside this process cannot be stopped, so it gets a thread, which is left behind.
fn within(limit: Duration, compiler: Compiler, mut log: &File) -> io::Result<Result<State>> {
    let tether = Tether::new(log)?;
    let (group, out, errors) = (tether.group, log.try_clone()?, log.try_clone()?);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        sender.send(
            compiler.run(|make| group.admit(make.stdin(Stdio::null()).stdout(out).stderr(errors))),
        )
    });
    match receiver.recv_timeout(limit) {
        Ok(outcome) => {
            tether.release(matches!(outcome, Ok(Ending::Built)));
            Ok(outcome.map(|ending| match ending {
                Ending::Built => State::Built,
                Ending::Killed => State::Interrupted,
            }))
        }
        Err(RecvTimeoutError::Disconnected) => Err(io::Error::other("the compile crashed")),
        Err(RecvTimeoutError::Timeout) => {
            drop(tether);
            writeln!(log, "error: it was stopped after {}", format_duration(limit))?;
            Ok(Ok(State::TimedOut))
        }
    }
}
