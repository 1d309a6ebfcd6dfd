//! A sweep's `best.toml` gives the very kernels that it estimated or timed.

use serde_json::{Value, json};

use crate::number;
use crate::support::Scratch;

const BEST: &str = "--schedule s/best.toml --json";

fn report(scratch: &Scratch, line: &str) -> Value {
    scratch.stencl(line).succeeds().json()
}

#[test]
fn gen_and_estimate_need_nothing_but_a_boards_schedule() {
    // A frame wider than the default line buffer; a volume, and a target that is not the board's first.
    let cases = [
        ("sobel", "--board u200 --size 7680x4320 --target vitis", "7680"),
        ("hotspot3d", "--board u200 --size 96x40x8 --target sdaccel", "96"),
    ];
    for (design, place, max_width) in cases {
        let scratch = Scratch::new();
        let sweep = format!("sweep {design} {place} --resident --vary vector=4 --out s --json");
        let best = report(&scratch, &sweep)["best"].take();
        let estimate = report(&scratch, &format!("estimate {design} --resident {BEST}"));
        assert_eq!(number(&estimate, "fps"), number(&best, "fps"));

        let generated = report(&scratch, &format!("gen {design} --out a {BEST}"));
        assert_eq!(generated["settings"]["max_width"], max_width);
        report(&scratch, &format!("gen {design} {place} --set vector=4 --out b --json"));
        for file in ["cl", "json", "mk"].map(|ending| format!("{design}.{ending}")) {
            assert!(scratch.read(&format!("a/{file}")) == scratch.read(&format!("b/{file}")));
        }
    }
}

#[test]
fn options_and_input_files_win_over_a_schedules_size_and_target() {
    let scratch = Scratch::new();
    report(
        &scratch,
        "sweep sobel --board u200 --size 3x2 --target sdaccel --vary vector=2 --out s --json",
    );
    scratch.write("same.pgm", "P2 3 2 255 0 9 4 4 7 1\n");
    scratch.write("other.pgm", "P2 5 1 255 0 9 4 4 7\n");
    let cases = [
        ("sim sobel", "sdaccel", "3"),
        ("verify sobel --device sim", "sdaccel", "3"),
        ("run sobel --device sim --in src=same.pgm --out dst=o.pgm", "sdaccel", "3"),
        ("run sobel --device sim --in src=other.pgm --out dst=o.pgm", "sdaccel", "4096"),
        ("verify sobel --device sim --size 9x9", "sdaccel", "4096"),
        ("gen sobel --out g --size 50x9 --target vitis", "vitis", "50"),
        ("gen sobel --out h --board arria10-pac", "aoc", "3"),
    ];
    for (line, target, max_width) in cases {
        let own = report(&scratch, &format!("{line} {BEST}"));
        assert_eq!([&own["target"], &own["settings"]["max_width"]], [target, max_width], "{line}");
    }
    let again = report(&scratch, &format!("sweep sobel --vary burst=4 --out t {BEST}"));
    assert_eq!([&again["target"], &again["size"]["width"]], [&json!("sdaccel"), &json!(3)]);
    scratch.stencl("gen sobel --out g").fails(2, &["--target"]);
}

#[test]
fn a_devices_schedule_keeps_its_target_and_takes_any_size() {
    let scratch = Scratch::new();
    let sweep = "sweep copy --device cpu --target gpu --size 16x8 --vary vector=2 --repeats 1";
    report(&scratch, &format!("{sweep} --out s --json"));
    report(&scratch, &format!("gen copy --out a {BEST}"));
    report(&scratch, "gen copy --target gpu --set vector=2 --out b --json");
    assert_eq!(scratch.text("a/copy.json"), scratch.text("b/copy.json"));
    let verify =
        |device| report(&scratch, &format!("verify copy --size 5x3 --device {device} {BEST}"));
    assert_eq!(
        [&verify("cpu")["target"], &verify("reference")["target"]],
        [&json!("gpu"), &Value::Null]
    );
}

#[test]
fn a_schedule_finds_its_build_among_those_of_other_sizes() {
    let scratch = Scratch::new();
    for size in ["8x4", "8x6"] {
        // A manifest does not list `autorun` unless it is on.
        let sweep = format!("sweep copy --board arria10-pac --size {size} --vary autorun=false");
        report(&scratch, &format!("{sweep} --out s --json"));
        scratch.stencl("build s --mode emulation").succeeds();
    }
    let line = format!("bench copy --binary s/points --device intel-emu --repeats 1 {BEST}");
    assert_eq!(report(&scratch, &line)["size"], json!({"width": 8, "height": 6}));
}
