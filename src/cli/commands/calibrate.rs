//! `calibrate`: a board's file with the memory rate that explains a measured time.

use std::path::PathBuf;

use stencl_codegen::Design;
use stencl_manifest::{Size, Target};

use crate::cli::options::DesignOptions;
use crate::cli::report::ReportOptions;
use crate::estimate;
use crate::failure::Result;

#[derive(clap::Args)]
pub(in crate::cli) struct Calibrate {
    #[command(flatten)]
    pub(super) design: DesignOptions,
    /// The size of the frame that was timed [default: the schedule's]
    #[arg(long, value_name = "WxH", required_unless_present = "schedule")]
    size: Option<Size>,
    /// The time in milliseconds that `bench` measured on the board
    #[arg(long, value_parser = positive)]
    ms: f64,
    /// The clock in MHz that the build reached [default: the one that it aimed for]
    #[arg(long, value_parser = positive)]
    mhz: Option<f64>,
    /// The FPGA target [default: the schedule's, or the board's]
    #[arg(long)]
    target: Option<Target>,
    /// The .toml file to write the corrected board to
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    report: ReportOptions,
}

impl Calibrate {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let job = self.design.job(designs, self.size, self.target)?;
        let calibrate =
            self.mhz.into_iter().fold(estimate::Calibrate::new(self.ms), estimate::Calibrate::mhz);
        self.report.print(&calibrate.run(&job, &self.out)?)
    }
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|n| (1e-6..=1e9).contains(n)).ok_or("it takes a number above 0")
}
