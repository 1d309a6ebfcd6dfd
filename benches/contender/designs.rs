//! The command line over the benchmark's designs: `cargo test --bench designs -- list`.

use std::process::ExitCode;

// By its path, so that its modules are the files beside it.
#[path = "catalogue.rs"]
mod catalogue;

fn main() -> ExitCode {
    stencl::command_line(catalogue::designs())
}
