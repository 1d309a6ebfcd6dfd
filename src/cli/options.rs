//! Options that several commands share, and the job that they describe.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use stencl_codegen::Design;
use stencl_manifest::{Size, Target};

use super::failure::of_design;
use crate::failure::{Failure, Result};
use crate::job::{Job, ScheduleFile};
use crate::settings::Pair;

impl<V: From<String>> FromStr for Pair<V> {
    type Err = &'static str;

    /// Splits at the first `=`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('=') {
            Some((name, value)) if !name.trim().is_empty() && !value.is_empty() => {
                Ok(Self::new(name, value.to_owned().into()))
            }
            _ => Err("it takes a name, `=` and a value"),
        }
    }
}

/// Gives each of `pairs` to a `method` of `builder`.
pub(super) fn each<T, V>(pairs: Vec<Pair<V>>, builder: T, method: impl Fn(T, &str, V) -> T) -> T {
    pairs.into_iter().fold(builder, |builder, Pair { name, value }| method(builder, &name, value))
}

/// A design and its settings.
#[derive(Clone, clap::Args)]
pub(super) struct DesignOptions {
    /// The design's name, as `list` shows it
    pub design: String,
    /// Set a design parameter or a schedule key, as in vector=8. STAGE.KEY sets it for one stage. Repeat the option for each setting
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<Pair>,
    /// The FPGA board: a name that `boards` lists, or a .toml file
    #[arg(long)]
    pub board: Option<String>,
    /// Take the settings, board, target and size from this file, such as a sweep's best.toml. Other options override it
    #[arg(long, value_name = "FILE")]
    pub schedule: Option<PathBuf>,
}

impl DesignOptions {
    /// The job for one of `designs`, with the command's `--size` and `--target`.
    pub(super) fn job(
        &self,
        designs: &[Design],
        size: Option<Size>,
        target: Option<Target>,
    ) -> Result<Job> {
        Ok(self.configure(Job::named(designs, &self.design).map_err(of_design)?, size, target))
    }

    pub(super) fn configure(&self, job: Job, size: Option<Size>, target: Option<Target>) -> Job {
        let job = each(self.set.clone(), job, Job::set);
        let job = self.board.iter().fold(job, Job::board);
        let job = self.schedule.iter().fold(job, Job::schedule);
        target.into_iter().fold(size.into_iter().fold(job, Job::size), Job::target)
    }

    /// Names the schedule's file in a `failure` that refuses a setting of that file.
    pub(super) fn explain(&self, failure: Failure) -> Failure {
        let (Failure::Usage(message), Some(path)) = (&failure, &self.schedule) else {
            return failure;
        };
        let Ok(file) = ScheduleFile::read(path) else { return failure };
        let keys = file.settings.keys().filter(|key| self.set.iter().all(|own| own.name != **key));
        let board =
            file.board.iter().filter(|_| self.board.is_none()).map(|_| "board `".to_owned());
        if !keys.map(|key| format!("`{key}`")).chain(board).any(|start| message.starts_with(&start))
        {
            return failure;
        }
        let remedy = file.target.map(|target| {
            format!(
                ", which is for target `{target}`; for another target, sweep again or use --set"
            )
        });
        let (path, remedy) = (path.display(), remedy.unwrap_or_default());
        Failure::usage(format!("{message}. It comes from {path}{remedy}"))
    }
}

#[derive(clap::Args)]
pub(super) struct DeviceOptions {
    /// Where to run: gpu, cpu, fpga, or part of a device's name; or else reference (the interpreter), sim (the FPGA
    /// simulator), csim (the HLS C++), verilator or intel-emu [default: a GPU, or else a CPU, or else reference]
    #[arg(long)]
    device: Option<String>,
    /// The kind of source to run, such as gpu or vitis-hls [default: the one that suits the device]
    #[arg(long)]
    target: Option<Target>,
}

impl DeviceOptions {
    pub(super) fn choose(&self, job: Job) -> Job {
        self.target.into_iter().fold(self.device.iter().fold(job, Job::device), Job::target)
    }
}

/// A design, and where it runs.
#[derive(clap::Args)]
pub(super) struct JobOptions {
    #[command(flatten)]
    pub design: DesignOptions,
    #[command(flatten)]
    device: DeviceOptions,
    /// Run this .aocx or .xclbin. Given a folder, find the one in it that fits the device and --set
    #[arg(long, value_name = "FILE", conflicts_with = "target")]
    binary: Option<PathBuf>,
    /// The binary's manifest [default: the one beside it that fits]
    #[arg(long, value_name = "FILE", requires = "binary")]
    manifest: Option<PathBuf>,
    /// Choose the build with performance counters from the folder of --binary
    #[arg(long, requires = "binary", conflicts_with = "manifest")]
    profiling: bool,
    /// With --device verilator, write every signal into this .vcd file
    #[arg(long, value_name = "FILE", conflicts_with = "binary")]
    waveform: Option<PathBuf>,
}

impl JobOptions {
    pub(super) fn job(&self, designs: &[Design]) -> Result<Job> {
        let job =
            self.device.choose(self.design.job(designs, None, None)?).profiling(self.profiling);
        let job = self.waveform.iter().fold(job, Job::waveform);
        Ok(self.manifest.iter().fold(self.binary.iter().fold(job, Job::binary), Job::manifest))
    }
}

#[derive(clap::Args)]
pub(super) struct ArgumentOptions {
    /// Give a run-time argument. Repeat the option for each argument
    #[arg(long, value_name = "NAME=VALUE")]
    arg: Vec<Pair>,
}

impl ArgumentOptions {
    pub(super) fn give(&self, job: Job) -> Job {
        each(self.arg.clone(), job, Job::arg)
    }
}

pub(super) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds =
        text.trim().trim_end_matches('s').parse().ok().filter(|s| (1e-9..=1e8).contains(s));
    seconds.map(Duration::from_secs_f64).ok_or("it takes a number of seconds above 0")
}
