//! `gen`: a design's files for one target.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use stencl_codegen::{Design, Generated};
use stencl_manifest::{Size, Target};

use crate::cli::device::generate;
use crate::cli::failure::{Failure, Result};
use crate::cli::options::{DesignOptions, board_target};
use crate::cli::report::{self, ReportOptions};
use crate::files::Batch;

#[derive(clap::Args)]
pub(in crate::cli) struct Gen {
    #[command(flatten)]
    design: DesignOptions,
    #[arg(long, help = format!("What to write the source for: {} [default: the schedule's, or the board's]", report::list(Target::ALL)))]
    target: Option<Target>,
    /// The folder to write into; it is made if need be
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Bake one frame size into the kernels [default: the schedule's, or else any size, given at run time]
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
}

impl Gen {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let choice = self.design.resolved()?;
        let design = choice.bake(designs, self.size)?;
        let target = self.target.or(choice.target).or(board_target(&design)).ok_or_else(|| {
            Failure::usage(format!("give --board, or a --target: {}", report::list(Target::ALL)))
        })?;
        let generated = generate(&design, target)?;
        let mut batch = Batch::default();
        add_files(&mut batch, &self.out, &generated)?;
        self.report.print(&Report {
            design: generated.manifest.design,
            target,
            settings: generated.manifest.settings,
            files: batch.commit()?,
        })
    }
}

pub(super) fn add_files(batch: &mut Batch, folder: &Path, generated: &Generated) -> Result {
    let add = |(name, text): (String, String)| batch.add_in(folder, &name, text.as_bytes());
    Ok(generated.files().into_iter().try_for_each(add)?)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|file| writeln!(f, "wrote {}", file.display()))
    }
}
