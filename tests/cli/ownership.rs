//! stencl replaces only files that it wrote, or that the user named as an output; never an input.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use crate::support::{Scratch, assert_has, in_repository, run};

const GEN: &str = "gen sobel --target aoc --out k";
const DEMO: &str = "demo --device reference --out d";
const SWEEP: &str = "sweep sobel --board u200 --size 64x64 --out w --vary";

impl Scratch {
    #[track_caller]
    fn changes_nothing(&self, line: &str, status: i32, words: &[&str]) {
        let before = self.tree();
        self.stencl(line).fails(status, words);
        assert!(self.tree() == before, "`{line}` left {:?}", self.tree().keys());
    }

    fn write_in_folder(&self, name: &str, contents: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        self.write(name, contents);
    }

    fn remove_ledgers(&self) {
        let ledgers: Vec<_> =
            self.tree().into_keys().filter(|path| path.ends_with(".stencl.sums")).collect();
        assert!(!ledgers.is_empty());
        ledgers.iter().for_each(|path| fs::remove_file(path).unwrap());
    }
}

#[test]
fn a_file_of_the_users_is_not_replaced() {
    let cases = [
        (GEN, "k/sobel.cl"),
        (GEN, "k/sobel.json"),
        (GEN, "k/sobel.svg"),
        ("build sobel --mode report --out k", "k/sobel.mk"),
        (DEMO, "d/landscape.png"),
        (DEMO, "d/sobel-dst.png"),
    ];
    for (line, name) in cases {
        let scratch = Scratch::new();
        scratch.write_in_folder(name, "precious");
        scratch.changes_nothing(line, 1, &[name, "did not write it", "another folder"]);
    }
}

#[test]
fn a_generated_file_is_replaced_until_the_user_edits_it() {
    let scratch = Scratch::new();
    for line in [GEN, "gen copy --target aoc --out k", &format!("{GEN} --set vector=2")] {
        scratch.stencl(line).succeeds();
    }
    let source = String::from_utf8(scratch.read("k/sobel.cl")).unwrap();
    assert_has(&source, &["vector = 2\n"]);
    scratch.write("k/sobel.cl", source + "// Tuned by hand.\n");
    scratch.stencl("gen copy --target aoc --out k --set vector=2").succeeds();
    scratch.changes_nothing(GEN, 1, &["k/sobel.cl", "has been changed"]);
    fs::remove_file(scratch.path("k/sobel.cl")).unwrap();
    scratch.stencl(GEN).succeeds();
}

#[test]
fn generated_files_are_known_without_their_ledger() {
    let scratch = Scratch::new();
    scratch.write("a.pgm", crate::TINY_PGM);
    let vitis = "gen sobel --target vitis --board u200 --out v";
    let runs = [
        [GEN.to_owned(), format!("{GEN} --set vector=2")],
        [vitis.to_owned(), format!("{vitis} --set vector=2")],
        [format!("{SWEEP} vector=1,2"), format!("{SWEEP} vector=4,8")],
        [DEMO.to_owned(), format!("{DEMO} a.pgm")],
    ];
    runs.iter().for_each(|[first, _]| drop(scratch.stencl(first).succeeds()));
    scratch.remove_ledgers();
    runs.iter().for_each(|[_, again]| drop(scratch.stencl(again).succeeds()));
    scratch.changes_nothing(&format!("{DEMO} d/sobel-dst.png"), 2, &["both read and written"]);
    let line = format!("{SWEEP} burst=8,16 --schedule w/best.toml");
    scratch.changes_nothing(&line, 2, &["best.toml", "both read and written"]);
}

#[test]
fn an_output_is_never_an_input() {
    let scratch = Scratch::new();
    for name in ["a.pgm", "f10.pgm", "f11.pgm", "s01.pgm", "s02.pgm", "q2.pgm"] {
        scratch.write(name, crate::TINY_PGM);
    }
    scratch.write("d.y4m", "YUV4MPEG2 W1 H1 Cmono\nFRAME\n7");
    scratch.write("plan.toml", "format = 1\ndesign = \"sobel\"\n[settings]\n");
    fs::copy(in_repository("tests/stored/board-1.toml"), scratch.path("card.toml")).unwrap();
    symlink("a.pgm", scratch.path("link.pgm")).unwrap();
    symlink("s02.pgm", scratch.path("link2.pgm")).unwrap();
    symlink("plan.toml", scratch.path("plan.csv")).unwrap();
    fs::hard_link(scratch.path("d.y4m"), scratch.path("twin.y4m")).unwrap();
    fs::create_dir(scratch.path("sub")).unwrap();
    let lines = [
        "run sobel --in src=a.pgm --out dst=a.pgm",
        "run sobel --in src=link.pgm --out dst=sub/../a.pgm",
        "run sobel --in src=d.y4m --out dst=twin.y4m",
        "run sobel --in src=f%02d.pgm --out dst=f%d.pgm",
        "run sobel --in src=s%02d.pgm --out dst=link%d.pgm",
        "run hotspot --in temp=s%02d.pgm power=q2.pgm --out dst=q%d.pgm",
        "run sobel --in src=a.pgm --out dst=b.pgm --trace link.pgm",
        "run sobel --in src=s%02d.pgm --out dst=b.y4m --trace s02.pgm",
        "run sobel --in src=a.pgm --out dst=b.pgm --schedule plan.toml --trace plan.toml",
        "run sobel --in src=a.pgm --out dst=b.pgm --board card.toml --trace ./card.toml",
        "sample sobel --size 8x8 --schedule plan.toml --out src=plan.csv",
        "calibrate copy --board card.toml --size 4096x4096 --ms 9 --out card.toml",
    ];
    for line in lines {
        scratch.changes_nothing(line, 2, &["both read and written"]);
    }
    let line = "run sobel --in src=s%02d.pgm --out dst=o%d.pgm --trace o2.pgm";
    scratch.changes_nothing(line, 2, &["two outputs", "o2.pgm"]);

    let before = scratch.tree();
    for files in ["src=- --out dst=d.y4m < d.y4m", "src=d.y4m --out dst=- >> d.y4m"] {
        let mut shell = scratch.command("sh", "-c");
        shell.arg(format!("\"$0\" run sobel --in {files}")).arg(env!("CARGO_BIN_EXE_stencl"));
        run(&mut shell).fails(2, &["d.y4m", "both read"]);
        assert!(scratch.tree() == before, "{files}");
    }
}

#[test]
fn a_name_that_is_not_utf_8_is_shown() {
    let scratch = Scratch::new();
    let mut command = scratch.stencl_command("run sobel --out dst=b.png --in");
    run(command.arg(OsStr::from_bytes(b"src=caf\xe9.png")))
        .fails(2, &["caf\\xE9.png", "UTF-8", "rename"]);
}
