//! Sweeps that are killed, designs that change, and points that crash or hang.

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::Value;

use crate::support::{Scratch, TIME_LIMIT, assert_has, run};
use crate::{column, points, tally};

const MOODY: &str = "sweep moody --board u50 --size 64x64 --out s --json";

fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < TIME_LIMIT);
        thread::sleep(Duration::from_millis(1));
    }
}

/// The id of each whole record of a point in the journal.
fn recorded(scratch: &Scratch) -> Vec<String> {
    let journal = fs::read_to_string(scratch.path("s/sweep.jsonl")).unwrap_or_default();
    let records = journal.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    records.filter_map(|record| Some(record["point"]["id"].as_str()?.to_owned())).collect()
}

#[test]
fn a_sweep_that_is_killed_again_and_again_does_each_point_once() {
    let scratch = Scratch::new();
    let line =
        "sweep harris --board u200 --size 640x480 --vary vector=1..20 burst=1..16 --json --out";
    let mut finished = 0;
    for _ in 0..3 {
        let mut sweep =
            scratch.stencl_command(&format!("{line} s")).stdout(Stdio::null()).spawn().unwrap();
        wait_until(|| recorded(&scratch).len() > finished || finished == 320);
        sweep.kill().and_then(|()| sweep.wait()).unwrap();
        finished = recorded(&scratch).len();
    }
    let resumed = scratch.stencl(&format!("{line} s")).succeeds().json();
    assert_eq!(tally(&resumed), [320 - finished as u64, finished as u64]);
    let (mut once, mut all) = (recorded(&scratch), column(&resumed, "id"));
    once.sort();
    all.sort();
    assert_eq!(once, all);
    scratch.stencl(&format!("{line} whole")).succeeds();
    assert!(scratch.read("s/results.csv") == scratch.read("whole/results.csv"));
}

#[test]
fn a_journal_that_is_cut_anywhere_resumes() {
    let scratch = Scratch::new();
    let line = "sweep sobel --board u50 --size 64x64 --vary vector=1,2,0 --out s --json";
    let whole = scratch.stencl(line).succeeds().json();
    let journal = scratch.text("s/sweep.jsonl");
    let ends = journal.match_indices('\n').map(|(at, _)| at);
    for cut in ends.flat_map(|end| [end - 5, end, end + 1]).chain([0]) {
        scratch.write("s/sweep.jsonl", &journal[..cut]);
        let finished = recorded(&scratch).len() as u64;
        let resumed = scratch.stencl(line).succeeds().json();
        assert_eq!((tally(&resumed), points(&resumed)), ([3 - finished, finished], points(&whole)));
        assert_eq!(recorded(&scratch).len(), 3);
    }
    for (text, words) in
        [("{\"format\":9}\n", "format 9"), ("{\"format\":1}\nprecious\n", "line 2")]
    {
        scratch.write("s/sweep.jsonl", text);
        scratch.stencl(line).fails(1, &["sweep.jsonl", words]);
        assert_eq!(scratch.text("s/sweep.jsonl"), text);
    }
}

#[test]
fn only_what_has_not_changed_is_reused() {
    let scratch = Scratch::new();
    let sweep = |amount: &str, rest: &str| {
        let line = format!("sweep moody --out s --json {rest}");
        run(scratch.program("moody", &line).env("AMOUNT", amount)).succeeds().json()
    };
    let usual = "--board u50 --size 64x64 --vary vector=1,2";
    let first = sweep("1", usual);
    assert_eq!([tally(&first), tally(&sweep("1", usual))], [[2, 0], [0, 2]]);
    let edited = sweep("2", usual);
    assert_eq!(tally(&edited), [2, 0]);
    assert!(column(&first, "id").iter().all(|id| !scratch.text("s/results.csv").contains(id)));
    for changed in [
        "--board u50 --size 64x65 --vary vector=1,2",
        "--board u200 --size 64x64 --vary vector=1,2",
        "--board u50 --size 64x64 --vary vector=1,2 --set burst=3",
        "--board u50 --size 64x64 --vary vector=1,2 --target sdaccel",
        "--board u50 --size 64x64 --vary vector=1,2 --resident",
    ] {
        assert_eq!(tally(&sweep("2", changed)), [2, 0], "{changed}");
    }
    assert_eq!(tally(&sweep("1", "--board u50 --size 64x64 --vary vector=2,4")), [1, 1]);
    let [fixed, varied] =
        ["--set", "--vary"].map(|how| sweep("1", &format!("{usual} {how} burst=5")));
    assert_eq!(column(&fixed, "id"), column(&varied, "id"));
}

#[test]
fn a_point_that_crashes_or_hangs_costs_only_itself() {
    let scratch = Scratch::new();
    let line = format!("{MOODY} --vary mood=panic,calm,abort,hang,no!,chatty --timeout 3");
    let report = run(&mut scratch.program("moody", &line)).succeeds().json();
    assert_eq!(
        column(&report, "status"),
        ["crashed", "ok", "crashed", "timed out", "invalid", "ok"]
    );
    let reasons = column(&report, "reason");
    for (at, words) in [(0, "out of sorts"), (2, "SIGABRT"), (3, "3s"), (4, "no!")] {
        assert_has(reasons[at], &[words]);
    }
    let mended = run(scratch.program("moody", &line).env("MENDED", "1")).succeeds().json();
    assert_eq!(column(&mended, "status"), ["ok"; 6]);
}

#[test]
fn a_worker_that_hangs_ends_with_its_sweep() {
    let scratch = Scratch::new();
    let mut sweep = scratch.program("moody", &format!("{MOODY} --vary mood=hang")).spawn().unwrap();
    wait_until(|| fs::read(scratch.path("hanging")).is_ok_and(|id| !id.is_empty()));
    let process = Path::new("/proc").join(scratch.text("hanging"));
    // A process that has ended has no program, even before it is reaped.
    let runs = || process.join("exe").exists();
    assert!(runs());
    sweep.kill().and_then(|()| sweep.wait()).unwrap();
    wait_until(|| !runs());
}
