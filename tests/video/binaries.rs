//! `--binary`, with binaries that Intel's emulator compiles.

use stencl::host::{Device, Program};
use stencl::{Manifest, Target};

use crate::support::{Scratch, assert_has};

/// Generates `sobel` at `vector` into a folder of that name, and compiles it there.
fn build(scratch: &Scratch, vector: u32) {
    scratch
        .stencl(&format!("gen sobel --target aoc --set vector={vector} --out builds/{vector}"))
        .succeeds();
    let text =
        |name: &str| String::from_utf8(scratch.read(&format!("builds/{vector}/{name}"))).unwrap();
    let manifest = Manifest::from_json(&text("sobel.json")).unwrap();
    assert_eq!(manifest.target, Target::Aoc);
    let program = Program::from_source(
        &Device::find("intel-emu").unwrap(),
        &manifest,
        &text(&manifest.source),
    );
    scratch.write(&format!("builds/{vector}/sobel.aocx"), program.unwrap().binary().unwrap());
    std::fs::remove_file(scratch.path(&format!("builds/{vector}/{}", manifest.source))).unwrap();
}

#[test]
fn an_emulator_binary_runs_verifies_and_is_timed_but_a_wrong_one_is_refused() {
    let scratch = Scratch::new();
    build(&scratch, 2);
    build(&scratch, 4);
    scratch.script("np.save('a', noise(1)[0][0])\nwrite('a.y4m', y4m(noise(2)))");

    let picture =
        scratch.stencl("run sobel --in src=a.npy --out dst=b.npy --binary builds/2/sobel.aocx");
    assert_has(&picture.succeeds().stdout, &["FPGA Emulation", "vector=2"]);
    let video = scratch
        .stencl("run sobel --planes each --in src=a.y4m --out dst=b.y4m --binary builds --set vector=4 --json");
    assert_eq!(video.succeeds().json()["settings"]["vector"], "4");
    scratch.script(
        "assert_array_equal(np.load('b.npy'), sobel(noise(1)[0][0]))
assert read('b.y4m') == y4m(each(sobel, noise(2)))",
    );
    for file in ["builds/2/sobel.aocx", "builds/2/sobel.json"] {
        let line =
            format!("run sobel --in src=a.npy --out dst=b.npy --binary builds/2 --trace {file}");
        scratch.stencl(&line).fails(2, &[file, "both read"]);
    }
    let named = "--binary builds/4/sobel.aocx --manifest builds/4/sobel.json --size 19x5 --json";
    assert_eq!(scratch.stencl(&format!("verify sobel {named}")).succeeds().json()["passed"], true);
    let bench = scratch.stencl(&format!("bench sobel {named} --repeats 1")).succeeds().json();
    assert!(bench["median_ms"].as_f64().unwrap() > 0.0);

    scratch.write("builds/2/short.aocx", &scratch.read("builds/2/sobel.aocx")[..2000]);
    scratch.write("alone.aocx", scratch.read("builds/2/sobel.aocx"));
    let cases: &[(&str, i32, &[&str])] = &[
        ("sobel --binary builds/2/short.aocx", 1, &["short.aocx", "cut short"]),
        ("sobel --binary builds/2/sobel.aocx --manifest builds/4/sobel.json", 1, &["fingerprint"]),
        ("sobel --binary builds/2/sobel.aocx --device cpu", 1, &["Intel's FPGA runtime"]),
        ("sobel --binary builds/2/sobel.aocx --device reference", 2, &["needs an OpenCL device"]),
        ("sobel --binary builds", 1, &["several builds", "vector=2", "vector=4"]),
        ("sobel --binary builds --set vector=8", 1, &["no build fits"]),
        ("sobel --binary builds/4 --profiling", 1, &["emulation"]),
        ("sobel --binary alone.aocx", 1, &["no manifest"]),
        ("unsharp --binary builds/4/sobel.aocx", 1, &["`sobel`"]),
    ];
    for (rest, status, words) in cases {
        scratch.stencl(&format!("verify {rest}")).fails(*status, words);
    }
}
