//! The manual works as it is written: its commands and programs run, and its links lead somewhere.

#[path = "../support/mod.rs"]
mod support;

mod exceptions;
mod guidance;
mod links;
mod page;
mod programs;
mod reader;

use std::fs;

use rayon::prelude::*;

use exceptions::EXCEPTIONS;
use page::{Page, Step};
use reader::{Reader, shows};
use support::{Scratch, in_repository, run};

/// Follows a page from its first block to its last, and gives the folder in which that was done.
fn follow(name: &str) -> Scratch {
    Reader::follow(&Page::read(name)).unwrap_or_else(|fault| panic!("{fault}"))
}

/// Asserts that `result` is what SciPy makes of `source` with the tutorial's filter.
fn assert_despeckled(scratch: &Scratch, source: &str, result: &str, margin: u8) {
    scratch.python(&format!(
        "from PIL import Image; from scipy.ndimage import maximum_filter, minimum_filter
image = source = np.array(Image.open({source:?}), int)
ring = [[1, 1, 1], [1, 0, 1], [1, 1, 1]]
for _ in range(2):
    low, high = (own(image, footprint=ring, mode='mirror') for own in (minimum_filter, maximum_filter))
    image = image.clip(low - {margin}, high + {margin})
assert (image != source).any() and (np.array(Image.open({result:?})) == image).all()"
    ));
}

fn text(scratch: &Scratch, name: &str) -> String {
    String::from_utf8(scratch.read(name)).unwrap()
}

#[test]
fn the_first_tutorial_removes_specks() {
    let scratch = follow("docs/tutorial.md");
    assert_despeckled(&scratch, "speckle/noise.png", "speckle/clean.png", 4);
}

#[test]
fn the_tutorial_for_a_kria_ends_with_the_right_picture_on_the_board() {
    assert_despeckled(
        &follow("docs/tutorial-kria.md"),
        "frame.png",
        "stand-ins/kria.board/clean.png",
        4,
    );
}

#[test]
fn the_tutorial_for_an_alveo_builds_two_bitstreams() {
    let results = text(&follow("docs/tutorial-alveo.md"), "study/results.csv");
    assert_eq!(results.matches("hardware: built").count(), 2, "{results}");
}

#[test]
fn the_tutorial_for_verilog_passes_its_test_bench() {
    assert!(text(&follow("docs/tutorial-verilog.md"), "small/build/cosim/log").contains("PASS"));
}

#[test]
fn the_tutorial_for_a_gpu_tunes_the_filter() {
    let scratch = follow("docs/tutorial-gpu.md");
    assert!(text(&scratch, "tuned/best.toml").contains("measured"));
    assert_despeckled(&scratch, "photo.png", "clean.png", 8);
}

#[test]
fn the_tutorial_for_intel_runs_its_builds_on_the_emulator() {
    let scratch = follow("docs/tutorial-intel.md");
    let (results, calls) = (text(&scratch, "study/results.csv"), text(&scratch, "stand-ins/calls"));
    let verified = |row: &&str| row.contains(",ok,") && row.contains("emulated");
    assert_eq!(results.lines().filter(verified).count(), 2, "{results}");
    assert_eq!(["report", "hardware"].map(|mode| calls.matches(mode).count()), [2, 2]);
    assert_despeckled(&scratch, "photo.png", "fpga.png", 8);
}

#[test]
fn every_other_page_can_be_followed() {
    let has_own_test =
        |page: &Page| include_str!("main.rs").contains(&format!("follow({:?})", page.name));
    let pages = Page::all().into_par_iter().filter(|page| !has_own_test(page));
    let faults: Vec<_> = pages.filter_map(|page| Reader::follow(&page).err()).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

#[test]
fn the_examples_in_the_help_work() {
    let scratch = Scratch::new();
    let help = |line: &str| {
        run(scratch.command(env!("CARGO_BIN_EXE_stencl"), line).env("COLUMNS", "100"))
            .succeeds()
            .stdout
    };
    let overview = help("--help");
    let commands = overview.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let mut examples = String::new();
    for command in commands.filter(|word| !word.starts_with('-') && *word != "help") {
        let text = help(&format!("{command} --help"));
        let Some((_, end)) = text.split_once("Examples:\n") else { continue };
        let (lines, page) = end.split_once("\nThe manual has more, in ").unwrap();
        assert!(
            links::leads_somewhere(&in_repository("README.md"), page.trim_end_matches(['.', '\n'])),
            "{page}"
        );
        examples += lines;
    }
    assert!(examples.lines().count() > 15, "{examples}");
    let page = Page::parse("--help", &format!("```sh\n{examples}```")).unwrap();
    Reader::follow(&page).unwrap_or_else(|fault| panic!("{fault}"));
}

#[test]
fn rustdoc_runs_every_block_of_rust_that_is_no_whole_program() {
    let roots = ["src/lib.rs", "host/src/lib.rs"]
        .map(|root| fs::read_to_string(in_repository(root)).unwrap());
    for page in Page::all() {
        let is_listed = roots.iter().any(|root| root.contains(&format!("../{}\")]", page.name)));
        for step in &page.steps {
            let Step::DocTest(code) = step else { continue };
            assert!(is_listed, "list {} in src/lib.rs, for:\n{code}", page.name);
        }
    }
}

#[test]
fn every_exception_is_needed() {
    let pages = Page::all();
    for exception in EXCEPTIONS {
        let is_used = |page: &Page| {
            page.commands().chain(page.programs()).any(|line| exception.holds_for(&page.name, line))
        };
        assert!(pages.iter().any(is_used), "no command has {:?}", exception.words);
    }
}

fn assert_noticed(text: &str, fault: &str) {
    let followed = Page::parse("wrong.md", text).and_then(|page| Reader::follow(&page));
    let found = followed.err().unwrap_or_else(|| panic!("{text} passed"));
    assert!(found.contains(fault), "{found}");
}

#[test]
fn a_page_that_is_wrong_is_noticed() {
    for (block, fault) in [
        ("sh\nstencl list sobbel", "sobbel"),
        ("sh\nstencl list sobbel | cat", "sobbel"),
        ("console\n$ stencl list sobel\n…\n  --in    src: u16\n…", "src: u8"),
        ("console\n$ stencl list sobel\nerror: …", "should fail"),
        ("sh\nstencl sweep sobel --device fpga --folder study", "--folder"),
        ("sh\ncargo bench --bench absent", "absent"),
        ("python\nassert 1 == 2", "AssertionError"),
        ("toml\nformat = 1", "nothing checks"),
        ("console\nstencl list", "nothing checks"),
    ] {
        assert_noticed(&format!("```{block}\n```\n"), fault);
    }
    for (remark, block, fault) in [
        ("from LICENSE-MIT", "Permission is hereby refused", "does not have"),
        ("from LICENSE-MIT", "THE SOFTWARE IS PROVIDED … is hereby granted", "does not have"),
        ("from absent.rs", "fn main() {}", "absent.rs"),
        ("file unread.toml", "format = 1", "no command reads"),
        ("diagram", "stencl list", "nothing checks"),
    ] {
        assert_noticed(&format!("<!-- {remark} -->\n```text\n{block}\n```\n"), fault);
    }
    assert_noticed("Run this:\n\n    stencl list\n", "nothing checks");
    assert!(shows("a … c\n…\ne", "a b c\nd\nd\ne\n") && !shows("a\nb", "a\nb\nc\n"));
}
