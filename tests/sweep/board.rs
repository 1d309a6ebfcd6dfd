//! `sweep --board`, `--schedule` and `calibrate`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, assert_has, in_repository, run};
use crate::{column, number, points, tally};

const HARRIS: &str = "harris --board arria10-pac --size 1280x720 --resident";

/// No point of the front is beaten by a sound one or nearly equalled by another of the front, and each
/// point that is left off is nearly equalled. `costs` are those beside the footprint.
fn check_front(report: &Value, costs: &[&str]) {
    let covers = |a: &Value, b: &Value, slack: f64| {
        number(a, "footprint") <= number(b, "footprint")
            && costs.iter().all(|cost| number(a, cost) <= slack * number(b, cost))
    };
    let sound = || points(report).iter().filter(|point| point["status"] == "ok");
    for point in points(report) {
        let mut others = sound().filter(|other| other["pareto"] == true && *other != point);
        let stands = point["status"] == "ok" && !others.any(|other| covers(other, point, 1.02));
        assert_eq!(point["pareto"], stands, "{point}");
        // Single words must gain over 0.2% on a longer burst.
        let slack = |other: &Value| {
            let is_single = |own: &Value| own["settings"]["burst"] == "1";
            if is_single(other) && !is_single(point) { 1.002 } else { 1.0 }
        };
        let beats =
            |other: &Value| covers(other, point, 1.0) && !covers(point, other, slack(other));
        assert!(!stands || !sound().any(beats), "{point}");
    }
}

#[test]
fn every_point_is_kept_with_the_figures_of_estimate_or_a_reason() {
    let scratch = Scratch::new();
    let line = format!("sweep {HARRIS} --vary vector=1..128:x2 --vary burst=1,64 --out s --json");
    let report = scratch.stencl(&line).succeeds().json();
    let statuses = [vec!["ok"; 12], vec!["oversized"; 2], vec!["invalid"; 2]].concat();
    assert_eq!(column(&report, "status"), statuses);
    assert_has(column(&report, "reason")[12], &["% of the DSPs"]);
    assert_has(column(&report, "reason")[14], &["`vector`", "1 to 64", "128"]);
    check_front(&report, &["seconds"]);

    let point = &points(&report)[7];
    assert_eq!(point["settings"], json!({"vector": "8", "burst": "64"}));
    let line = format!("estimate {HARRIS} --set vector=8 --set burst=64 --json");
    let alone = scratch.stencl(&line).succeeds().json();
    assert_eq!([&point["seconds"], &point["bound"]], [&alone["seconds"], &alone["bound"]]);
    assert_eq!(number(point, "cycles"), number(&alone, "cycles"));
    assert_eq!(number(point, "dsps"), number(&alone["resources"], "dsps"));
    assert_eq!(point["evidence"]["seconds"], "estimated");

    let sound = points(&report).iter().filter(|point| point["status"] == "ok");
    let least = sound.map(|point| number(point, "seconds")).fold(f64::MAX, f64::min);
    assert!(number(&report["best"], "seconds") <= 1.02 * least);
    let generated = scratch.stencl("gen harris --target aoc --schedule s/best.toml --out g --json");
    let settings = &generated.succeeds().json()["settings"];
    for key in ["vector", "burst"] {
        assert_eq!(settings[key], report["best"]["settings"][key]);
    }
    assert_eq!(settings["board"], "arria10-pac");
}

#[test]
fn without_vary_the_usual_keys_that_are_not_set_vary() {
    let line = "sweep sobel --board u50 --size 64x64 --set compute_units=1 --out s --json";
    let report = Scratch::new().stencl(line).succeeds().json();
    assert_eq!((&report["keys"], points(&report).len()), (&json!(["vector", "burst"]), 35));
}

/// The sweep in docs/sweeps.md.
#[test]
fn the_cameras_error_falls_as_its_area_grows() {
    let scratch = Scratch::new();
    let manual = fs::read_to_string(in_repository("docs/sweeps.md")).unwrap().replace("\\\n", " ");
    let after = |start: &str| manual.lines().find_map(|line| line.strip_prefix(start)).unwrap();
    scratch.python(after("python3 -c \"").trim_end_matches('"'));
    let line = format!("{} --json", after("cargo run --example camera -- "));
    let report = run(&mut scratch.program("camera", &line)).succeeds().json();
    assert_eq!(report["yardstick"]["fixed"], "false");
    check_front(&report, &["seconds", "rms_error"]);

    let at = |bits: &str, root_bits: &str| {
        let settings = json!({"bits": bits, "root_bits": root_bits});
        points(&report).iter().find(|point| point["settings"] == settings).unwrap()
    };
    for [narrow, wide] in [at("6", "5"), at("10", "7"), at("16", "9")].array_windows() {
        assert!(number(narrow, "rms_error") > 2.0 * number(wide, "rms_error"));
        assert!(number(narrow, "luts") < number(wide, "luts"));
    }
    for (name, settings) in [("fixed", "bits=8 --set root_bits=6"), ("float", "fixed=false")] {
        let files = format!("--in raw=raw.npy --out dst={name}.npy");
        run(&mut scratch
            .program("camera", &format!("run camera --device reference {files} --set {settings}")))
        .succeeds();
    }
    let printed = scratch.python(
        "error = np.load('fixed.npy').astype(float) - np.load('float.npy')
print(np.sqrt(np.mean(error ** 2)), abs(error).max())",
    );
    for (figure, expected) in ["rms_error", "max_error"].into_iter().zip(printed.split_whitespace())
    {
        assert!((number(at("8", "6"), figure) - expected.parse::<f64>().unwrap()).abs() < 1e-9);
    }

    let aimed = run(&mut scratch.program("camera", &format!("{line} --goal max_error=8"))).json();
    let exact = points(&aimed).iter().filter(|point| number(point, "max_error") <= 8.0);
    let least = exact.map(|point| number(point, "footprint")).fold(f64::MAX, f64::min);
    assert_eq!(number(&aimed["best"], "footprint"), least);
    assert!(points(&aimed).iter().any(|point| number(point, "footprint") < least));

    // Without --against, the last values that build are the yardstick, and the errors are found again.
    let line = "sweep camera --board kcu1500 --size 1920x1080 --out widths --json --vary bits=6,16,40 root_bits=9";
    let report = run(&mut scratch.program("camera", line)).succeeds().json();
    assert_eq!(report["yardstick"], json!({"bits": "16", "root_bits": "9"}));
    assert_eq!(column(&report, "status"), ["ok", "ok", "invalid"]);
    assert_eq!(points(&report)[1]["max_error"], 0.0);
}

#[test]
fn a_schedule_file_is_read_as_people_write_it() {
    let scratch = Scratch::new();
    let text = "\u{feff}format = 1\r\n\r\ndesign = 'harris'\r\n[settings]\r\nvector = 2\r\nrows = '4'\r\nresponse.rows = 8\r\n";
    scratch.write("own.toml", text);
    let line = "gen harris --target gpu --out g --json --schedule own.toml --set vector=4";
    let settings = &scratch.stencl(line).succeeds().json()["settings"];
    assert_eq!(
        ["vector", "products.rows", "response.rows"].map(|key| &settings[key]),
        ["4", "4", "8"]
    );

    let cases: [(&str, i32, &[&str]); 5] = [
        ("format = 2\nnew = 1", 1, &["own.toml", "format 2"]),
        ("format = 1\ndesign = 'sobel'", 1, &["`sobel`", "`harris`"]),
        ("format = 1\ndesign = 'harris'\nvector = 4", 1, &["line 3", "vector"]),
        ("format = 1\ndesign = 'harris'\n[settings]\nvector = [1, 2]", 1, &["`vector`", "list"]),
        ("format = 1\ndesign = 'harris'\n[settings]\nvector = 0", 2, &["`vector`", "1 to 64"]),
    ];
    for (text, status, words) in cases {
        scratch.write("own.toml", text);
        scratch.stencl("gen harris --target gpu --out g --schedule own.toml").fails(status, words);
    }
}

#[test]
fn mistakes_are_refused_in_one_line() {
    let scratch = Scratch::new();
    let cases: [(&str, &[&str]); 10] = [
        ("--vary vector=1,2", &["--board", "--device"]),
        ("--board u50 --vary vectr=1,2", &["\"vectr\"", "vector"]),
        ("--board u50 --vary vector=8..1", &["8..1", "rise"]),
        ("--board u50 --vary vector=1,2 vector=4", &["`vector`", "twice"]),
        ("--board u50 --vary vector=1,2 --set vector=4", &["`vector`", "twice"]),
        ("--board u50 --vary burst=1..256 clock=1..1000", &["250000"]),
        ("--board u50 --vary vector=1 --against bits=3", &["\"bits\"", "none"]),
        ("--board u50 --budget 5", &["--board", "--budget"]),
        ("--device reference", &["`reference`", "--board"]),
        ("--device cpu --start burst=4", &["`burst`"]),
    ];
    for (rest, words) in cases {
        scratch.stencl(&format!("sweep harris --size 64x64 --out s {rest}")).fails(2, words);
    }
    let idle = scratch.stencl("sweep harris --size 64x64 --out s --board u50 --vary unroll=1,2");
    idle.fails(2, &["every point", "`unroll` changes nothing", "`vector`"]);
    assert_eq!(scratch.names(), [""; 0]);
    fs::create_dir(scratch.path("s")).unwrap();
    scratch.write("s/best.toml", "precious");
    scratch.stencl("sweep harris --size 64x64 --out s --board u50").fails(1, &["best.toml"]);
    assert_eq!(scratch.text("s/best.toml"), "precious");
}

#[test]
fn a_calibrated_board_predicts_the_time_that_calibrated_it() {
    let scratch = Scratch::new();
    let line =
        "calibrate copy --board u200 --size 4096x4096 --set burst=256 --out mine.toml --json";
    // 64 MiB each way, in banks of their own, in 6.711 ms is 10 GB/s; the gaps between bursts add a little.
    let report = scratch.stencl(&format!("{line} --ms 6.711")).succeeds().json();
    assert!((10.0..10.4).contains(&number(&report, "sustained_gb_per_s")), "{report}");
    let design = "copy --board mine.toml --size 4096x4096 --resident --json";
    let estimate = scratch.stencl(&format!("estimate {design} --set burst=256")).succeeds().json();
    let kernels = number(&estimate, "seconds") - number(&estimate, "launch_seconds");
    assert!((kernels / 6.711e-3 - 1.0).abs() < 0.002, "{estimate}");
    assert_has(estimate["basis"]["memory"].as_str().unwrap(), &["calibrated"]);
    scratch.stencl(&format!("{line} --ms 1")).fails(1, &["1 ms", "300 MHz"]);

    // A new calibration keeps each point's id, and with it its builds, but not its estimate.
    let sweep =
        || scratch.stencl(&format!("sweep {design} --vary burst=64,256 --out s")).succeeds().json();
    let before = sweep();
    scratch.stencl(&format!("{line} --ms 13.422")).succeeds();
    let after = sweep();
    assert_eq!((column(&before, "id"), tally(&after)), (column(&after, "id"), [2, 0]));
    let ratio = number(&after["best"], "seconds") / number(&before["best"], "seconds");
    assert!((1.98..2.0).contains(&ratio), "{ratio}");
}

#[test]
fn cost_and_energy_follow_from_the_boards_price_and_power() {
    let scratch = Scratch::new();
    let point = |board: &str| {
        let line =
            format!("sweep sobel --board {board} --size 640x480 --vary vector=4 --out s --json");
        scratch.stencl(&line).succeeds().json()["best"].take()
    };
    // The KCU1500's file has 6,500 and 75 W. Three years have 94,608,000 seconds.
    let priced = point("kcu1500");
    let each = [
        ("price_per_fps", 6500.0),
        ("joules_per_frame", 75.0),
        ("cost_per_frame", 6500.0 / 94_608_000.0),
    ];
    for (figure, per_second) in each {
        assert!(
            (number(&priced, figure) * number(&priced, "fps") / per_second - 1.0).abs() < 1e-12
        );
        assert_eq!(point("adm-7v3")[figure], Value::Null);
    }
}

#[test]
fn the_number_of_steps_counts_as_it_does_in_an_estimate() {
    let (scratch, common) =
        (Scratch::new(), "hotspot --board u250 --size 256x256 --resident --json");
    for steps in [10, 1000] {
        let sweep =
            scratch.stencl(&format!("sweep {common} --vary unroll=4 --arg steps={steps} --out s"));
        let alone =
            scratch.stencl(&format!("estimate {common} --set unroll=4 --arg steps={steps}"));
        assert_eq!(points(&sweep.json())[0]["cycles"].as_f64(), alone.json()["cycles"].as_f64());
    }
    scratch
        .stencl(&format!("sweep {common} --vary unroll=4 --arg stpes=1 --out s"))
        .fails(2, &["stpes"]);
}

#[test]
fn the_usual_keys_roll_a_marked_loop() {
    let line =
        "sweep conv2d --board u250 --size 256x256 --set vector=2 --set burst=16 --out s --json";
    let report = Scratch::new().stencl(line).json();
    assert_eq!(report["keys"], serde_json::json!(["compute_units", "unroll"]));
}
