//! `bench`: a design's kernel time against a copy of its bytes.

use stencl_codegen::Design;
use stencl_manifest::Size;

use crate::bench;
use crate::cli::options::{ArgumentOptions, JobOptions};
use crate::cli::report::ReportOptions;
use crate::failure::Result;

#[derive(clap::Args)]
pub(in crate::cli) struct Bench {
    #[command(flatten)]
    pub(super) job: JobOptions,
    /// The frame size to time [default: the binary's or the schedule's, or else a large one such as 4096x4096]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    /// How many runs to time, after one to warm up [default: 21, or 5 with an iterate_until]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    repeats: Option<u16>,
    #[command(flatten)]
    arguments: ArgumentOptions,
    #[command(flatten)]
    report: ReportOptions,
}

impl Bench {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let job = self.arguments.give(self.job.job(designs)?);
        let bench = self.size.into_iter().fold(bench::Bench::new(), bench::Bench::size);
        let bench = self.repeats.into_iter().fold(bench, bench::Bench::repeats);
        self.report.print(&bench.run(&job)?)
    }
}
