//! The three designs against NumPy in `f64`, through the program.

use crate::python;
use crate::support::{POCL, Scratch};

fn check(names: &[&str], device: &[&str]) {
    for name in names {
        python(&Scratch::new(), &format!("checks.{name}(*{device:?})"));
    }
}

const ALL: &[&str] = &["backproject", "matpow", "gridding"];

#[test]
fn on_the_reference() {
    check(ALL, &["--device", "reference"]);
}

#[test]
fn on_pocl_as_cpu_and_as_gpu_source() {
    ["cpu", "gpu"]
        .into_iter()
        .for_each(|target| check(ALL, &["--device", POCL, "--target", target]));
}

#[test]
fn on_intels_emulator() {
    check(ALL, &["--device", "intel-emu"]);
}

#[test]
fn in_the_simulator() {
    check(ALL, &["--device", "sim"]);
}

#[test]
fn the_phantom_is_a_head_and_sources_appear_where_they_were_put() {
    check(&["phantom", "sources"], &["--device", POCL]);
}

#[test]
fn both_versions_of_a_scan_are_scored_as_rabbitct_does() {
    check(&["scores"], &["--device", POCL]);
}
