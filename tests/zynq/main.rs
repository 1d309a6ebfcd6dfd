//! The Zynq boards: their plans, and their overlays with stand-ins for AMD's tools and for PYNQ.

#[path = "../support/mod.rs"]
mod support;

mod block_design;
#[path = "../manifest/forms.rs"]
mod forms;
mod plans;
mod program;

use std::os::unix::fs::symlink;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use stencl::Design;
use support::{Outcome, Scratch, in_repository, run};

impl Scratch {
    /// A folder in which the stand-ins are on the path.
    fn with_tools() -> Self {
        let scratch = Self::new();
        fs::create_dir(scratch.path("tools")).unwrap();
        for tool in ["v++", "vitis-run", "vivado"] {
            let stand_in = in_repository("tests/zynq/stand_ins/bin").join(tool);
            symlink(stand_in, scratch.path("tools").join(tool)).unwrap();
        }
        scratch
    }

    /// The same with the files of `design` for `board`.
    fn of(design: Design, board: &str) -> Self {
        let (scratch, design) = (Self::with_tools(), design.with_board(board).unwrap());
        let generated = design.generate(stencl::Target::VitisHls).unwrap();
        generated.files().iter().for_each(|(name, text)| scratch.write(name, text));
        scratch
    }

    fn tool(&self, program: &str, line: &str) -> Command {
        let (mut command, stand_ins) =
            (self.command(program, line), in_repository("tests/zynq/stand_ins"));
        let path = format!("{}:{}", self.path("tools").display(), env::var("PATH").unwrap());
        command.env("PATH", path).env("BOARD_FILES", self.path("tools"));
        command.env("STAND_INS", &stand_ins).env("PYTHONPATH", &stand_ins);
        command
            .env("AP_INT", in_repository("src/csim/include"))
            .env("PYTHONDONTWRITEBYTECODE", "1");
        command
    }

    fn stencl(&self, line: &str) -> Outcome {
        run(&mut self.tool(env!("CARGO_BIN_EXE_stencl"), line))
    }

    /// Runs `make`, and gives the block design that the stand-in for Vivado has seen.
    fn make(&self, design: &str) -> Value {
        run(&mut self.tool("make", "")).succeeds();
        serde_json::from_slice(&self.read(&format!("build/hardware/{design}.hwh"))).unwrap()
    }
}

fn with(design: Design, settings: &[(&str, &str)]) -> Design {
    settings.iter().fold(design, |design, (key, value)| design.set(key, value).unwrap())
}
