//! Video and binaries for a design with two inputs, two outputs, an argument and a parameter.

use stencl::Manifest;
use stencl::host::Program;

use crate::support::{Scratch, pocl, run};

#[test]
fn a_still_background_stands_against_every_frame_of_a_video() {
    let scratch = Scratch::new();
    scratch.write("background.pgm", "P2 2 1 255 50 50\n");
    scratch.write("a.y4m", b"YUV4MPEG2 W2 H1 Cmono\nFRAME\n\x32\x64FRAME\n\x00\x3c");
    scratch.write("short.y4m", b"YUV4MPEG2 W2 H1 Cmono\nFRAME\n22");
    scratch.write("colour.y4m", b"YUV4MPEG2 W2 H1 C444\nFRAME\n222222");
    let motion = |before: &str, device: &str| {
        let files = format!("--in before={before} after=a.y4m --out change=c.yuv moved=m.yuv");
        run(&mut scratch
            .outside_command(&format!("run motion {files} --arg threshold=40 --device {device}")))
    };
    for device in ["reference", "cpu"] {
        let notes = motion("background.pgm", device).succeeds().stderr;
        // The changes are 0, 50, -50 and 10.
        assert_eq!(notes, "note: c.yuv: values were cut to 8 bits: 1 clipped\n");
        assert_eq!(
            [scratch.read("c.yuv"), scratch.read("m.yuv")],
            [[0, 50, 0, 10], [0, 255, 255, 0]]
        );
    }
    motion("short.y4m", "cpu").fails(1, &["after 1 frame", "short.y4m has ended", "a.y4m"]);
    motion("colour.y4m", "cpu").fails(1, &["same planes", "colour.y4m has 2x1, 2x1, 2x1"]);
}

#[test]
fn verify_takes_a_binarys_parameters_from_its_manifest() {
    let scratch = Scratch::new();
    run(&mut scratch.outside_command("gen motion --target cpu --set grow=2 --out .")).succeeds();
    let [json, source] =
        ["motion.json", "motion.cl"].map(|name| String::from_utf8(scratch.read(name)).unwrap());
    let program =
        Program::from_source(&pocl(), &Manifest::from_json(&json).unwrap(), &source).unwrap();
    scratch.write("motion.bin", program.binary().unwrap());

    let verify = "verify motion --binary motion.bin --arg threshold=9 --size 31x9 --json";
    let report = run(&mut scratch.outside_command(verify)).succeeds().json();
    assert_eq!((&report["passed"], &report["settings"]["grow"]), (&true.into(), &"2".into()));
    run(&mut scratch.outside_command(&format!("{verify} --set grow=1"))).fails(1, &["grow=2"]);
}
