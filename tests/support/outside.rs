//! Programs in a crate outside the workspace that depends only on `stencl`.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Scratch, TIME_LIMIT, in_repository, run_within};

/// Builds programs, each given as its name and its source, and gives their folder.
///
/// With the workspace's lock file, profiles and target folder, most dependencies are built already.
pub fn build_outside(programs: &[(&str, &str)]) -> PathBuf {
    let scratch = Scratch::new();
    let workspace = fs::read_to_string(in_repository("Cargo.toml")).unwrap();
    let profiles = &workspace[workspace.find("[profile.").unwrap()..];
    let package = "[package]\nname = 'outside'\nedition = '2024'";
    let dependency = format!("[dependencies]\nstencl.path = {:?}", in_repository(""));
    scratch.write("Cargo.toml", [package, &dependency, profiles].join("\n"));
    fs::copy(in_repository("Cargo.lock"), scratch.path("Cargo.lock")).unwrap();
    fs::create_dir_all(scratch.path("src/bin")).unwrap();
    for (name, source) in programs {
        scratch.write(&format!("src/bin/{name}.rs"), source);
    }

    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut cargo = scratch.command(env!("CARGO"), "build --offline --target-dir");
    let log = run_within(cargo.arg(target), 3 * TIME_LIMIT).unwrap().succeeds().stderr;
    assert!(!log.contains("src/bin/"), "the programs should build without a warning:\n{log}");
    target.join("debug")
}
