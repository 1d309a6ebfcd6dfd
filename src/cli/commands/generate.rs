//! `gen`: a design's files for one target.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use stencl_codegen::{Design, Generated};
use stencl_manifest::{Size, Target};

use crate::cli::device::generate;
use crate::cli::failure::Result;
use crate::cli::options::DesignOptions;
use crate::cli::report::{self, ReportOptions};
use crate::files::Batch;

#[derive(clap::Args)]
pub(in crate::cli) struct Gen {
    #[command(flatten)]
    design: DesignOptions,
    #[arg(long, help = format!("What to write the source for: {}", report::list(Target::ALL)))]
    target: Target,
    /// The folder to write into; it is made if need be
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Bake one frame size into the kernels [default: any size, given at run time]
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
        let mut design = self.design.choose(designs)?;
        if let Some(size) = self.size {
            design = design.with_size(size);
        }
        let generated = generate(&design, self.target)?;
        let mut batch = Batch::default();
        add_files(&mut batch, &self.out, &generated)?;
        self.report.print(&Report {
            design: generated.manifest.design,
            target: self.target,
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
