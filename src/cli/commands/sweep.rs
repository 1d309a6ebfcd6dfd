//! `sweep`: many schedules and parameters of a design, estimated on a board or timed on a device.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use stencl_codegen::Design;
use stencl_manifest::{Size, Target};

use crate::cli::failure::of_design;
use crate::cli::options::{ArgumentOptions, DesignOptions, each, seconds};
use crate::cli::report::ReportOptions;
use crate::failure::Result;
use crate::job::Job;
use crate::settings::Pair;
use crate::sweep::{Figure, Sweep, Workers};

#[derive(clap::Args)]
pub(in crate::cli) struct Sweeping {
    #[command(flatten)]
    pub(super) design: DesignOptions,
    /// Time the points on this device, instead of estimating them for --board. On an FPGA or an emulator, run the binaries that `build` has made in DIR
    #[arg(long, conflicts_with_all = ["board", "resident"])]
    device: Option<String>,
    /// A key and the values to try: a list (burst=4,16), a range (bits=8..12), or doublings (vector=1..64:x2) [default: the usual keys of the target]
    #[arg(long, value_name = "KEY=A,B,C", num_args = 1.., value_parser = axis)]
    vary: Vec<Pair>,
    /// The frame size to estimate or time [default: the schedule's]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// The folder for the results. If it holds a sweep, that goes on where it stopped
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The kind of source, such as verilog [default: the board's, or the one that suits the device]
    #[arg(long)]
    target: Option<Target>,
    /// Leave out the link to the host, for frames that stay on the card
    #[arg(long)]
    resident: bool,
    /// Choose the smallest point that meets this goal, instead of the fastest: 60 for 60 frames/s, or a bound such as max_error=2
    #[arg(long, value_name = "[FIGURE=]BOUND", num_args = 1.., allow_negative_numbers = true, value_parser = goal)]
    goal: Vec<(Figure, f64)>,
    /// The percentage of one resource of the board, or of all, that a point may take [default: luts=70 flip_flops=50 block_rams=80 dsps=80]
    #[arg(long, value_name = "[RESOURCE=]PERCENT", num_args = 1.., allow_negative_numbers = true, conflicts_with = "device", value_parser = cap)]
    cap: Vec<(Option<Figure>, f64)>,
    /// Search for this long instead of timing every point [default: 60 without --vary]
    #[arg(long, value_name = "SECONDS", requires = "device", conflicts_with = "board", value_parser = seconds)]
    budget: Option<Duration>,
    /// Start the search with this setting [default: at the default schedule]
    #[arg(long, value_name = "KEY=VALUE", requires = "device", conflicts_with = "board")]
    start: Vec<Pair>,
    /// Measure each point's error against the design with this parameter [default: the last values of those that vary]
    #[arg(long, value_name = "KEY=VALUE")]
    against: Vec<Pair>,
    /// Read an input port from this file when measuring errors [default: random data]
    #[arg(long = "in", value_name = "PORT=FILE", num_args = 1..)]
    inputs: Vec<Pair<PathBuf>>,
    #[command(flatten)]
    arguments: ArgumentOptions,
    /// How many runs of each point to time
    #[arg(long, default_value = "21", requires = "device", conflicts_with = "board")]
    repeats: NonZero<u16>,
    /// Give up on a point that takes this long to build or to run [default: 120, or less in a search]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Try again the points that failed, were wrong, crashed or timed out
    #[arg(long)]
    retry: bool,
    /// How many points to work on at once [default: one for each core]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    #[command(flatten)]
    report: ReportOptions,
}

impl Sweeping {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let job =
            Workers::register(designs.to_vec()).job(&self.design.design).map_err(of_design)?;
        let job = self.arguments.give(self.design.configure(job, self.size, self.target));
        let job = self.device.into_iter().fold(job, Job::device);

        let sweep = Sweep::new(self.out)
            .resident(self.resident)
            .retry(self.retry)
            .repeats(self.repeats.get());
        let sweep = self.vary.iter().fold(sweep, |sweep, axis| sweep.vary(&axis.name, &axis.value));
        let sweep = self.goal.into_iter().fold(sweep, |sweep, (of, bound)| sweep.goal(of, bound));
        let sweep = self.cap.into_iter().fold(sweep, |sweep, (named, percent)| {
            let resources = named.as_ref().map_or(&Figure::RESOURCES[..], std::slice::from_ref);
            resources.iter().fold(sweep, |sweep, &resource| sweep.cap(resource, percent / 100.0))
        });
        let sweep = each(self.start, sweep, Sweep::start);
        let sweep = each(self.against, sweep, Sweep::against);
        let sweep = each(self.inputs, sweep, Sweep::input);
        let sweep = self.budget.into_iter().fold(sweep, Sweep::budget);
        let sweep = self.timeout.into_iter().fold(sweep, Sweep::timeout);
        self.report.print(&self.jobs.into_iter().fold(sweep, Sweep::jobs).run(&job)?)
    }
}

fn goal(text: &str) -> Result<(Figure, f64), &'static str> {
    let (figure, bound) = bound(text, &["fps", "frames/s"])
        .ok_or("it takes frames/s, as in 60, or one of fps, seconds, rms_error and max_error, as in max_error=2")?;
    Ok((figure.unwrap_or(Figure::Fps), bound))
}

fn cap(text: &str) -> Result<(Option<Figure>, f64), &'static str> {
    bound(text, &["%"])
        .ok_or("it takes a percentage, as in 90, or one of luts, flip_flops, block_rams and dsps, as in dsps=90")
}

/// A number, which may have a figure's name and `=` before it, and one of `units` behind it.
fn bound(text: &str, units: &[&str]) -> Option<(Option<Figure>, f64)> {
    let named = |name: &str| Figure::ALL.iter().copied().find(|known| known.name() == name.trim());
    let (figure, value) = match text.split_once('=') {
        Some((name, value)) => (Some(named(name)?), value.trim()),
        None => (None, text.trim()),
    };
    let number = units.iter().find_map(|unit| value.strip_suffix(unit)).unwrap_or(value);
    Some((figure, number.trim().parse().ok()?))
}

/// The library reads the values.
fn axis(text: &str) -> Result<Pair, &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.trim().is_empty());
    let (key, values) = pair.ok_or("it takes a key, `=` and values, as in vector=1,2,4")?;
    Ok(Pair::new(key, values.to_owned()))
}
