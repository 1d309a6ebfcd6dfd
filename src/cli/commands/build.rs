//! `build`: runs a vendor's compiler on a design, or on the chosen points of a sweep.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use serde::Serialize;
use stencl_codegen::Design;
use stencl_codegen::fpga::Mode;
use stencl_manifest::{Size, Target};

use crate::cli::builds::{BatchOptions, Compiler, Ending, Goal};
use crate::cli::device::generate;
use crate::cli::failure::{Failure, Result};
use crate::cli::options::DesignOptions;
use crate::cli::report::ReportOptions;
use crate::sweep::Sweep;

#[derive(clap::Args)]
#[command(
    override_usage = "stencl build [OPTIONS] <DESIGN> --out <DIR>\n       stencl build [OPTIONS] <SWEEP>",
    mut_arg("design", |design| design.help("The design, as `list` names it, or a sweep's folder"))
)]
pub(in crate::cli) struct Build {
    #[command(flatten)]
    design: DesignOptions,
    /// The FPGA target [default: the schedule's, or the board's, or else aoc]
    #[arg(long)]
    target: Option<Target>,
    /// The folder to generate a design into and to build in; it is made if need be
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// What to build [default: hardware; for a sweep, report and then hardware for the survivors]
    #[arg(long, value_enum)]
    mode: Option<Goal>,
    /// Bake one frame size into the kernels [default: the schedule's, or else any size, given at run time]
    #[arg(long, value_name = "WxH")]
    size: Option<Size>,
    #[command(flatten)]
    report: ReportOptions,
    #[command(flatten)]
    batch: BatchOptions,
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
        let DesignOptions { design: name, set, board, schedule } = &self.design;
        let folder = Path::new(name);
        let sets_design = !set.is_empty()
            || board.is_some()
            || schedule.is_some()
            || self.target.is_some()
            || self.size.is_some();
        match &self.out {
            Some(out) => self.build_design(out, designs),
            None if !Sweep::is_in(folder) => Err(Failure::usage(format!(
                "{name:?} is not the folder of a sweep; to build a design, give --out DIR"
            ))),
            None if sets_design => {
                Err(Failure::usage("a sweep has its own --set, --board, --target and --size"))
            }
            None => self.batch.run(folder, self.mode, designs, &self.report),
        }
    }

    fn build_design(&self, out: &Path, designs: &[Design]) -> Result {
        let choice = self.design.resolved()?;
        let design = choice.bake(designs, self.size)?;
        let target = choice.fpga_target(self.target, &design)?;
        let mode = Mode::from(self.mode.unwrap_or(Goal::Hardware));
        let compiler = Compiler::new(out, generate(&design, target)?, mode);
        // The tools' output goes to stderr, since stdout is for the report.
        if compiler.run(|make| _ = make.stdout(io::stderr()))? == Ending::Killed {
            return Err(Failure::job("the build was interrupted: a signal ended `make`"));
        }
        let design = self.design.design.clone();
        self.report.print(&Report { design, target, mode: mode.name(), built: compiler.product() })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "built {}", self.built.display())
    }
}
