//! The commands, one to a file.

mod bench;
mod boards;
mod build;
mod calibrate;
mod completions;
mod demo;
mod devices;
mod estimate;
mod generate;
mod import;
mod list;
mod new;
mod run;
mod sample;
mod sim;
mod sweep;
mod verify;

use clap::CommandFactory;
use stencl_codegen::Design;

use crate::cli::options::DesignOptions;
use crate::failure::Result;

const FIRST_STEPS: &str = "\
Start with `demo`, which needs no argument. `COMMAND --help` shows a command's options and examples.
The manual is in stencl's repository, and starts at docs/tutorial.md.";

/// The end of a command's help. A test runs the examples.
fn examples(lines: &[&str], page: &str) -> String {
    let lines: String = lines.iter().map(|line| format!("  stencl {line}\n")).collect();
    format!("Examples:\n{lines}\nThe manual has more, in docs/{page}.")
}

/// Compiles stencils that are written in Rust to C++, Verilog and OpenCL, for FPGAs, GPUs and CPUs
#[derive(clap::Parser)]
#[command(version, after_help = FIRST_STEPS)]
pub(super) struct CommandLine {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Write kernels for every target, and run a design on a picture
    #[command(after_help = examples(&[
        "demo",
        "demo photo.jpg --out trial",
    ], "command-line.md#demo"))]
    Demo(demo::Demo),
    /// Make a crate for your own designs
    #[command(after_help = examples(&["new my-filters"], "tutorial.md"))]
    New(new::New),
    /// Show each design's ports, arguments, parameters and stages
    #[command(after_help = examples(&["list", "list sobel --ir"], "command-line.md#list"))]
    List(list::List),
    /// List the OpenCL devices, and explain a driver that is missing
    Devices(devices::Devices),
    /// List the FPGA boards that --board takes
    Boards(boards::Boards),
    /// Run a design on pictures, arrays or video
    #[command(after_help = examples(&[
        "run sobel --in src=photo.jpg --out dst=edges.png",
        "run sobel --in src=clip.y4m --out dst=edges.y4m",
    ], "command-line.md#run"))]
    Run(run::Run),
    /// Compare a device's results with the reference's, pixel by pixel
    #[command(after_help = examples(&[
        "verify sobel --device sim",
        "verify sobel --in src=photo.png",
    ], "command-line.md#verify"))]
    Verify(verify::Verify),
    /// Time a design's kernels, beside a plain copy of as many bytes
    #[command(after_help = examples(&["bench sobel --size 640x480"], "command-line.md#bench"))]
    Bench(bench::Bench),
    /// Write test data for a design's inputs
    #[command(after_help = examples(&[
        "sample sobel --size 640x480 --out src=noise.png",
    ], "command-line.md#sample"))]
    Sample(sample::Sample),
    /// Estimate a design's time and area on an FPGA board
    #[command(after_help = examples(&[
        "estimate sobel --board u55c --size 1920x1080 --set vector=8",
    ], "model.md"))]
    Estimate(estimate::Estimation),
    /// Simulate an FPGA design, and count its cycles and stalls
    #[command(after_help = examples(&["sim sobel --board u55c --size 640x480"], "simulator.md"))]
    Sim(sim::Sim),
    /// Estimate or time many settings, and save the best
    #[command(after_help = examples(&[
        "sweep sobel --board kv260 --size 1920x1080 --vary vector=1,2,4 --goal 60 --out study",
        "sweep sobel --device gpu --size 8192x8192 --budget 60 --out tuned",
    ], "sweeps.md"))]
    Sweep(Box<sweep::Sweeping>),
    /// Correct a board's memory rate from a time that you measured on it
    #[command(after_help = examples(&[
        "calibrate copy --board u200 --size 4096x4096 --ms 5.21 --out my-u200.toml",
    ], "model.md#calibrating-a-board"))]
    Calibrate(calibrate::Calibrate),
    /// Write a design's source, and for an FPGA the files that build it
    #[command(after_help = examples(&[
        "gen sobel --board kv260 --out kria",
        "gen sobel --target verilog --out core",
        "gen sobel --target gpu --out kernels",
    ], "command-line.md#gen"))]
    Gen(generate::Gen),
    /// Run a vendor's compiler or Yosys on a design, or on a sweep's best points
    #[command(after_help = examples(&[
        "build sobel --board u55c --mode report --out alveo",
        "build study --best 2 --mode report",
    ], "vendor-builds.md"))]
    Build(build::Build),
    /// One of the jobs that `build` starts
    #[command(hide = true)]
    BuildJob(build::BuildJob),
    /// Read the clock, II, latency and area from a build's reports
    #[command(after_help = examples(&[
        "import alveo",
        "import study",
    ], "vendor-builds.md#importing-reports"))]
    Import(import::Import),
    /// Print a completion script for your shell
    Completions(completions::Completions),
}

impl Command {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let options = self.design().cloned();
        self.dispatch(designs)
            .map_err(|failure| options.iter().fold(failure, |f, own| own.explain(f)))
    }

    fn design(&self) -> Option<&DesignOptions> {
        Some(match self {
            Self::Gen(command) => &command.design,
            Self::Build(command) => &command.design,
            Self::Estimate(command) => &command.design,
            Self::Sweep(command) => &command.design,
            Self::Calibrate(command) => &command.design,
            Self::Sim(command) => &command.design,
            Self::Sample(command) => &command.design,
            Self::Run(command) => &command.job.design,
            Self::Verify(command) => &command.job.design,
            Self::Bench(command) => &command.job.design,
            _ => return None,
        })
    }

    fn dispatch(self, designs: &[Design]) -> Result {
        match self {
            Self::Demo(command) => command.run(designs),
            Self::New(command) => command.run(),
            Self::List(command) => command.run(designs),
            Self::Devices(command) => command.run(),
            Self::Gen(command) => command.run(designs),
            Self::Boards(command) => command.run(),
            Self::Build(command) => command.run(designs),
            Self::BuildJob(command) => command.run(designs),
            Self::Import(command) => command.run(designs),
            Self::Estimate(command) => command.run(designs),
            Self::Sweep(command) => command.run(designs),
            Self::Calibrate(command) => command.run(designs),
            Self::Sim(command) => command.run(designs),
            Self::Sample(command) => command.run(designs),
            Self::Run(command) => command.run(designs),
            Self::Verify(command) => command.run(designs),
            Self::Bench(command) => command.run(designs),
            Self::Completions(command) => command.run(&CommandLine::command(), designs),
        }
    }
}
