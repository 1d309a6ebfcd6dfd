//! Programs in a crate outside the workspace that depends only on `stencl`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

use super::{Outcome, Scratch, TIME_LIMIT, in_repository, run_within};

/// Builds programs, each given as its name and its source, and gives their folder.
pub fn build_outside(programs: &[(&str, &str)]) -> PathBuf {
    let scratch = Scratch::new();
    fs::create_dir_all(scratch.path("src/bin")).unwrap();
    for (name, source) in programs {
        scratch.write(&format!("src/bin/{name}.rs"), source);
    }
    let log = build(&scratch, "", "").succeeds().stderr;
    assert!(!log.contains("src/bin/"), "the programs should build without a warning:\n{log}");
    built_programs()
}

/// The folder that programs are built into.
pub fn built_programs() -> PathBuf {
    target().join("debug")
}

/// Asserts that each program in `folder` gets the errors in its `.stderr` file, which
/// `STENCL_REFRESH=1` rewrites.
pub fn assert_refused(folder: &str) {
    let files = fs::read_dir(in_repository(folder)).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<_> = files.filter(|path| path.extension().unwrap() == "rs").collect();
    let entry = |path: &PathBuf| {
        format!(
            "[[bin]]\nname = 'refused-{}'\npath = {path:?}\n",
            path.file_stem().unwrap().display()
        )
    };
    let host = format!("[dependencies.stencl-host]\npath = {:?}", in_repository("host"));
    let targets: String = cases.iter().map(entry).chain([host]).collect();
    let log = build(&Scratch::new(), &targets, "--keep-going --message-format json").stdout;
    let records: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(!cases.is_empty());
    for case in cases {
        let own =
            records.iter().filter(|record| record["target"]["src_path"] == case.to_str().unwrap());
        let errors = own.map(|record| &record["message"]).filter(|own| own["level"] == "error");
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

fn build(scratch: &Scratch, targets: &str, options: &str) -> Outcome {
    let package = "[package]\nname = 'outside'\nedition = '2024'";
    let dependency = format!("[dependencies]\nstencl.path = {:?}", in_repository(""));
    scratch.write("Cargo.toml", [package, &dependency, targets].join("\n"));
    build_in(&scratch.path(""), options)
}

/// With the workspace's lock file, profiles and target folder, the dependencies are built already.
pub fn build_in(folder: &Path, options: &str) -> Outcome {
    let workspace = fs::read_to_string(in_repository("Cargo.toml")).unwrap();
    let profiles = &workspace[workspace.find("[profile.").unwrap()..];
    fs::write(folder.join("profiles.toml"), profiles).unwrap();
    fs::copy(in_repository("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(folder).args(["build", "--offline", "--config", "profiles.toml"]);
    cargo.args(options.split_whitespace()).arg("--target-dir").arg(target());
    run_within(&mut cargo, 3 * TIME_LIMIT).unwrap()
}

fn target() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}
