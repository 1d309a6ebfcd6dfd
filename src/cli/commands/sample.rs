//! `sample`: writes the inputs that a design makes up for itself.

use std::path::PathBuf;

use stencl_codegen::Design;
use stencl_manifest::Size;

use crate::cli::options::{ArgumentOptions, DesignOptions, each};
use crate::cli::report::ReportOptions;
use crate::failure::Result;
use crate::sample::Sampling;
use crate::settings::Pair;

#[derive(clap::Args)]
pub(in crate::cli) struct Sample {
    #[command(flatten)]
    pub(super) design: DesignOptions,
    /// The size of the frame that the inputs are for
    #[arg(long, value_name = "WxH")]
    size: Size,
    /// Write this input port to this file. A .rctd file holds several ports
    #[arg(long = "out", value_name = "PORT=FILE", num_args = 1.., required = true)]
    outputs: Vec<Pair<PathBuf>>,
    /// The seed for the random parts of the data
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    arguments: ArgumentOptions,
    #[command(flatten)]
    report: ReportOptions,
}

impl Sample {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let job = self.arguments.give(self.design.job(designs, None, None)?);
        let sampling = each(self.outputs, Sampling::new(self.size), Sampling::output);
        self.report.print(&sampling.seed(self.seed).run(&job)?)
    }
}
