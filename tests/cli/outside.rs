//! A crate outside the workspace that depends only on `stencl`, with the programs in `outside/`.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use serde_json::json;

use crate::TINY_PGM;
use crate::support::outside::build_outside;
use crate::support::{Outcome, Scratch, assert_has, run};

/// Builds the crate once, and gives the path of one of its programs.
pub fn program(name: &str) -> PathBuf {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    let programs = [
        ("outside-example", listing(include_str!("../../README.md"))),
        ("outside-limits", include_str!("outside/limits.rs")),
        ("outside-designs", include_str!("outside/designs.rs")),
    ];
    FOLDER.get_or_init(|| build_outside(&programs)).join(format!("outside-{name}"))
}

/// The whole program on a page of the manual.
fn listing(page: &str) -> &str {
    page.split("```").find_map(|block| block.strip_prefix("rust,no_run")).unwrap()
}

impl Scratch {
    /// The program of `outside/designs.rs`.
    pub fn outside_command(&self, line: &str) -> Command {
        self.command(program("designs"), line)
    }

    pub fn outside(&self, line: &str) -> Outcome {
        run(&mut self.outside_command(line))
    }
}

#[test]
fn the_introductory_example_is_a_whole_program() {
    let scratch = Scratch::new();
    scratch.write("a.pgm", "P2 3 1 255 0 90 30\n");
    for device in ["reference", "cpu"] {
        let line = format!("run unsharp --in src=a.pgm --out dst={device}.pgm --device {device}");
        run(&mut scratch.command(program("example"), &line)).succeeds();
        // The means of the clamped windows are 30, 40 and 50.
        assert!(scratch.read(&format!("{device}.pgm")).ends_with(&[b'\n', 0, 140, 10]));
    }
    let demo = run(&mut scratch.command(program("example"), "demo a.pgm")).succeeds();
    assert_has(&demo.stdout, &["ran unsharp", "unsharp-dst.png"]);
}

#[test]
fn a_new_stencil_runs_with_its_ports_argument_and_parameter() {
    let scratch = Scratch::new();
    scratch.python(
        "for seed, name in enumerate('ab'):
    np.save(name, np.random.default_rng(seed).integers(0, 256, (23, 41), np.uint8))",
    );
    for device in ["reference", "cpu"] {
        let files = format!(
            "--in before=a.npy after=b.npy --out change=c-{device}.npy moved=m-{device}.npy"
        );
        let line = format!("run motion {files} --arg threshold=40 --set grow=2 --device {device}");
        scratch.outside(&line).succeeds();
    }
    scratch.python(
        "from scipy.ndimage import maximum_filter
change = np.load('b.npy').astype('i2') - maximum_filter(np.load('a.npy'), 5, mode='mirror')
for device in ['reference', 'cpu']:
    np.testing.assert_array_equal(np.load(f'c-{device}.npy'), change, strict=True)
    np.testing.assert_array_equal(np.load(f'm-{device}.npy'), abs(change) > 40, strict=True)",
    );
    let listed = &scratch.outside("list motion --set grow=3 --json").succeeds().json()[0];
    assert_eq!(listed["arguments"], json!([{"name": "threshold", "type": "i16"}]));
    assert_eq!(listed["parameters"], json!([{"name": "grow", "type": "u32", "value": "3"}]));
}

#[test]
fn mistakes_with_several_ports_leave_every_output_alone() {
    let scratch = Scratch::new();
    scratch.write("a.pgm", TINY_PGM);
    scratch.write("dot.pgm", "P2 1 1 255 7\n");
    scratch.write("old.npy", "precious");
    let cases: &[(&str, i32, &[&str])] = &[
        ("after=a.pgm --arg threshold=1 --out moved=./old.npy", 2, &["`change` and `moved`"]),
        ("after=a.pgm --arg threshold=1 --out moved=no/m.npy", 1, &["no/m.npy"]),
        ("after=dot.pgm --arg threshold=1", 1, &["`before` is 3x2", "`after` is 1x1"]),
        ("after=a.pgm --arg threshold=0.5", 2, &["threshold", "\"0.5\"", "i16"]),
        ("after=a.pgm --arg threshold=1 --set grow=-1", 2, &["grow", "-1"]),
        ("after=a.pgm", 2, &["`threshold`", "not given"]),
    ];
    for (rest, status, words) in cases {
        let line = format!("run motion --out change=old.npy --in before=a.pgm {rest}");
        scratch.outside(&line).fails(*status, words);
    }
    assert_eq!(scratch.read("old.npy"), b"precious");
    assert_eq!(scratch.names(), ["a.pgm", "dot.pgm", "old.npy"]);
}

#[test]
fn verify_fails_and_says_where_a_device_differs() {
    let scratch = Scratch::new();
    scratch.write("a.pgm", TINY_PGM);
    let outcome = scratch.outside("verify fickle --in src=a.pgm --device cpu --json");
    assert_eq!(outcome.status, Some(1));
    assert_eq!(outcome.stderr, "error: 2 pixels differ from the reference\n");
    let report = outcome.json();
    assert_eq!((&report["passed"], &report["mismatches"]), (&json!(false), &json!(2)));
    let check = &report["checks"][0];
    assert_eq!([&check["first"]["x"], &check["first"]["y"]], [1, 1]);
    let value = |side: &str| check["first"][side].as_str().unwrap().parse::<f64>().unwrap();
    assert_eq!(check["largest_difference"], (value("expected") - value("actual")).abs());
}
