//! `sweep --device`, on PoCL and on Intel's emulator.

use std::fs;

use serde_json::{Value, json};
use stencl::Manifest;
use stencl::host::{Device, Program};

use crate::support::{Scratch, assert_has, run};
use crate::{column, number, points, tally};

#[test]
fn each_point_is_timed_and_the_fastest_is_saved_for_the_other_commands() {
    let scratch = Scratch::new();
    let line =
        "sweep sobel --device cpu --size 200x100 --set strategy=direct --repeats 5 --out s --json";
    let report = scratch.stencl(&format!("{line} --vary vector=1,4 rows=1,2")).succeeds().json();
    assert_eq!(column(&report, "status"), ["ok", "invalid", "ok", "invalid"]);
    let [one, four] = [0, 2].map(|at| &points(&report)[at]);
    let faster = if number(one, "median_ms") <= number(four, "median_ms") { one } else { four };
    assert_eq!(&report["best"], faster);
    assert_eq!((&one["evidence"]["median_ms"], number(one, "runs")), (&json!("measured"), 5.0));
    let rate = 2.0 * 200.0 * 100.0 / number(one, "seconds") / 1e9;
    assert!(
        (number(one, "share_of_copy") * number(&report["roofs"], "copy") / rate - 1.0).abs() < 1e-9
    );

    scratch.write("a.pgm", "P2 2 1 255 0 9\n");
    for command in ["bench sobel --size 9x9", "run sobel --in src=a.pgm --out dst=b.pgm"] {
        let line = format!("{command} --device cpu --schedule s/best.toml --json");
        let used = scratch.stencl(&line).succeeds().json()["settings"].take();
        assert_eq!(
            [&used["strategy"], &used["vector"]],
            [&json!("direct"), &faster["settings"]["vector"]]
        );
    }
    let again = scratch.stencl(&format!("{line} --vary vector=1,4 rows=1..3")).succeeds().json();
    assert_eq!((tally(&again), &again["best"]), ([2, 4], faster));
}

#[test]
fn a_wrong_point_is_not_timed_and_can_be_tried_again() {
    let scratch = Scratch::new();
    let line =
        "sweep moody --device cpu --size 40x30 --set strategy=direct --jobs 1 --out s --json";
    let sweep = |rest: &str| run(&mut scratch.program("moody", &format!("{line} {rest}")));
    let report = sweep("--vary mood=fickle,abort,calm").succeeds().json();
    assert_eq!(column(&report, "status"), ["wrong", "crashed", "ok"]);
    assert_has(column(&report, "reason")[0], &["1x1", "`dst`", "differ"]);
    assert_eq!(points(&report)[0]["median_ms"], Value::Null);
    assert_has(&scratch.text("s/best.toml"), &["calm"]);
    for (option, expected) in [("", [0, 2]), ("--retry", [1, 1])] {
        assert_eq!(
            tally(&sweep(&format!("--vary mood=abort,calm {option}")).succeeds().json()),
            expected
        );
    }
    sweep("--vary mood=abort").fails(1, &["mood=abort is crashed"]);
    assert!(!scratch.path("s/best.toml").exists());
}

#[test]
fn a_search_starts_where_it_is_told_and_times_its_best_again() {
    let scratch = Scratch::new();
    let line = "sweep copy --device cpu --size 64x64 --set work_group=1x1 --set vector=1 --out s --json \
                --repeats 2 --jobs 1 --budget 300 --start strategy=direct --vary strategy=slide,direct rows=2,1";
    let report = scratch.stencl(line).succeeds().json();
    assert_eq!(points(&report)[0]["settings"], json!({"strategy": "direct", "rows": "1"}));
    let mut statuses = column(&report, "status");
    statuses.sort();
    assert_eq!(
        (statuses, number(&report["best"], "runs")),
        (vec!["invalid", "ok", "ok", "ok"], 6.0)
    );
    assert_eq!(tally(&scratch.stencl(line).succeeds().json()), [0, 4]);
}

#[test]
fn a_budget_ends_a_search_of_the_usual_keys() {
    let scratch = Scratch::new();
    let outcome = scratch.stencl("sweep harris --device cpu --size 64x64 --budget 0.001 --out s");
    outcome.fails(1, &["budget"]);
    let results: Value = serde_json::from_slice(&scratch.read("s/results.json")).unwrap();
    assert_eq!(results["keys"], json!(["strategy", "vector", "rows", "work_group"]));
    assert_eq!(points(&results), [Value::Null; 0]);
}

#[test]
fn a_boards_builds_are_verified_and_timed() {
    let scratch = Scratch::new();
    let (design, time) =
        ("moody --board arria10-pac --size 40x6", "sweep moody --device intel-emu --out s --json");
    let moody =
        |line: &str, amount: &str| run(scratch.program("moody", line).env("AMOUNT", amount));
    let estimated =
        moody(&format!("sweep {design} --vary vector=1,2,4 --out s --json"), "1").succeeds().json();
    moody(time, "1").fails(1, &["no point", "emulation"]);

    // The third point gets the binary of another design.
    for (at, vector, amount) in [(0, 1, "1"), (2, 4, "2")] {
        let folder = format!("s/points/{}", column(&estimated, "id")[at]);
        moody(&format!("gen {design} --target aoc --set vector={vector} --out {folder}"), amount)
            .succeeds();
        let manifest = Manifest::from_json(&scratch.text(&format!("{folder}/moody.json"))).unwrap();
        let source = scratch.text(&format!("{folder}/moody.cl"));
        let program = Program::from_source(&Device::find("intel-emu").unwrap(), &manifest, &source);
        fs::create_dir_all(scratch.path(&format!("{folder}/build/emulation"))).unwrap();
        scratch.write(
            &format!("{folder}/build/emulation/moody.aocx"),
            program.unwrap().binary().unwrap(),
        );
    }
    let timed = moody(time, "1").succeeds().json();
    assert_eq!((column(&timed, "status"), tally(&timed)), (vec!["ok", "ok", "wrong"], [2, 1]));
    let first = &points(&timed)[0];
    assert_eq!(
        [&first["evidence"]["median_ms"], &first["evidence"]["seconds"]],
        ["emulated", "estimated"]
    );
    assert_eq!(first["seconds"], points(&estimated)[0]["seconds"]);
    assert_eq!(tally(&moody(time, "1").succeeds().json()), [0, 3]);
    moody(time, "3").fails(1, &["`moody`", "changed"]);
    // Other kernels with the same results are what a new stencl gives.
    fs::remove_dir_all(scratch.path(&format!("s/points/{}", column(&estimated, "id")[2]))).unwrap();
    let again = run(scratch.program("moody", time).env("ROUNDABOUT", "1")).succeeds().json();
    assert_eq!((column(&again, "id"), tally(&again)), (column(&estimated, "id"), [1, 2]));
    moody(&format!("{time} --size 9x9"), "1").fails(2, &["40x6"]);
}
