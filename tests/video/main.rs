//! `run` on video, picture sequences and pipes, and on binaries built earlier.

#[path = "../support/mod.rs"]
mod support;

mod binaries;
mod colour;
mod cubes;
mod failures;
mod formats;
mod lists;
mod streaming;

use std::process::Command;

use support::{Outcome, Scratch, in_repository, run};

impl Scratch {
    fn stencl_command(&self, line: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_stencl"), line);
        command.env("STENCL_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/programs"));
        command
    }

    fn stencl(&self, line: &str) -> Outcome {
        run(&mut self.stencl_command(line))
    }

    /// Runs Python with all of `video.py` at hand, and gives what it printed. It must succeed.
    #[track_caller]
    fn script(&self, code: &str) -> String {
        let mut python = self.command("python3", "-B -c");
        python
            .arg(format!("from video import *\n{code}"))
            .env("PYTHONPATH", in_repository("tests/video"));
        let stencl = self.stencl_command("");
        python
            .env("STENCL", stencl.get_program())
            .envs(stencl.get_envs().filter_map(|(name, value)| Some((name, value?))));
        run(&mut python).succeeds().stdout
    }
}
