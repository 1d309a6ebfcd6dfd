//! `build`: generates a design for an FPGA, and runs its makefile.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs, io};

use clap::ValueEnum;
use serde::Serialize;
use stencl_codegen::fpga::{Mode, Recipe};
use stencl_codegen::{Design, Generated};
use stencl_manifest::{Size, Target};

use crate::cli::device::generate;
use crate::cli::failure::{Failure, Result};
use crate::cli::options::{DesignOptions, fpga_target};
use crate::cli::report::ReportOptions;
use crate::files::Batch;

#[derive(clap::Args)]
pub(in crate::cli) struct Build {
    #[command(flatten)]
    design: DesignOptions,
    /// The FPGA target [default: the board's, or else aoc]
    #[arg(long)]
    target: Option<Target>,
    /// The folder to generate into and to build in; it is made if need be
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// What to build
    #[arg(long, value_enum, default_value_t = Goal::Hardware)]
    mode: Goal,
    /// Bake one frame size into the kernels [default: any size, given at run time]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    #[command(flatten)]
    report: ReportOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Goal {
    /// A binary for the vendor's software emulator
    Emulation,
    /// Only the loop and area reports, in minutes
    Report,
    /// A bitstream with the vendor's counters, in hours
    Profile,
    /// A bitstream, in hours
    Hardware,
}

#[derive(Serialize)]
struct Report {
    design: String,
    target: Target,
    mode: &'static str,
    /// The binary, or the folder of the reports.
    built: PathBuf,
}

impl Build {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let design = self.size.into_iter().fold(self.design.choose(designs)?, Design::with_size);
        let target = fpga_target(self.target, &design)?;
        let generated = generate(&design, target)?;
        let mode = match self.mode {
            Goal::Emulation => Mode::Emulation,
            Goal::Report => Mode::Report,
            Goal::Profile => Mode::Profile,
            Goal::Hardware => Mode::Hardware,
        };
        let recipe = Recipe::new(&generated.manifest, mode);
        write_changed(&self.out, &generated)?;
        make(&self.out, &recipe)?;
        let built = self.out.join(recipe.product);
        self.report.print(&Report { design: self.design.design, target, mode: mode.name(), built })
    }
}

/// A file that has not changed keeps its date, so that `make` does not repeat hours of work.
fn write_changed(folder: &Path, generated: &Generated) -> Result {
    let mut batch = Batch::default();
    for (name, text) in generated.files() {
        if !fs::read(folder.join(&name)).is_ok_and(|old| old == text.as_bytes()) {
            batch.add_in(folder, &name, text.as_bytes())?;
        }
    }
    batch.commit()?;
    Ok(())
}

fn make(folder: &Path, Recipe { tool, package, makefile, goal, .. }: &Recipe) -> Result {
    let by_hand = format!("`make -f {makefile} {goal}` in {}", folder.display());
    for (tool, package) in [(*tool, *package), ("make", "GNU Make")] {
        which::which(tool).map_err(|_| {
            Failure::job(format!(
                "`{tool}` is not on the PATH; it comes with {package}. Where it is, run {by_hand}"
            ))
        })?;
    }
    // The tools' output goes to stderr, since stdout is for the report.
    let mut command = Command::new("make");
    command.args(["-f", makefile, goal]).current_dir(folder).stdout(io::stderr());
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Failure::job(format!("{by_hand} failed ({status})"))),
        Err(error) => Err(Failure::job(format!("{by_hand} did not start: {error}"))),
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "built {}", self.built.display())
    }
}
