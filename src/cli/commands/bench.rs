//! `bench`: a design's kernel time against a copy of its bytes.

use std::fmt;

use serde::Serialize;
use stencl_codegen::Design;
use stencl_manifest::Size;

use crate::cli::arguments::ArgumentOptions;
use crate::cli::device::Setup;
use crate::cli::failure::Result;
use crate::cli::job::JobOptions;
use crate::cli::ports;
use crate::cli::report::{self, ReportOptions};
use crate::cli::sizes;
use crate::cli::times::{median, sorted_ms};

/// Flat and with layers. A design with lengths of its own does far more for each pixel.
const USUAL_SIZES: [[Size; 2]; 2] = [
    [Size::new(4096, 4096), Size::new(256, 256).with_layers(256)],
    [Size::new(1024, 1024), Size::new(128, 128).with_layers(128)],
];

#[derive(clap::Args)]
pub(in crate::cli) struct Bench {
    #[command(flatten)]
    job: JobOptions,
    /// The size of the random data [default: the binary's or the schedule's, or else 4096x4096, or 256x256x256 with layers; less with a #[shape]]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// How many runs to time, after one to warm up
    #[arg(long, default_value_t = 21, value_parser = clap::value_parser!(u16).range(1..))]
    repeats: u16,
    #[command(flatten)]
    arguments: ArgumentOptions,
    #[command(flatten)]
    report: ReportOptions,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    setup: Setup,
    size: Size,
    repeats: usize,
    clock: &'static str,
    /// The fewest that the design must read and write.
    bytes: usize,
    median_ms: f64,
    min_ms: f64,
    max_ms: f64,
    copy_ms: f64,
    share_of_copy: f64,
}

impl Bench {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let mut job = self.job.choose(designs, &self.arguments)?;
        job.design = job.design.with_unchecked_sums();
        let interface = job.design.interface()?;
        let usual = USUAL_SIZES[usize::from(ports::has_lengths(&interface))]
            [usize::from(ports::has_layers(&interface))];
        let (size, repeats) = (self.size.or(job.size()).unwrap_or(usual), self.repeats.into());
        sizes::check(&interface, size)?;
        let inputs = self.arguments.made_up(&interface, size, 0)?;
        ports::warn(&job.design, &inputs.bindings(), size)?;
        let runner = job.load(&[size], None)?;

        let [read, written] = ports::bytes(&interface, &inputs.bindings(), size)?;
        let (times, clock) = runner.time(&inputs.bindings(), repeats)?;
        let times = sorted_ms(times);
        let copy_ms = median(&sorted_ms(runner.time_copy(read, written, repeats)?));
        self.report.print(&Report {
            setup: runner.setup(),
            size,
            repeats,
            clock,
            bytes: read + written,
            median_ms: median(&times),
            min_ms: times[0],
            max_ms: times[repeats - 1],
            copy_ms,
            share_of_copy: copy_ms / median(&times),
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { setup, size, repeats, clock, min_ms, max_ms, .. } = self;
        writeln!(f, "{setup} at {size}")?;
        let speed = |ms: f64| format!("{ms:.4} ms, {:.2} GB/s", self.bytes as f64 / ms / 1e6);
        let rows = [
            ("median", speed(self.median_ms)),
            ("range", format!("{min_ms:.4} to {max_ms:.4} ms of {clock} time in {repeats} runs")),
            ("copy", speed(self.copy_ms)),
            ("share", format!("{:.1}% of copy bandwidth", 100.0 * self.share_of_copy)),
        ];
        report::table(f, rows.map(|(label, text)| [format!("  {label}"), text]))
    }
}
