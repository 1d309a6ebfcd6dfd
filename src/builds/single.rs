//! The build of one design.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use serde::Serialize;
use stencl_codegen::fpga::Mode;
use stencl_manifest::Target;

use super::compiler::{Compiler, Ending, Goal};
use crate::failure::{Failure, Result};
use crate::job::{Job, generate};

/// What [`build`] has made.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The design's name.
    pub design: String,
    /// The FPGA target.
    pub target: Target,
    /// The goal's name.
    pub mode: &'static str,
    /// The binary, or the folder of the reports.
    pub built: PathBuf,
}

/// Generates `job` into `folder`, and runs its vendor's compiler there. The tools' output goes to stderr.
pub fn build(job: &Job, goal: Goal, folder: impl AsRef<Path>) -> Result<Report> {
    let choice = job.choice()?;
    let (design, target, mode) =
        (choice.baked(), choice.fpga_target(job.target)?, Mode::from(goal));
    let compiler =
        Compiler::new(folder.as_ref(), design.clone(), generate(&design, target)?, mode)?;
    if compiler.run(|make| _ = make.stdout(io::stderr()))? == Ending::Killed {
        return Err(Failure::job("the build was interrupted: a signal ended `make`"));
    }
    Ok(Report {
        design: design.name().to_owned(),
        target,
        mode: mode.name(),
        built: compiler.product(),
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let built = self.built.display();
        writeln!(f, "built {built}")?;
        match self.mode == Mode::Report.name() {
            true => writeln!(f, "next: `import {built}` prints its area"),
            false => Ok(()),
        }
    }
}
