//! A design from a file, on slices. The tests of the bindings cover the other kinds of port.

use std::fs;

use stencl_host::{Call, ErrorKind, Loaded, Size, Target};
use tempfile::TempDir;

use crate::designs::{GRID, amplified, grid, ramp};

const SIZE: Size = Size::new(13, 5);

fn open(target: Target) -> Result<Loaded, stencl_host::Error> {
    let (folder, mut manifest) = (TempDir::new().unwrap(), grid());
    manifest.target = target;
    fs::write(folder.path().join("amplify.json"), manifest.to_json()).unwrap();
    // As an editor on Windows may save it.
    fs::write(folder.path().join("amplify.cl"), format!("\u{feff}{GRID}")).unwrap();
    Loaded::open(folder.path().join("amplify.json"), None)
}

#[test]
fn a_manifest_beside_its_source_runs_on_slices() {
    let (mut amplify, src) = (open(Target::Cpu).unwrap(), ramp(SIZE));
    let call = Call::new().input("src", &src, SIZE).argument("gain", -3);
    let mut dst = vec![0; amplify.output_sizes(&call).unwrap()["dst"].pixels()];
    assert_eq!(amplify.run(call.output("dst", &mut dst)).unwrap()["dst"], SIZE);
    assert_eq!(dst, amplified(&src, -3));
}

#[test]
fn a_slice_of_the_wrong_length_or_type_is_refused() {
    let (mut amplify, src) = (open(Target::Cpu).unwrap(), ramp(SIZE));
    let mut refusal = |call: Call| {
        let error = amplify.run(call).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Mismatch);
        error.to_string()
    };
    let given = || Call::new().input("src", &src, SIZE);
    assert_eq!(
        refusal(Call::new().input("src", &src[1..], SIZE)),
        "the input `src` has 65 elements at 13x5, but its slice has 64"
    );
    assert_eq!(
        refusal(given().output("dst", &mut [0; 66])),
        "the output `dst` has 65 elements at 13x5, but its slice has 66"
    );
    assert_eq!(
        refusal(given().output("dst", &mut [0f32; 65])),
        "the output `dst` takes i32, but was given f32"
    );
    assert_eq!(
        refusal(given().output("dst", &mut [0; 65]).output("dst", &mut [0; 65])),
        "the output `dst` was given twice"
    );
}

#[test]
fn the_target_chooses_the_device() {
    assert_eq!(open(Target::Aoc).unwrap_err().kind(), ErrorKind::NoDevice);
}
