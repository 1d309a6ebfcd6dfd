//! `completions`: a shell's script that completes commands, options, designs, boards and targets.

use std::env;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Arg, CommandFactory};
use clap_complete::Shell;
use stencl_codegen::{Board, Design};
use stencl_manifest::Target;

use crate::cli::device::{REFERENCE, SIMULATOR};
use crate::cli::failure::Result;
use crate::cli::{CommandLine, report};

const DEVICES: [&str; 6] = [REFERENCE, SIMULATOR, "gpu", "cpu", "intel-emu", "fpga"];

#[derive(clap::Args)]
pub(in crate::cli) struct Completions {
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self, designs: &[Design]) -> Result {
        let boards = Board::all()?;
        let offer = |arg: Arg| {
            let words: Vec<&str> = match arg.get_id().as_str() {
                "design" => designs.iter().map(Design::name).collect(),
                "board" => boards.iter().map(|board| &*board.name).collect(),
                "target" => Target::ALL.iter().map(|target| target.name()).collect(),
                "device" | "also" => DEVICES.into(),
                _ => return arg,
            };
            arg.value_parser(PossibleValuesParser::new(words.into_iter().map(str::to_owned)))
        };
        let line = CommandLine::command();
        let shown = line.get_subcommands().filter(|command| !command.is_hide_set());
        let shown = shown.map(|command| command.clone().mut_args(offer));
        let mut offered = clap::Command::new("stencl").version("").subcommands(shown);

        let program = PathBuf::from(env::args_os().next().unwrap_or_default());
        let (name, mut script) = (program.file_stem().unwrap_or_default(), Vec::new());
        clap_complete::generate(self.shell, &mut offered, name.to_string_lossy(), &mut script);
        report::print(&String::from_utf8_lossy(&script))
    }
}
