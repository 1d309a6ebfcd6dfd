//! What `verify` finds in the designs of `programs/numbers.rs`.

use std::path::PathBuf;
use std::sync::LazyLock;

use serde_json::json;

use crate::support::outside::build_outside;
use crate::support::{Outcome, Scratch, assert_has, run};

const SOURCE: &str = include_str!("programs/numbers.rs");
static PROGRAM: LazyLock<PathBuf> =
    LazyLock::new(|| build_outside(&[("numbers", SOURCE)]).join("numbers"));

fn numbers(line: &str) -> Outcome {
    let scratch = Scratch::new();
    scratch.write("bright.csv", "200,100\n150,250\n");
    run(&mut scratch.command(&*PROGRAM, line))
}

/// The place of the `+` in the line that has `text`.
fn place_of_plus(text: &str) -> String {
    let (number, line) = (1..).zip(SOURCE.lines()).find(|(_, line)| line.contains(text)).unwrap();
    format!("numbers.rs:{number}:{}", line.find('+').unwrap() + 1)
}

#[test]
fn an_integer_overflow_is_reported_with_its_line_and_pixel() {
    let (line, place) = ("verify wraps --device cpu --in src=bright.csv", place_of_plus("/ 2"));
    let asked = numbers(&format!("{line} --overflow")).succeeds();
    assert_has(&asked.stdout, &["`midway` at pixel (0, 0)", &place, "passed"]);
    assert_eq!(asked.stderr, "");
    assert_has(&numbers(line).succeeds().stderr, &["note: an integer overflowed", &place]);

    let seldom = |options: &str| {
        numbers(&format!("verify seldom --device cpu --size 40x9 --json {options}")).succeeds()
    };
    assert_eq!(seldom("--data noise,flat").stderr, "");
    assert_eq!(seldom("--overflow").json()["overflow"]["place"], json!(place_of_plus("src + 1")));
}

#[test]
fn data_that_is_not_noise_finds_what_noise_misses() {
    let outcome = numbers("verify plateaus --device cpu --size 40x9 --json");
    assert_eq!(outcome.status, Some(1));
    let report = outcome.json();
    let checks = report["checks"].as_array().unwrap().iter();
    let found: Vec<_> =
        checks.map(|own| (own["data"].as_str().unwrap(), own["mismatches"] != 0)).collect();
    assert_eq!(
        found.iter().map(|own| own.0).collect::<Vec<_>>(),
        ["noise", "flat", "ramp", "photo", "extreme"]
    );
    assert_eq!([0, 1, 2, 4].map(|at| found[at].1), [false, true, false, true]);
}

#[test]
fn an_output_that_cancels_on_flat_data_is_judged_by_its_usual_size() {
    numbers("verify curved --device cpu --size 40x9").succeeds();
}

#[test]
fn a_sum_that_does_not_fit_fails_a_run_but_not_made_up_data() {
    for device in ["reference", "sim", "cpu", "intel-emu"] {
        let line = format!("run light --in src=bright.csv --out dst=o.npy --device {device}");
        numbers(&line).fails(1, &["numbers.rs:9:9", "700", "does not fit `u8`"]);
    }
    numbers("verify light --device cpu --in src=bright.csv").fails(1, &["700"]);
    let made_up = numbers("verify light --device cpu --size 1x1 --size 9x9").succeeds().stdout;
    assert_has(
        &made_up,
        &["1x1  identical", "on noise data of 9x9 the device fails as the reference does"],
    );
    numbers("verify light --device cpu --size 9x9").fails(1, &["nothing could be compared"]);
}

#[test]
fn a_design_is_timed_on_noise_whose_sum_does_not_fit() {
    numbers("sim light --size 9x9").succeeds();
    numbers("bench light --size 9x9 --device reference").succeeds();
    numbers("sweep light --size 9x9 --device cpu --vary vector=4 --out swept").succeeds();
}

#[test]
fn a_flat_float_sum_is_right_on_intels_emulator() {
    let line = "verify total --device intel-emu --set vector=1 --size 640x480 --data flat --json";
    let off = numbers(line).succeeds().json()["checks"][0]["largest_difference"].as_f64().unwrap();
    // The level is at least 0.1.
    assert!(off < 1e-5 * 0.1 * 640.0 * 480.0, "{off}");
}
