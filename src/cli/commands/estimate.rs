//! `estimate`: a design's time and area on a board, from the model.

use stencl_codegen::Design;
use stencl_manifest::{Size, Target};

use crate::cli::options::{ArgumentOptions, DesignOptions};
use crate::cli::report::ReportOptions;
use crate::estimate::Estimate;
use crate::failure::Result;

#[derive(clap::Args)]
pub(in crate::cli) struct Estimation {
    #[command(flatten)]
    pub(super) design: DesignOptions,
    /// The frame size. The kernels are for this size only, as with `gen --size` [default: the schedule's]
    #[arg(long, value_name = "WxH", required_unless_present = "schedule")]
    size: Option<Size>,
    /// The FPGA target [default: the schedule's, or the board's]
    #[arg(long)]
    target: Option<Target>,
    #[command(flatten)]
    arguments: ArgumentOptions,
    /// Leave out the link to the host, for frames that stay on the card
    #[arg(long)]
    resident: bool,
    #[command(flatten)]
    report: ReportOptions,
}

impl Estimation {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let job = self.arguments.give(self.design.job(designs, self.size, self.target)?);
        self.report.print(&Estimate::new().resident(self.resident).run(&job)?)
    }
}
