//! `build`: runs a vendor's compiler on a design, or on the chosen points of a sweep.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use stencl_codegen::Design;
use stencl_manifest::{Size, Target};

use crate::builds::jobs::{self, Step};
use crate::builds::{self, Goal};
use crate::cli::options::DesignOptions;
use crate::cli::report::ReportOptions;
use crate::failure::{Failure, Result};
use crate::import;
use crate::sweep::Journal;

#[derive(clap::Args)]
#[command(
    override_usage = "stencl build [OPTIONS] <DESIGN> --out <DIR>\n       stencl build [OPTIONS] <SWEEP>",
    mut_arg("design", |design| design.help("The design's name, or the folder of a sweep"))
)]
pub(in crate::cli) struct Build {
    #[command(flatten)]
    pub(super) design: DesignOptions,
    /// The FPGA target [default: the schedule's, or the board's, or else aoc]
    #[arg(long)]
    target: Option<Target>,
    /// The folder in which a design is generated and built. It is made if it does not exist
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// What to build [default: hardware, or report for verilog; for a sweep, report, and then hardware for the points that pass]
    #[arg(long, value_enum)]
    mode: Option<Goal>,
    /// Build kernels for this frame size only [default: the schedule's, or else any size, given at run time]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    batch: BatchOptions,
}

#[derive(clap::Args)]
#[group(conflicts_with = "out")]
#[command(next_help_heading = "Options for a sweep")]
struct BatchOptions {
    /// Build the N best points, those of the Pareto front first [default: 3, without --point]
    #[arg(long, value_name = "N")]
    best: Option<NonZero<usize>>,
    /// Build the point with this id, or all with settings such as vector=8,burst=16
    #[arg(long)]
    point: Vec<String>,
    /// How many jobs run at once [default: one for every eight cores; on Slurm, any number]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// The longest that each job may take, such as 90min or 18h [default: 12h for a bitstream, or else 1h]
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

#[derive(clap::Args)]
pub(in crate::cli) struct BuildJob {
    #[arg(long)]
    mode: Goal,
    #[arg(long, value_parser = humantime::parse_duration)]
    time_limit: Duration,
    /// Skip a point that its report speaks against
    #[arg(long)]
    survivors: bool,
    sweep: PathBuf,
    point: String,
}

impl Build {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let DesignOptions { design: name, set, board, schedule } = &self.design;
        let folder = Path::new(name);
        let sets_design = !set.is_empty()
            || board.is_some()
            || schedule.is_some()
            || self.target.is_some()
            || self.size.is_some();
        match &self.out {
            Some(out) => {
                let job = self.design.job(designs, self.size, self.target)?;
                let furthest = Goal::furthest(job.choice()?.fpga_target(job.target)?);
                self.report.print(&builds::build(&job, self.mode.unwrap_or(furthest), out)?)
            }
            None if !Journal::is_in(folder) => {
                let manifest = import::manifest_of(folder);
                let remedy = match manifest.and_then(|own| import::report_command(&own, folder)) {
                    Some(command) => format!("to build what `gen` wrote there, run `{command}`"),
                    None => "to build a design, give --out DIR".to_owned(),
                };
                Err(Failure::usage(format!("{name:?} is not the folder of a sweep; {remedy}")))
            }
            None if sets_design => Err(Failure::usage(
                "a sweep has its own --set, --board, --target and --size, so leave those out",
            )),
            None => {
                let BatchOptions { best, point, jobs, time_limit, slurm, sbatch, detach } =
                    self.batch;
                let batch =
                    jobs::BatchOptions { best, point, jobs, time_limit, slurm, sbatch, detach };
                let (overview, outcome) = batch.run(folder, self.mode, designs)?;
                self.report.print(&overview).and(outcome)
            }
        }
    }
}

impl BuildJob {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let Self { mode, time_limit, survivors, sweep, point } = self;
        jobs::BuildJob { step: Step { mode, time_limit, survivors }, sweep, point }.run(designs)
    }
}

fn time_limit(text: &str) -> Result<Duration, &'static str> {
    let limit =
        humantime::parse_duration(text).map_err(|_| "it takes a time such as 90min or 18h")?;
    let is_sane = (Duration::from_secs(1)..=Duration::from_hours(365 * 24)).contains(&limit);
    is_sane.then_some(limit).ok_or("it must be from a second to a year")
}
