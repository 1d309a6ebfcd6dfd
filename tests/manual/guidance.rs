//! Where a newcomer goes wrong or has to choose, the commands say what to do.

use serde_json::json;

use crate::support::{Outcome, Scratch, assert_has, run};

const FOR_60: &str = "--board kv260 --size 1080p --goal 60 --out study";

/// Runs `program` on a machine that has no vendor's tools.
fn without_vendors(scratch: &Scratch, program: &str, line: &str) -> Outcome {
    run(scratch.command(program, line).env("PATH", "/usr/bin:/bin"))
}

fn stencl(scratch: &Scratch, line: &str) -> Outcome {
    without_vendors(scratch, env!("CARGO_BIN_EXE_stencl"), line)
}

#[test]
fn a_goal_gets_the_usual_burst_the_lowest_clock_and_the_smaller_layout() {
    let scratch = Scratch::new();
    let best = |line: &str| {
        let report = stencl(&scratch, &format!("sweep {line} {FOR_60} --json")).succeeds().json();
        report["best"]["settings"].clone()
    };
    // One port moves all three channels, and short bursts save no area.
    let usual = best("demosaic --set vector=1 --set compute_units=1");
    assert_eq!(usual, json!({"burst": "16", "layout": "interleaved"}));
    // 60 frames of 1080p are 124 million pixels.
    assert_eq!(best("sobel --set vector=1 --vary clock=100,150,200"), json!({"clock": "150"}));
}

#[test]
fn a_sweep_on_a_zynq_mentions_stream_ports_only_where_they_work() {
    let scratch = Scratch::new();
    let says = |line: &str| {
        let printed = stencl(&scratch, &format!("sweep {line} --vary vector=1")).succeeds().stdout;
        printed.contains("--set interface=stream would")
    };
    assert!(says(&format!("sobel {FOR_60}")));
    assert!(!says(&format!("sobel {FOR_60} --set interface=stream")));
    assert!(!says(&format!("sobel {}", FOR_60.replace("kv260", "u50"))));
}

#[test]
fn a_refused_setting_is_traced_to_its_schedule() {
    let scratch = Scratch::new();
    stencl(&scratch, &format!("sweep sobel {FOR_60} --vary burst=16")).succeeds();
    let generate = |more: &str| {
        stencl(&scratch, &format!("gen sobel --schedule study/best.toml --out core {more}"))
    };
    generate("--target verilog").fails(2, &["`burst`", "study/best.toml", "`vitis-hls`"]);
    generate("--target cpu").fails(2, &["`kv260`", "study/best.toml"]);
    let typed = generate("--target verilog --set burst=4").stderr;
    assert!(typed.contains("`burst`") && !typed.contains("best.toml"), "{typed}");
}

#[test]
fn a_folder_from_gen_leads_to_its_makefile() {
    let scratch = Scratch::new();
    for (options, command) in [
        ("kria --board kv260", "`make -C kria report`"),
        ("intel --target aoc", "`make -C intel -f copy.mk report`"),
    ] {
        let folder = options.split(' ').next().unwrap();
        assert_has(&stencl(&scratch, &format!("gen copy --out {options}")).stdout, &[command]);
        stencl(&scratch, &format!("import {folder}")).fails(1, &[command]);
        stencl(&scratch, &format!("build {folder}")).fails(2, &[command]);
    }
    let made = without_vendors(&scratch, "make", "-C kria csim");
    assert_ne!(made.status, Some(0));
    assert_has(&made.stderr, &["needs Vitis", "build --mode csim"]);

    run(&mut scratch.command("python3", "-B kria/run_pynq.py --help")).succeeds();
    run(&mut scratch.command("python3", "-B kria/run_pynq.py --out dst=a.png"))
        .fails(1, &["run this on the board"]);
}

#[test]
fn the_test_bench_runs_without_vitis_and_can_fail() {
    let (scratch, line) = (Scratch::new(), "build sobel --board kv260 --mode csim --out kria");
    stencl(&scratch, line).succeeds();
    assert_eq!(scratch.read("kria/build/csim/log"), b"PASS\n");

    scratch.write("faulty", "sed -i s/std::abs// kria/sobel.cpp; exec c++ \"$@\"");
    let mut faulty = scratch.command(env!("CARGO_BIN_EXE_stencl"), line);
    let outcome = run(faulty.env("PATH", "/usr/bin:/bin").env("CXX", "sh faulty"));
    assert_eq!(outcome.status, Some(1));
    assert_has(&outcome.stderr, &["FAIL"]);
}
