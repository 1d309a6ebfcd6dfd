//! `sim`: where the cycles of one frame go.

use stencl_codegen::Design;
use stencl_manifest::{Size, Target};

use crate::cli::options::{ArgumentOptions, DesignOptions};
use crate::cli::report::ReportOptions;
use crate::failure::Result;
use crate::simulate::Simulate;

#[derive(clap::Args)]
pub(in crate::cli) struct Sim {
    #[command(flatten)]
    pub(super) design: DesignOptions,
    /// The frame size. The kernels are for this size only, as with `gen --size` [default: the schedule's]
    #[arg(long, value_name = "WxH", required_unless_present = "schedule")]
    size: Option<Size>,
    /// The FPGA target [default: the schedule's, or the board's, or else aoc]
    #[arg(long)]
    target: Option<Target>,
    #[command(flatten)]
    arguments: ArgumentOptions,
    #[command(flatten)]
    report: ReportOptions,
}

impl Sim {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let job = self.arguments.give(self.design.job(designs, self.size, self.target)?);
        self.report.print(&Simulate::new().run(&job)?)
    }
}
