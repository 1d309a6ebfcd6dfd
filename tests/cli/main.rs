//! The command line, as a user meets it.

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod devices;
mod first_steps;
mod formats;
#[path = "../manifest/forms.rs"]
mod forms;
mod interruptions;
mod library;
mod limits;
mod mistakes;

mod outside;
mod outside_streams;
mod ownership;
mod shapes;
mod stored;
mod tools_on_forms;

use std::process::Command;

use support::{Outcome, Scratch, run};

/// A picture of 3×2 pixels.
const TINY_PGM: &str = "P2 3 2 255 0 10 20 30 40 50\n";

impl Scratch {
    fn stencl_command(&self, line: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_stencl"), line)
    }

    fn stencl(&self, line: &str) -> Outcome {
        run(&mut self.stencl_command(line))
    }

    /// Runs `stencl` where the OpenCL loader finds no runtime.
    fn stencl_without_opencl(&self, line: &str) -> Outcome {
        let empty = Scratch::new();
        let mut command = self.stencl_command(line);
        run(command.env("OCL_ICD_VENDORS", empty.path("")).env_remove("OCL_ICD_FILENAMES"))
    }
}
