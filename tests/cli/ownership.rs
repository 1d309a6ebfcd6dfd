//! stencl replaces only files that it wrote, or that the user named as an output; never an input.

use std::fs;

use crate::support::{Scratch, assert_has};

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
}
