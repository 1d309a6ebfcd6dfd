//! The command line, over any set of designs. It parses, calls the library, and prints.

mod commands;
mod failure;
mod options;
mod report;
#[cfg(target_os = "linux")]
mod supervisor;

use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind;
use stencl_codegen::Design;

use self::commands::{Command, CommandLine};
use crate::notice;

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

/// Runs the command that the process's arguments name, as [`main!`] does, over designs that were
/// gathered or configured in code.
pub fn command_line(designs: Vec<Design>) -> ExitCode {
    stencl_host::find_pocl_a_cache();
    notice::listen(report::show);
    let command = match CommandLine::try_parse() {
        Ok(CommandLine { command }) => command,
        Err(help) if is_help(&help) => help.exit(),
        Err(error) => return failure::exit(failure::of_usage(&error)),
    };
    // A sweep compiles many points at once already.
    if matches!(
        command,
        Command::Run(_) | Command::Verify(_) | Command::Bench(_) | Command::Demo(_)
    ) {
        stencl_host::compile_in_helpers();
    }
    stencl_host::drafts::with_janitor(|| {
        // These only wait for a vendor's compiler, whose words are its own.
        #[cfg(target_os = "linux")]
        if !matches!(command, Command::Build(_) | Command::BuildJob(_))
            && let Some(status) = supervisor::supervise()
        {
            return status;
        }
        let outcome = failure::catching_lack_of_memory(|| command.run(&designs));
        outcome.map_or_else(failure::exit, |()| ExitCode::SUCCESS)
    })
}

fn is_help(error: &clap::Error) -> bool {
    !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
}
