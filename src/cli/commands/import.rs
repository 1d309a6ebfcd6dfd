//! `import`: reads a vendor's reports, and gives their figures to a sweep.

use std::path::PathBuf;

use stencl_codegen::Design;

use crate::cli::report::ReportOptions;
use crate::failure::Result;
use crate::sweep::Journal;
use crate::{builds, import};

#[derive(clap::Args)]
pub(in crate::cli) struct Import {
    /// The report files of one build, or its folder. Given a sweep's folder, read the builds of all its points
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Give the figures to a point of the sweep in this folder
    #[arg(long, value_name = "DIR", requires = "point")]
    sweep: Option<PathBuf>,
    /// That point: its id, or settings such as vector=8,burst=16
    #[arg(long, requires = "sweep")]
    point: Option<String>,
    #[command(flatten)]
    report: ReportOptions,
}

impl Import {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let swept =
            |folder| -> Result<&Design> { Ok(Journal::open(folder)?.study().find(designs)?) };
        match (&self.paths[..], self.sweep.as_ref().zip(self.point.as_deref())) {
            ([folder], None) if Journal::is_in(folder) => {
                self.report.print(&builds::import_all(swept(folder)?, folder)?)
            }
            (paths, Some((folder, point))) => {
                self.report.print(&builds::import_point(swept(folder)?, folder, point, paths)?)
            }
            (paths, None) => self.report.print(&import::read(paths)?),
        }
    }
}
