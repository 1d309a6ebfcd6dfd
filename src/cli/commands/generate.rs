//! `gen`: a design's files for one target.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::Serialize;
use stencl_codegen::Design;
use stencl_manifest::{Size, Target};

use crate::cli::options::DesignOptions;
use crate::cli::report::ReportOptions;
use crate::failure::Result;
use crate::{import, text};

#[derive(clap::Args)]
pub(in crate::cli) struct Gen {
    #[command(flatten)]
    pub(super) design: DesignOptions,
    #[arg(long, help = format!("The kind of source to write: {} [default: the schedule's, or the board's]", text::list(Target::ALL)))]
    target: Option<Target>,
    /// The folder to write into. It is made if it does not exist
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Write kernels for this frame size only [default: the schedule's, or else any size, given at run time]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    #[command(flatten)]
    report: ReportOptions,
}

#[derive(Serialize)]
struct Report {
    design: String,
    target: Target,
    settings: BTreeMap<String, String>,
    files: Vec<PathBuf>,
    /// The command that builds an FPGA's reports.
    #[serde(skip)]
    next: Option<String>,
}

impl Gen {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let (generated, files) =
            self.design.job(designs, self.size, self.target)?.generate_into(&self.out)?;
        let manifest = generated.manifest;
        self.report.print(&Report {
            next: import::report_command(&manifest, &self.out),
            design: manifest.design,
            target: manifest.target,
            settings: manifest.settings,
            files,
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|file| writeln!(f, "wrote {}", file.display()))?;
        self.next.iter().try_for_each(|command| {
            writeln!(
                f,
                "next: `{command}` synthesises it; the makefile starts with a list of its goals"
            )
        })
    }
}
