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
    let motion = |before: &str, options: &str| {
        let files = format!("--in before={before} after=a.y4m --out change=c%d.npy moved=m.yuv");
        run(&mut scratch
            .outside_command(&format!("run motion {files} --arg threshold=40 {options}")))
    };
    for device in ["--device reference", "--device cpu"] {
        assert_eq!(motion("background.pgm", device).succeeds().stderr, "");
        assert_eq!(scratch.read("m.yuv"), [0, 255, 255, 0]);
        let changes = scratch.python("print([np.load(f'c{n}.npy').tolist() for n in (1, 2)])");
        assert_eq!(changes.trim(), "[[[0, 50]], [[-50, 10]]]");
    }
    motion("short.y4m", "--device cpu")
        .fails(1, &["after 1 frame", "short.y4m has ended", "a.y4m"]);
    motion("colour.y4m", "--device cpu --planes each")
        .fails(1, &["same planes", "colour.y4m has 2x1, 2x1, 2x1"]);

    let line = "run motion --arg threshold=40 --device reference --in before=background.pgm";
    scratch.outside(&format!("{line} after=colour.y4m --out moved=m.yuv")).succeeds();
    assert_eq!(scratch.read("m.yuv"), [0, 0, 128, 128, 128, 128]);
    scratch
        .outside(&format!("{line} after=a.y4m --out change=c.yuv"))
        .fails(1, &["after 1 frame", "c.yuv", "-50", ".tif"]);
}

#[test]
fn a_sample_outside_a_ports_range_is_refused_on_every_path() {
    let scratch = Scratch::new();
    let frames = [[1023u16, 7], [5, 1024]].map(|own| own.map(u16::to_le_bytes).concat());
    scratch.write(
        "a.y4m",
        [b"YUV4MPEG2 W2 H1 Cmono16\nFRAME\n", &frames[0][..], b"FRAME\n", &frames[1]].concat(),
    );
    scratch.write("a.yuv", frames.concat());
    scratch.write("a1.pgm", "P2 2 1 65535 1023 7\n");
    scratch.write("a2.pgm", "P2 2 1 65535 5 1024\n");
    for device in ["reference", "cpu", "cpu --policy sync", "sim"] {
        for input in ["a.y4m", "a.yuv --size 2x1 --pixel-format gray16le", "a%d.pgm", "- < a.y4m"] {
            let line = format!("run tenfold --device {device} --out dst=b.yuv --in src={input}");
            let mut shell = scratch.command("sh", "-c");
            shell.arg(format!("\"$0\" {line}")).arg(scratch.outside_command("").get_program());
            run(&mut shell).fails(1, &["after 1 frame", "0 to 1023", "1024"]);
            assert_eq!(
                scratch.read("b.yuv"),
                [10230u16, 70].map(u16::to_le_bytes).concat(),
                "{line}"
            );
        }
    }
}

#[test]
fn depth_and_masks_survive_between_video_and_pictures() {
    let scratch = Scratch::new();
    let run =
        |line: &str| scratch.outside(&format!("run {line} --device reference")).succeeds().stderr;
    let picture = b"P5\n2 1 4095\n\x0f\xff\x01\x02";
    scratch.write("a1.pgm", picture);
    for design in ["copy_u16", "copy_f32"] {
        assert_eq!(run(&format!("{design} --in src=a%d.pgm --out dst=a.y4m")), "");
        assert!(scratch.read("a.y4m").ends_with(b" Cmono12\nFRAME\n\xff\x0f\x02\x01"));
        assert_eq!(run(&format!("{design} --in src=a.y4m --out dst=b%d.pgm")), "");
        assert_eq!(scratch.read("b1.pgm"), picture);
    }
    scratch.write("mask.y4m", b"YUV4MPEG2 W2 H1 Cmono\nFRAME\n\x00\x01FRAME\n\x10\xeb");
    run("copy_bool --in src=mask.y4m --out dst=mask.yuv");
    assert_eq!(scratch.read("mask.yuv"), [0, 255, 0, 255]);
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
