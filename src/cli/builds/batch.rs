//! The builds of a sweep's chosen points.

use std::num::NonZero;
use std::path::{self, Path};
use std::time::Duration;

use stencl_codegen::Design;
use stencl_codegen::fpga::Mode;

use super::job::Step;
use super::state::{self, State};
use super::{Compiler, Goal, Standing, choice, local, slurm};
use crate::cli::device::generate;
use crate::cli::failure::{Failure, Result};
use crate::cli::report::ReportOptions;
use crate::files::FileError;
use crate::sweep::Sweep;

const DEFAULT_BEST: usize = 3;
const HOUR: Duration = Duration::from_secs(3600);

#[derive(clap::Args)]
#[group(conflicts_with = "out")]
#[command(next_help_heading = "Options for a sweep")]
pub(in crate::cli) struct BatchOptions {
    /// Build the N fastest points, those of the Pareto front first [default: 3, without --point]
    #[arg(long, value_name = "N")]
    best: Option<NonZero<usize>>,
    /// Build the point with this id, or all with settings such as vector=8,burst=16
    #[arg(long)]
    point: Vec<String>,
    /// How many jobs run at once [default: one for every eight cores; on Slurm, any number]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// For each job, such as 90min or 18h [default: 12h for a bitstream, or else 1h]
    #[arg(long, value_name = "TIME", value_parser = time_limit)]
    time_limit: Option<Duration>,
    /// Submit the jobs to Slurm as arrays
    #[arg(long)]
    slurm: bool,
    /// Pass an option to sbatch, as in --sbatch=--mem=64G
    #[arg(long, value_name = "OPTION", requires = "slurm", allow_hyphen_values = true)]
    sbatch: Vec<String>,
    /// Return once the jobs are queued
    #[arg(long, requires = "slurm")]
    detach: bool,
}

/// One mode's jobs. A round starts when the one before it has ended.
pub(super) struct Round {
    pub step: Step,
    pub ids: Vec<String>,
}

fn time_limit(text: &str) -> std::result::Result<Duration, &'static str> {
    let limit =
        humantime::parse_duration(text).map_err(|_| "it takes a time such as 90min or 18h")?;
    let is_sane = (Duration::from_secs(1)..=365 * 24 * HOUR).contains(&limit);
    is_sane.then_some(limit).ok_or("it must be from a second to a year")
}

impl BatchOptions {
    /// Builds for `goal`, or else reports and then hardware for the points that survive them.
    pub(in crate::cli) fn run(
        self,
        folder: &Path,
        goal: Option<Goal>,
        designs: &[Design],
        report: &ReportOptions,
    ) -> Result {
        let mut sweep = Sweep::open(folder)?;
        if !sweep.study().target.is_fpga() {
            let target = sweep.study().target;
            return Err(Failure::usage(format!("the sweep is for `{target}`, which is no FPGA")));
        }
        let default = if self.point.is_empty() { DEFAULT_BEST } else { 0 };
        let ids = choice::choose(&sweep, &self.point, self.best.map_or(default, NonZero::get))?;
        sweep.check_reports()?;
        let steps = match goal {
            Some(goal) => vec![self.step(goal, false)],
            None => vec![self.step(Goal::Report, false), self.step(Goal::Hardware, true)],
        };
        let rounds = steps.iter().map(|&step| self.round(&sweep, designs, step, &ids));
        let rounds: Vec<_> = rounds.collect::<Result<_>>()?;
        state::settle(&mut sweep)?;

        let absolute = path::absolute(folder).map_err(|error| FileError::new(folder, error))?;
        if self.slurm {
            slurm::submit(&mut Sweep::open(&absolute)?, &rounds, &ids, self.jobs, &self.sbatch)?;
            if !self.detach {
                slurm::wait(folder, &ids)?;
            }
        } else {
            rounds.iter().try_for_each(|round| local::run(&mut sweep, round, self.jobs))?;
        }

        let mut sweep = Sweep::open(folder)?;
        state::settle(&mut sweep)?;
        sweep.write_reports()?;
        report.print(&Standing::of(&sweep, |point| ids.contains(&point.id)))?;
        check_outcomes(&sweep, &steps, &ids)
    }

    fn step(&self, mode: Goal, survivors: bool) -> Step {
        let hours = if matches!(mode, Goal::Hardware | Goal::Profile) { 12 } else { 1 };
        Step { mode, time_limit: self.time_limit.unwrap_or(hours * HOUR), survivors }
    }

    /// Checks that the points can be built, and leaves out those that are, or that Slurm has. Each
    /// job writes its own files.
    fn round(
        &self,
        sweep: &Sweep,
        designs: &[Design],
        step: Step,
        ids: &[String],
    ) -> Result<Round> {
        let mut round = Round { step, ids: Vec::new() };
        let lost = state::lost(sweep)?;
        for point in ids.iter().filter_map(|id| sweep.point(id)) {
            let generated =
                generate(&sweep.study().design_at(designs, point)?, sweep.study().target)?;
            let state = State::of(point, step.mode());
            let is_lost = lost.iter().any(|(id, mode, _)| *id == point.id && *mode == step.mode());
            if state.as_ref().and_then(State::task).is_some() && !is_lost && slurm::is_here() {
                continue;
            }
            let compiler = Compiler::new(&sweep.folder_of(&point.id), generated, step.mode());
            if state == Some(State::Built) && compiler.product().exists() {
                continue;
            }
            drop(compiler.drafts()?);
            // A cluster's tools may be on its nodes alone.
            if !self.slurm {
                compiler.check()?;
            }
            round.ids.push(point.id.clone());
        }
        Ok(round)
    }
}

fn check_outcomes(sweep: &Sweep, steps: &[Step], ids: &[String]) -> Result {
    let builds = steps.iter().flat_map(|step| ids.iter().map(|id| (id, step.mode())));
    let has_failed = |&(id, mode): &(&String, Mode)| {
        sweep.point(id).and_then(|point| State::of(point, mode)).is_some_and(|s| s.is_failure())
    };
    let failed: Vec<_> = builds.filter(has_failed).collect();
    let Some(&(id, mode)) = failed.first() else { return Ok(()) };
    let (count, log) = (failed.len(), state::log_of(sweep, id, mode));
    Err(Failure::job(format!(
        "{count} of the builds did not finish; the first left {}",
        log.display()
    )))
}
