//! `verify`: a device against the reference.

use std::path::PathBuf;

use stencl_codegen::Design;
use stencl_manifest::Size;

use crate::cli::options::{ArgumentOptions, JobOptions, each};
use crate::cli::report::ReportOptions;
use crate::failure::Result;
use crate::settings::Pair;
use crate::verify::{self, Data};

#[derive(clap::Args)]
pub(in crate::cli) struct Verify {
    #[command(flatten)]
    pub(super) job: JobOptions,
    /// Read an input port from this file [default: test data that stencl makes up]
    #[arg(long = "in", value_name = "PORT=FILE", num_args = 1.., conflicts_with_all = ["seed", "data"])]
    inputs: Vec<Pair<PathBuf>>,
    /// The size of the test data, or of a text file. Repeat the option for more sizes [default: several, from 1x1 up]
    #[arg(long, value_name = "WxH")]
    size: Vec<Size>,
    /// The kinds of test data to try [default: all]
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    data: Vec<Data>,
    /// The seed of the test data
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Also say where an integer or a fixed-point number first overflows
    #[arg(long)]
    overflow: bool,
    /// Also give the error against the design with this parameter, such as its float version
    #[arg(long, value_name = "KEY=VALUE")]
    against: Vec<Pair>,
    #[command(flatten)]
    arguments: ArgumentOptions,
    #[command(flatten)]
    report: ReportOptions,
}

impl Verify {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let job = self.arguments.give(self.job.job(designs)?);
        let verify = verify::Verify::new().seed(self.seed).overflow(self.overflow);
        let verify = each(self.inputs, verify, verify::Verify::input);
        let verify = each(self.against, verify, verify::Verify::against);
        let verify = self.size.into_iter().fold(verify, verify::Verify::size);
        let report = self.data.into_iter().fold(verify, verify::Verify::data).run(&job)?;
        self.report.print(&report)?;
        report.check()
    }
}
