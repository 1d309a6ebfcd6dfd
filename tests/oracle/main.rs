//! The built-in designs agree with SciPy, NumPy and colour-demosaicing on real photographs, through the `stencl` program.

mod benchmark;
mod examples;
mod pipelines;
#[path = "../support/mod.rs"]
mod support;

use npyz::{NpyFile, NpyHeader};
use support::{POCL, STRICT_DEPTHS, Scratch, in_repository, run};

/// 512×512, 384×303 and 451×300.
const PHOTOGRAPHS: &[&str] = &["camera", "coins", "chelsea"];

/// Rows by columns. With strict depths the emulator takes milliseconds for each token.
const CROPS: &[&str] = &["camera:11x37", "coins:3x5"];

/// How far `f32` may be from SciPy's `f64`, as a share of the largest value: about 17 roundings.
const FLOAT_SHARE: f64 = 2e-6;

#[test]
fn on_the_reference() {
    check_every_design(PHOTOGRAPHS, &["--device", "reference"]);
}

#[test]
fn on_pocl_as_cpu_source() {
    check_every_design(PHOTOGRAPHS, &["--device", POCL, "--target", "cpu"]);
}

#[test]
fn on_pocl_as_gpu_source() {
    check_every_design(PHOTOGRAPHS, &["--device", POCL, "--target", "gpu"]);
}

#[test]
fn on_the_simulator() {
    check_every_design(&["camera:90x131", "coins:3x5"], &["--device", "sim"]);
}

#[test]
fn on_intels_emulator_with_strict_channel_depths() {
    check_every_design(CROPS, &["--device", "intel-emu"]);
}

/// The photographs are narrower than a CPU's tile, so they reach none that is free of border code.
#[test]
fn interior_cpu_tiles_agree_with_the_reference() {
    for design in designs() {
        let scratch = Scratch::new();
        let mut stencl = scratch.command(env!("CARGO_BIN_EXE_stencl"), "verify --target cpu");
        run(stencl.args([design.name(), "--device", POCL])).succeeds();
    }
}

#[test]
fn demosaic_keeps_a_flat_colour_flat_up_to_the_edge() {
    let (scratch, devices) = (Scratch::new(), ["reference", "sim", POCL]);
    scratch.python(&format!(
        r"
import subprocess
def check(pattern, shape, colour, device):
    tile = np.reshape([colour['rgb'.index(own)] for own in pattern], (2, 2))
    np.save('raw', np.tile(tile, (9, 9))[:shape[0], :shape[1]])
    line = f'run demosaic --set pattern={{pattern}} --in raw=raw.npy --out rgb=rgb.npy --device'
    subprocess.check_call([{stencl:?}, *line.split(), device])
    assert np.array_equal(np.load('rgb.npy'), np.tile(colour, (*shape, 1))), (pattern, shape, device)

for pattern in 'rggb', 'grbg', 'gbrg', 'bggr':
    for shape in (2, 2), (3, 2), (5, 17):
        check(pattern, shape, np.uint16([40, 65535, 9000]), 'reference')
for device in {devices:?}:
    for shape in (8, 8), (2, 3), (7, 17):
        check('rggb', shape, np.uint8([200, 100, 50]), device)",
        stencl = env!("CARGO_BIN_EXE_stencl")
    ));
}

/// These have suites of their own.
const OTHERS: [&str; 4] = ["akaze", "backproject", "matpow", "gridding"];

fn designs() -> impl Iterator<Item = stencl::Design> {
    stencl::designs::all().into_iter().filter(|design| !OTHERS.contains(&design.name()))
}

fn check_every_design(pictures: &[&str], device: &[&str]) {
    let (scratch, oracle) = (Scratch::new(), in_repository("tests/oracle/oracle.py"));
    let cases = run(scratch.command("python3", "").arg(oracle).args(pictures)).succeeds().stdout;
    for design in designs() {
        let own = cases.lines().filter(|case| case.split(' ').next() == Some(design.name()));
        assert!(own.count() >= pictures.len(), "the oracle lacks {}", design.name());
    }
    for (index, case) in cases.lines().enumerate() {
        let mut stencl = scratch.command(env!("CARGO_BIN_EXE_stencl"), &format!("run {case}"));
        run(stencl.args(device).envs([STRICT_DEPTHS])).succeeds();
        let expected = scratch.read(&format!("expected-{index}.npy"));
        compare(&expected, &scratch.read("actual.npy"), case);
    }
}

/// Integers must be equal. The oracle's floats are `f64`.
fn compare(expected: &[u8], actual: &[u8], what: &str) {
    let [expected_file, actual_file] = [expected, actual].map(|bytes| NpyFile::new(bytes).unwrap());
    assert_eq!(expected_file.shape(), actual_file.shape(), "{what}");
    let Ok(actual_floats) = actual_file.data::<f32>() else {
        let [expected, actual] = [expected, actual]
            .map(|mut bytes| (NpyHeader::from_reader(&mut bytes).unwrap().dtype(), bytes));
        return assert!(expected == actual, "pixels differ in {what}");
    };
    let expected = expected_file.into_vec::<f64>().unwrap();
    let largest = expected.iter().fold(0.0, |largest, value| value.abs().max(largest));
    let pairs = expected.iter().zip(actual_floats.map(Result::unwrap));
    let errors = pairs.map(|(a, b)| (a - f64::from(b)).abs() / largest);
    let worst = errors.max_by(f64::total_cmp).unwrap();
    println!("{what}: off by {worst:.1e} of the largest value");
    assert!(worst <= FLOAT_SHARE, "{what} is off by {worst:e} of the largest value");
}
