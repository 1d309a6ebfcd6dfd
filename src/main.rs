//! The `stencl` program: the command line over the built-in designs.

fn main() -> std::process::ExitCode {
    stencl::command_line(stencl::designs::all())
}
