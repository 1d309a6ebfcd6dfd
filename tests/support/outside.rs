//! Programs outside the workspace that know only `stencl`.
//!
//! They go straight to rustc, since Cargo would compile stencl anew for another workspace.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::Value;

use super::{Scratch, in_repository, run};

/// What Cargo says of each library that it built for the running test.
static LIBRARIES: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(in_repository("")).args(["test", "--workspace", "--offline", "--no-run"]);
    cargo.args(["--message-format=json", "--test", env!("CARGO_CRATE_NAME")]);
    let mut records = json_lines(&run(&mut cargo).succeeds().stdout);
    records.retain(|own| own["reason"] == "compiler-artifact" && own["target"]["kind"][0] == "lib");
    records
});

/// Builds programs, each given as its name and its source, and gives their folder.
pub fn build_outside(programs: &[(&str, &str)]) -> PathBuf {
    let (scratch, folder) = (Scratch::new(), Path::new(env!("CARGO_TARGET_TMPDIR")));
    for (name, source) in programs {
        let file = format!("{name}.rs");
        scratch.write(&file, source);
        let mut rustc = rustc(&scratch, &["stencl"]);
        rustc.args([&file, "--deny=warnings", "-Coverflow-checks=off", "-o"]);
        run(rustc.arg(folder.join(name))).succeeds();
    }
    folder.into()
}

/// Asserts that each program in `folder` gets the errors in its `.stderr` file, which
/// `STENCL_REFRESH=1` rewrites.
pub fn assert_refused(folder: &str) {
    let files = fs::read_dir(in_repository(folder)).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<_> = files.filter(|path| path.extension().unwrap() == "rs").collect();
    assert!(!cases.is_empty());
    for case in cases {
        let scratch = Scratch::new();
        let mut rustc = rustc(&scratch, &["stencl", "stencl_host"]);
        let errors = json_lines(&run(rustc.arg("--error-format=json").arg(&case)).stderr);
        let is_summary = |own: &Value| own["message"].as_str().unwrap().starts_with("aborting");
        let errors = errors.iter().filter(|own| own["level"] == "error" && !is_summary(own));
        let actual: String = errors.map(|error| describe(error, &case) + "\n").collect();
        let expected = case.with_extension("stderr");
        if env::var_os("STENCL_REFRESH").is_some_and(|value| value == "1") {
            fs::write(&expected, &actual).unwrap();
        }
        let is_same = !actual.is_empty() && actual == fs::read_to_string(expected).unwrap();
        assert!(is_same, "{} now gives:\n{actual}", case.display());
    }
}

/// A diagnostic with its notes, and the tokens of `case` that they point at.
fn describe(diagnostic: &Value, case: &Path) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let list = |field: &str| diagnostic[field].as_array().unwrap().iter();
    let place = |span: &Value| {
        let [line, start, end] = ["line_start", "column_start", "column_end"].map(|own| &span[own]);
        let place = format!("{line}:{start}..{}:{end}", span["line_end"]);
        let label = span["label"].as_str().map(|label| format!("    {label}\n"));
        let source = text(&span["text"][0]["text"]);
        format!("  {place} | {}\n{}", source.trim(), label.unwrap_or_default())
    };
    let places =
        list("spans").filter(|span| span["file_name"] == case.to_str().unwrap()).map(place);
    let notes = list("children").map(|note| describe(note, case));
    let head = format!("{}: {}\n", text(&diagnostic["level"]), text(&diagnostic["message"]));
    [head].into_iter().chain(places).chain(notes).collect()
}

fn rustc(scratch: &Scratch, libraries: &[&str]) -> Command {
    let mut rustc = scratch.command("rustc", "--edition 2024");
    for name in libraries {
        let record = LIBRARIES.iter().find(|own| own["target"]["name"] == *name).unwrap();
        let file = record["filenames"][0].as_str().unwrap();
        rustc.arg(format!("--extern={name}={file}"));
    }
    let this_test = env::current_exe().unwrap();
    rustc.arg(format!("-Ldependency={}", this_test.parent().unwrap().display()));
    rustc
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
