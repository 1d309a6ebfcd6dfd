//! Which point a board's sweep calls the best: caps, goals and the front.

use serde_json::{Value, json};
use stencl::prelude::*;
use stencl::sweep::{Figure, Status, Sweep};
use stencl::{Failure, Job, Size};

use crate::support::{Scratch, assert_has};
use crate::{column, number, points, tally};

/// The card's shell leaves 1,518 DSPs.
const HARRIS: &str = "sweep harris --board arria10-pac --size 1920x1080 --resident --out s";

fn sound(report: &Value) -> impl Iterator<Item = &Value> {
    points(report).iter().filter(|point| point["status"] == "ok")
}

#[test]
fn the_best_point_keeps_within_the_caps() {
    let scratch = Scratch::new();
    let line = HARRIS.replace("harris", "conv2d") + " --set radius=7 --vary vector=1..8";
    let sweep = |more: &str| scratch.stencl(&format!("{line} --json {more}")).succeeds().json();
    let dsps = |report: &Value| number(&report["best"], "dsps") / 1518.0;

    let capped = sweep("");
    assert_eq!(
        capped["caps"],
        json!({"luts": 0.7, "flip_flops": 0.5, "block_rams": 0.8, "dsps": 0.8})
    );
    for point in points(&capped) {
        let share = number(point, "dsps") / 1518.0;
        assert_eq!(point["status"] == "ok", share <= 0.8, "{point}");
        let names_the_cap = point["reason"].as_str().unwrap().contains("dsps=80");
        assert_eq!(names_the_cap, share > 0.8 && share <= 1.0, "{point}");
    }
    assert_has(&scratch.stencl(&line).succeeds().stdout, &["over a cap", "--cap"]);

    for (cap, most) in [("100", 1.0), ("dsps=100%", 1.0), ("100 dsps=50", 0.5)] {
        let report = sweep(&format!("--cap {cap}"));
        assert_eq!(column(&report, "id"), column(&capped, "id"));
        assert!(dsps(&report) <= most && dsps(&report) > most - 0.2, "{cap}: {}", dsps(&report));
    }
    assert_eq!(sweep("")["best"], capped["best"]);
}

#[test]
fn a_goal_picks_the_smallest_point_that_meets_it() {
    let scratch = Scratch::new();
    let line = format!("{HARRIS} --vary vector=1..16 burst=4,16");
    scratch.stencl(&line).succeeds();
    // At 240 MHz, a lane takes just under 115.8 frames of 1920x1080 a second.
    for (goal, fps, lanes) in [
        ("60", 60.0, "1"),
        ("120fps", 120.0, "2"),
        ("fps=500", 500.0, "5"),
        ("seconds=0.002", 500.0, "5"),
    ] {
        let report = scratch.stencl(&format!("{line} --json --goal {goal}")).succeeds().json();
        let best = &report["best"];
        assert_eq!((tally(&report), &best["settings"]["vector"]), ([0, 32], &json!(lanes)));
        assert_eq!([&best["pareto"], &best["meets_goal"]], [true, true]);
        for point in sound(&report) {
            assert_eq!(point["meets_goal"], number(point, "fps") >= fps);
            let is_smaller = number(point, "footprint") < number(best, "footprint");
            assert!(!is_smaller || number(point, "fps") < fps, "{point}");
        }
        assert_has(&scratch.text("s/best.toml"), &[&format!("vector = {lanes}\n")]);
    }
    let printed = scratch.stencl(&format!("{line} --goal 120")).succeeds().stdout;
    assert_has(
        &printed,
        &["the best for at least 120 frames/s: ", ": vector=2 ", ", at ", "estimated"],
    );

    let printed = scratch.stencl(&format!("{line} --goal 1e6")).succeeds().stdout;
    assert_has(
        &printed,
        &["no point has at least 1000000 frames/s", "the fastest is", "frames/s, estimated"],
    );
    assert!(!scratch.path("s/best.toml").exists());
    scratch.stencl("build s").fails(1, &["goal"]);
}

#[stencil(border = clamp)]
fn blur(src: Window<u8, 1>) -> u8 {
    let mut sum = 0u16;
    for dy in -1..=1 {
        for dx in -1..=1 {
            sum += src.at(dx, dy) as u16;
        }
    }
    (sum / 9) as u8
}

#[stencil]
fn boost(src: u8, soft: u8, gain: u8) -> u8 {
    (src as i32 + gain as i32 * (src as i32 - soft as i32)).clamp(0, 255) as u8
}

/// The design that `stencl new` starts with.
#[pipeline]
fn sharpen(src: Image<u8>, #[default(2)] gain: Arg<u8>) -> Image<u8> {
    boost(src, blur(src), gain)
}

fn starter() -> Job {
    Job::new(sharpen::design()).board("u200").size(Size::new(1920, 1080))
}

#[test]
fn the_front_has_the_small_points_and_no_near_equals() {
    let scratch = Scratch::new();
    let report = Sweep::new(scratch.path("s")).run(&starter()).unwrap();
    let front = report.journal.front();
    for lanes in ["1", "2", "4", "8", "16", "32"] {
        assert!(front.iter().any(|point| point.settings["vector"] == lanes), "{report}");
    }
    let figures = |figure| Vec::from_iter(front.iter().map(|point| point.value(figure).unwrap()));
    assert!(figures(Figure::Fps).array_windows().all(|[fast, slow]| *fast > 1.02 * slow));
    assert!(figures(Figure::Footprint).array_windows().all(|[large, small]| large > small));

    // The shell leaves these of the U200.
    let room = Figure::RESOURCES.into_iter().zip([979_040.0, 1_958_080.0, 3_720.0, 5_880.0]);
    let mean =
        room.map(|(resource, all)| front[0].value(resource).unwrap() / all / 4.0).sum::<f64>();
    assert!((mean / figures(Figure::Footprint)[0] - 1.0).abs() < 1e-12);
}

#[test]
fn a_point_that_only_just_meets_the_goal_is_on_the_front() {
    let scratch = Scratch::new();
    let sweep = Sweep::new(scratch.path("s")).resident(true).vary("vector", "61,62");
    let job = starter().size(Size::new(3782, 2000));
    let plain = sweep.run(&job).unwrap();
    let [slow, fast] = [0, 1].map(|at| {
        let mut rates = Vec::from_iter(plain.journal.points().filter_map(|p| p.value(Figure::Fps)));
        rates.sort_by(f64::total_cmp);
        rates[at]
    });
    assert!(slow < fast && fast < 1.02 * slow, "{slow} {fast}");
    assert_eq!(plain.journal.front().len(), 1);
    let aimed = sweep.goal(Figure::Fps, fast).run(&job).unwrap();
    assert_eq!(aimed.journal.front().len(), 2);
    assert_eq!(aimed.journal.best().unwrap().value(Figure::Fps), Some(fast));
}

#[test]
fn the_library_takes_caps_and_refuses_what_makes_no_sense() {
    let scratch = Scratch::new();
    let sweep = Sweep::new(scratch.path("s")).vary("vector", "1,64");
    for (sweep, words) in [
        (sweep.clone().goal(Figure::Luts, 9.0), "there is no goal \"luts\""),
        (sweep.clone().goal(Figure::Fps, f64::NAN), "cannot be NaN"),
        (sweep.clone().goal(Figure::Seconds, 0.0), "cannot be 0"),
        (sweep.clone().goal(Figure::MaxError, 1.0), "needs a design parameter"),
        (sweep.clone().cap(Figure::Fps, 0.5), "there is no cap \"fps\""),
        (sweep.clone().cap(Figure::Dsps, 80.0), "at most 100%"),
    ] {
        let Err(Failure::Usage(message)) = sweep.run(&starter()) else { panic!("{words}") };
        assert_has(&message, &[words]);
    }
    for (options, words) in [
        ("--goal fast", &["--goal", "as in 60"][..]),
        ("--goal -60", &["cannot be -60"]),
        ("--cap dsp=9", &["--cap", "dsps"]),
        ("--cap 0", &["above 0%"]),
    ] {
        scratch.stencl(&format!("{HARRIS} {options}")).fails(2, words);
    }
    assert_eq!(scratch.names(), [""; 0]);

    // A lane has at least one product, and 0.5% of the DSPs are 29.
    let report = sweep.cap(Figure::Dsps, 0.005).run(&starter()).unwrap();
    let statuses: Vec<_> = report.journal.points().map(|point| point.status).collect();
    assert_eq!(statuses, [Status::Ok, Status::Oversized]);
}

#[test]
fn a_burst_beyond_what_the_port_gives_changes_no_figure() {
    let scratch = Scratch::new();
    // Intel's boards end a burst at 16 words. AXI ends one at 4 KiB, and Xilinx cuts at powers of two.
    for (board, alike) in [("arria10-pac", "16,17,256"), ("u200", "64,100,256"), ("u200", "8,9,15")]
    {
        let common = format!("copy --board {board} --size 1920x1080 --set banks=1 --json");
        let line = format!("sweep {common} --resident --out s --vary burst=4,{alike}");
        let report = scratch.stencl(&line).succeeds().json();
        let figures = |point: &Value| ["seconds", "footprint"].map(|name| number(point, name));
        let all: Vec<_> = points(&report).iter().map(figures).collect();
        assert!(all[0][0] > all[1][0] && all[1] == all[2] && all[1] == all[3], "{board}: {all:?}");

        let cycles = alike.split(',').map(|burst| {
            let line = format!("sim {} --set burst={burst}", common.replace("1920x1080", "640x64"));
            number(&scratch.stencl(&line).succeeds().json(), "cycles")
        });
        assert!(Vec::from_iter(cycles).array_windows().all(|[a, b]| a == b), "{board}");
    }
}
