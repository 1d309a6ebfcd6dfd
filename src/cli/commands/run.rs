//! `run`: a design on files.

use std::path::{Path, PathBuf};
use std::time::Duration;

use stencl_codegen::Design;
use stencl_host::Policy;
use stencl_manifest::Size;

use crate::cli::options::{ArgumentOptions, JobOptions, each, seconds};
use crate::cli::report::ReportOptions;
use crate::failure::{Failure, Result};
use crate::files::video::PIPE;
use crate::notice;
use crate::run::{self, ColourRange, Matrix, PixelFormat, Planes};
use crate::settings::Pair;

#[derive(clap::Args)]
pub(in crate::cli) struct Run {
    #[command(flatten)]
    pub(super) job: JobOptions,
    /// Read an input port from a PNG, TIFF, PGM, JPEG, .npy, text, .cube or .rctd file, from a video (.y4m, .yuv,
    /// .nv12, .rgb or .raw), from numbered pictures (in%04d.png), or from stdin (-)
    #[arg(long = "in", value_name = "PORT=FILE", num_args = 1..)]
    inputs: Vec<Pair<PathBuf>>,
    /// Write an output port to any of those but JPEG and .cube, or to stdout (-)
    #[arg(long = "out", value_name = "PORT=FILE", num_args = 1..)]
    outputs: Vec<Pair<PathBuf>>,
    #[command(flatten)]
    arguments: ArgumentOptions,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    stream: StreamOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Video")]
struct StreamOptions {
    /// The frame size of raw video, or of text with one number to a line
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// The layout of raw input, as ffmpeg names it [default: by the file's name, or yuv420p]
    #[arg(long, value_name = "FORMAT", requires = "size")]
    pixel_format: Option<PixelFormat>,
    /// The layout of the videos that are written [default: by the file's name, or the input's]
    #[arg(long, value_name = "FORMAT")]
    out_pixel_format: Option<PixelFormat>,
    /// The matrix that converts between YUV and RGB [default: bt709 for HD sizes and above, and bt601 below]
    #[arg(long, value_enum, ignore_case = true)]
    matrix: Option<Matrix>,
    /// The levels of black and white in YUV [default: the input's, or limited]
    #[arg(long, value_enum, ignore_case = true)]
    range: Option<ColourRange>,
    /// What a design of one channel takes of a colour video
    #[arg(long, value_enum, default_value_t = Planes::Luma)]
    planes: Planes,
    /// Whether reading, transfers, kernels and writing overlap
    #[arg(long, value_enum, default_value_t = PolicyName::Async)]
    policy: PolicyName,
    /// How many frames each device may work on at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=64))]
    in_flight: u8,
    /// Share the frames with this device too
    #[arg(long, value_name = "DEVICE", conflicts_with = "binary")]
    also: Vec<String>,
    /// Fail when one launch or transfer takes longer
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_limit: Option<Duration>,
    /// Write a timeline of all transfers and kernels, which Perfetto can open
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum PolicyName {
    #[value(alias = "synchronous")]
    Sync,
    #[value(alias = "asynchronous")]
    Async,
}

impl Run {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let job = self.arguments.give(self.job.job(designs)?);
        let to_stdout = self.outputs.iter().any(|output| output.value == Path::new(PIPE));
        if to_stdout && self.report.is_json() {
            return Err(Failure::usage("--json and a video cannot both go to stdout"));
        }
        let run = each(self.inputs, self.stream.into_run(), run::Run::input);
        let report = each(self.outputs, run, run::Run::output).run(&job)?;
        if to_stdout {
            notice::note(report.headline());
            return Ok(());
        }
        self.report.print(&report)
    }
}

impl StreamOptions {
    fn into_run(self) -> run::Run {
        let run = run::Run::new().planes(self.planes).in_flight(self.in_flight);
        let run = run.policy(match self.policy {
            PolicyName::Sync => Policy::Synchronous,
            PolicyName::Async => Policy::Asynchronous,
        });
        let run = self.size.into_iter().fold(run, run::Run::size);
        let run = self.pixel_format.into_iter().fold(run, run::Run::pixel_format);
        let run = self.out_pixel_format.into_iter().fold(run, run::Run::out_pixel_format);
        let run = self.matrix.into_iter().fold(run, run::Run::matrix);
        let run = self.range.into_iter().fold(run, run::Run::range);
        let run = self.also.into_iter().fold(run, run::Run::also);
        let run = self.time_limit.into_iter().fold(run, run::Run::time_limit);
        self.trace.into_iter().fold(run, run::Run::trace)
    }
}
