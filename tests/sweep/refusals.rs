//! A sweep that is refused changes nothing, and no sweep replaces a file of the user's.

use std::fs;

use crate::support::Scratch;

const HARRIS: &str = "sweep harris --size 64x64 --out w";

#[test]
fn a_refused_sweep_leaves_an_earlier_one_as_it_is() {
    let scratch = Scratch::new();
    scratch.stencl(&format!("{HARRIS} --board u200 --vary vector=1,2")).succeeds();
    let before = scratch.tree();
    let refusals = [
        ("--board u200 --vary vector=128", 2, "every point is invalid"),
        ("--board u200 --vary vector=1,2 --arg stpes=1", 2, "stpes"),
        ("--device cpu --vary burst=1,2", 2, "every point is invalid"),
        ("--device cpu --budget 0.001", 1, "budget"),
    ];
    for (rest, status, words) in refusals {
        scratch.stencl(&format!("{HARRIS} {rest}")).fails(status, &[words]);
        assert!(scratch.tree() == before, "{rest}");
    }
}

#[test]
fn a_file_of_the_users_is_neither_replaced_nor_deleted() {
    for name in ["results.csv", "results.json", "report.html", "best.toml", "sweep.jsonl"] {
        let scratch = Scratch::new();
        fs::create_dir(scratch.path("w")).unwrap();
        scratch.write(&format!("w/{name}"), "precious");
        let before = scratch.tree();
        scratch.stencl(&format!("{HARRIS} --board u200 --vary vector=1")).fails(1, &[name]);
        assert!(scratch.tree() == before, "{name}");
    }
}

#[test]
fn an_edited_schedule_is_the_users() {
    let scratch = Scratch::new();
    let sweep = format!("{HARRIS} --board arria10-pac --vary");
    scratch.stencl(&format!("{sweep} vector=1")).succeeds();
    scratch.write("w/best.toml", scratch.text("w/best.toml") + "burst = 4\n");
    let before = scratch.tree();
    // No point of the first fits, so it would have no best.
    for line in [&format!("{sweep} vector=64"), "import w", "build w"] {
        scratch.stencl(line).fails(1, &["best.toml", "has been changed"]);
        assert!(scratch.tree() == before, "{line}");
    }
}
