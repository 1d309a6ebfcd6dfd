//! `run`: a design on files.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::Serialize;
use stencl_codegen::Design;
use stencl_manifest::Size;

use crate::cli::device::{DeviceOptions, Setup};
use crate::cli::failure::Result;
use crate::cli::options::{DesignOptions, Pair};
use crate::cli::ports::{self, ArgumentOptions, Inputs, Outputs};
use crate::cli::report::{self, ReportOptions};

#[derive(clap::Args)]
pub(in crate::cli) struct Run {
    #[command(flatten)]
    design: DesignOptions,
    /// Read an input port from a PNG, TIFF, PGM, JPEG or .npy file
    #[arg(long = "in", value_name = "PORT=FILE", num_args = 1..)]
    inputs: Vec<Pair>,
    /// Write an output port to a PNG, TIFF, PGM or .npy file
    #[arg(long = "out", value_name = "PORT=FILE", num_args = 1..)]
    outputs: Vec<Pair>,
    #[command(flatten)]
    arguments: ArgumentOptions,
    #[command(flatten)]
    device: DeviceOptions,
    #[command(flatten)]
    report: ReportOptions,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    setup: Setup,
    size: Size,
    outputs: BTreeMap<String, PathBuf>,
}

impl Run {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let design = self.design.choose(designs)?;
        let interface = design.interface()?;
        let arguments = self.arguments.bind(&interface)?;
        let inputs = Inputs::check(&interface, &self.inputs)?;
        let outputs = Outputs::check(&interface, &self.outputs)?;

        let (frames, losses) = inputs.read()?;
        let runner = self.device.load(&design)?;
        let results = runner.run(&ports::bind(&arguments, &frames))?;
        losses.iter().for_each(report::note);
        let outputs = outputs.write(&results)?.into_iter().collect();
        self.report.print(&Report { setup: runner.setup(), size: frames[0].1.size(), outputs })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "ran {} at {}", self.setup, self.size)?;
        self.outputs.values().try_for_each(|file| writeln!(f, "wrote {}", file.display()))
    }
}
