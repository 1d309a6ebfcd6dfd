//! Builds a design as its supplier would, and hands the application only a manifest and a binary.

use std::fs;
use std::process::Command;

use stencl::host::{Device, Program};
use stencl::prelude::*;

#[stencil(border = clamp)]
fn steps(src: Window<u8, 1>, threshold: i16) -> bool {
    (src.at(1, 0) as i16 - src.at(-1, 0) as i16).abs() > threshold
}

#[pipeline]
fn edges(src: Image<u8>, threshold: Arg<i16>) -> Image<bool> {
    steps(src, threshold)
}

/// What the application should print, worked out directly.
fn expected() -> String {
    let (mut threshold, mut lines) = (10, String::new());
    for frame in 0..8 {
        let pixel = |x: i32, y: i32| ((x.clamp(0, 44) - frame).pow(2) + y * y) % 256;
        let is_edge = |at: &i32| {
            (pixel(at % 45 + 1, at / 45) - pixel(at % 45 - 1, at / 45)).abs() > threshold
        };
        let edges = (0..45 * 12).filter(is_edge).count();
        lines += &format!("frame {frame}: threshold {threshold}, {edges} edges\n");
        threshold += if edges > 135 { 20 } else { -5 };
    }
    lines
}

fn check(selector: &str) {
    let (device, folder) = (Device::find(selector).unwrap(), tempfile::tempdir().unwrap());
    let generated = edges::design().generate(device.target()).unwrap();
    let program = Program::from_source(&device, &generated.manifest, &generated.source).unwrap();
    fs::write(folder.path().join("edges.json"), generated.manifest.to_json()).unwrap();
    fs::write(folder.path().join("edges.bin"), program.binary().unwrap()).unwrap();

    let mut application = Command::new(env!("CARGO_BIN_EXE_host-only"));
    let output = application
        .current_dir(&folder)
        .args(["edges.json", "edges.bin", selector])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected());
}

#[test]
fn the_application_runs_a_cpu_binary_with_a_new_threshold_on_each_frame() {
    check("cpu");
}

#[test]
fn it_does_the_same_with_an_aocx_on_intels_emulator() {
    check("intel-emu");
}
