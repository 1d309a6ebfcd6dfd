//! Compiles programs in C and C++ against this build of the library, and runs them.

#[path = "../../support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;
use std::process::Command;

use support::{blocks, designs, library, printed};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Compiles `source`, and gives what it prints in `folder`.
fn run(compiler: &str, standard: &str, source: &str, folder: &Path) -> String {
    let (root, program) = (Path::new(ROOT), folder.join("program"));
    let mut compile = Command::new(compiler);
    compile.args([standard, "-Wall", "-Wextra", "-Werror", "-pedantic", "-pthread", "-I"]);
    compile.args([root.join("include"), root.join(source), library("stencl_c")]);
    printed(compile.arg("-o").arg(&program));
    printed(Command::new(program).current_dir(folder))
}

#[test]
fn the_header_is_up_to_date() {
    let generated = concat!(env!("OUT_DIR"), "/stencl.h");
    let is_current = fs::read_to_string(generated).unwrap() == include_str!("../include/stencl.h");
    assert!(is_current, "the header is stale: cp {generated} {ROOT}/include/");
}

#[test]
fn the_example_of_the_manual_runs_as_c_and_as_cpp() {
    let (page, folder) = (include_str!("../../../docs/c.md"), designs::generate());
    assert_eq!(Vec::from_iter(blocks(page, "c")), [include_str!("../examples/blur.c")]);
    for (compiler, standard) in [("gcc", "-std=c99"), ("g++", "-std=c++11")] {
        let found = run(compiler, standard, "examples/blur.c", folder.path());
        // 6 times (1, 4, 6, 4, 1).
        assert_eq!(found, "6\n24\n36\n24\n6\n");
    }
}

/// The program leaves its inputs and outputs in files, for NumPy to judge.
#[test]
fn the_library_agrees_with_numpy_and_refuses_mistakes() {
    let folder = designs::generate();
    run("g++", "-std=c++17", "tests/checks.cpp", folder.path());
    let judge = Path::new(ROOT).join("tests/judge.py");
    printed(Command::new("python3").arg(judge).current_dir(&folder));
}
