//! The command line, over any set of designs.

mod accuracy;
mod arguments;
mod builds;
mod children;
mod commands;
mod device;
mod failure;
mod frames;
mod history;
mod job;
mod options;
mod overlaps;
mod port_files;
mod ports;
mod report;
mod samples;
mod sizes;
mod stream;
#[cfg(target_os = "linux")]
mod supervisor;
mod sweep;
mod times;

use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind;
use stencl_codegen::Design;

use self::commands::Command;
use self::failure::Failure;

/// Runs the whole `stencl` command line over the given pipelines, and gives the exit status.
///
/// It takes the path of each `#[pipeline]` function, as in `stencl::main![unsharp, edges::sobel]`,
/// and is meant to be all of a `fn main() -> std::process::ExitCode`.
#[macro_export]
macro_rules! main {
    ($($($segment:ident)::+),+ $(,)?) => {
        $crate::command_line(::std::vec![$($($segment::)+design()),+])
    };
}

/// Stencils written in Rust, compiled to OpenCL for FPGAs, GPUs and CPUs.
#[derive(Parser)]
#[command(version, after_help = "Start with `demo`, which needs no argument.")]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

/// Runs the command that the process's arguments name, as [`main!`] does, over designs that were
/// gathered or configured in code.
pub fn command_line(designs: Vec<Design>) -> ExitCode {
    stencl_host::find_pocl_a_cache();
    children::note_environment();
    let outcome = match CommandLine::try_parse() {
        Ok(CommandLine { command }) => {
            // These only wait for a vendor's compiler, whose words are its own.
            #[cfg(target_os = "linux")]
            if !matches!(command, Command::Build(_) | Command::BuildJob(_))
                && let Some(status) = supervisor::supervise()
            {
                return status;
            }
            failure::catching_lack_of_memory(|| command.run(&designs))
        }
        Err(help) if is_help(&help) => help.exit(),
        Err(error) => Err(error.into()),
    };
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn is_help(error: &clap::Error) -> bool {
    !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
}
