//! Each stated limit refuses what is above it, and leaves room for ten times the usual size.

use std::path::Path;

use crate::outside::program;
use crate::support::{Outcome, Scratch, assert_has, run};

/// The system kills what passes these. A refusal gets less than real work.
const REFUSAL: &str = "--data=300000000 --cpu=20";
const WORK: &str = "--data=1000000000 --cpu=120";

impl Scratch {
    fn capped(&self, caps: &str, program: impl AsRef<Path>, line: &str) -> Outcome {
        let mut command = self.command("prlimit", caps);
        command.arg(program.as_ref()).args(line.split(' ')).env("RAYON_NUM_THREADS", "2");
        run(&mut command)
    }

    fn capped_stencl(&self, caps: &str, line: &str) -> Outcome {
        self.capped(caps, env!("CARGO_BIN_EXE_stencl"), line)
    }
}

#[test]
fn picture_size() {
    let scratch = Scratch::new();
    for size in ["1048577x1", "32768x32769", "327680x32768"] {
        let line = format!("bench sobel --device reference --size {size}");
        scratch.capped_stencl(REFUSAL, &line).fails(2, &[size, "1048576", "1073741824"]);

        // The file really is that long, though it takes no room.
        let (width, height) = size.split_once('x').unwrap();
        scratch.python(&format!(
            "with open('a.pgm', 'wb') as f: f.truncate(f.write(b'P5 {width} {height} 255 ') + {width} * {height})
np.lib.format.open_memmap('a.npy', 'w+', np.uint8, ({height}, {width}))"
        ));
        for file in ["a.pgm", "a.npy"] {
            let line = format!("run sobel --device reference --in src={file} --out dst=b.npy");
            scratch.capped_stencl(REFUSAL, &line).fails(1, &[file, size, "1048576"]);
        }
    }

    // Ten frames of 1080p, one under another.
    scratch.python("np.save('a', np.random.default_rng(0).integers(0, 256, (10800, 1920), 'u1'))");
    let line = "run sobel --device reference --in src=a.npy --out dst=b.npy";
    scratch.capped_stencl(WORK, line).succeeds();
    scratch.python(
        "from scipy.ndimage import sobel
edges = sum(abs(sobel(np.load('a.npy').astype('i2'), axis, mode='nearest')) for axis in (0, 1))
assert (np.load('b.npy') == edges.clip(0, 255)).all()",
    );
}

#[test]
fn a_size_within_the_limit_but_beyond_the_memory_is_an_error() {
    for line in ["bench harris --device reference", "sample harris --out src=a.npy", "sim harris"] {
        let outcome = Scratch::new().capped_stencl(REFUSAL, &format!("{line} --size 30000x30000"));
        outcome.fails(1, &["30000x30000", "7.2 GB", "memory"]);
    }
    for line in [
        "bench copy --device reference --size 5000x5000",
        "sample gridding --size 64x64 --arg count=20000000 --out vis=a.npy",
    ] {
        Scratch::new().capped_stencl(REFUSAL, line).fails(1, &["no memory"]);
    }
}

#[test]
fn converting_a_picture_takes_no_more_than_its_frames() {
    let scratch = Scratch::new();
    scratch.python("open('a.pgm', 'wb').write(b'P5 2000 2000 255 ' + bytes(range(250)) * 16000)");
    // Its `f32`s, in and out, take 32 MB. As `f64`s, they would take that once more.
    let line = "run copy --device reference --in src=a.pgm --out dst=b.pgm";
    scratch.capped_stencl("--data=64000000", line).succeeds();
    assert!(scratch.read("b.pgm").ends_with(&scratch.read("a.pgm")[17..]));
}

/// On a CPU the device's buffers are the second copy. Odd widths are padded on the way to them.
#[test]
fn a_run_holds_its_data_twice_at_most() {
    Scratch::new().python(&format!(
        r"
import os, subprocess, sys
def peak(line):
    # A child starts with its parent's peak, so a small one stands between.
    measure = '''from resource import *; import subprocess, sys
subprocess.check_call(sys.argv[1:]); print(getrusage(RUSAGE_CHILDREN).ru_maxrss)'''
    command = [sys.executable, '-c', measure, {stencl:?}, 'run', *line.split(), '--device', 'cpu']
    return 1024 * int(subprocess.check_output(command).split()[-1])

def check(line, **shapes):
    peaks = []
    for side in 33, 33, 4099:
        for port, (ty, shape) in shapes.items():
            np.save(port, np.random.default_rng(0).integers(1, 99, shape(side), 'u1').astype(ty))
        peaks.append(peak(line))
    data = sum(os.path.getsize(port + '.npy') for port in [*shapes, 'out'])
    assert data < peaks[2] - peaks[1] < 2 * data + 24e6, (line, peaks, data)

check('copy --in src=src.npy --out dst=out.npy', src=('f4', lambda n: (n, n)))
assert (np.load('src.npy') == np.load('out.npy')).all()
check('demosaic --in raw=raw.npy --out rgb=out.npy', raw=('u2', lambda n: (n, n)))
line = 'backproject --in views=views.npy matrices=matrices.npy --out volume=out.npy --arg side=4'
check(line, views=('f4', lambda n: (4, n, n)), matrices=('f8', lambda n: (4, 12)))",
        stencl = env!("CARGO_BIN_EXE_stencl")
    ));
}

/// Tries `design` with `key` at each of `above` and then at `ten_times` the usual.
fn check_design(design: &str, key: &str, above: [u64; 2], words: &[&str], ten_times: u64) {
    let scratch = Scratch::new();
    let generate = |caps, target, count| {
        let line = format!("gen {design} --target {target} --set {key}={count} --out {target}");
        scratch.capped(caps, program("limits"), &line)
    };
    for count in above {
        generate(REFUSAL, "gpu", count).fails(1, words);
    }
    assert_eq!(scratch.names(), [""; 0]);
    for target in ["aoc", "gpu"] {
        generate(WORK, target, ten_times).succeeds();
        let source = String::from_utf8(scratch.read(&format!("{target}/{design}.cl"))).unwrap();
        assert_has(&source, &[&format!("{key} = {ten_times}"), "__kernel"]);
    }
}

#[test]
fn stages() {
    check_design("chain", "stages", [4097, 40_960], &["4096"], 200);
}

#[test]
fn unrolled_size() {
    check_design("power", "operations", [100_001, 1 << 40], &["limits.rs", "100000"], 4500);
}

#[test]
fn sweep_points() {
    let scratch = Scratch::new();
    let sweep = |caps, vary| {
        let line = "sweep sobel --board u200 --size 640x480 --out study --jobs 2 --json --vary";
        scratch.capped_stencl(caps, &format!("{line} {vary}"))
    };
    // 53 × 53 × 89 is 250,001.
    sweep(REFUSAL, "vector=1..53 burst=1..53 clock=101..189").fails(2, &["250000 points"]);
    sweep(REFUSAL, "vector=1..10000 burst=1..10000 clock=1..10000").fails(2, &["250000 points"]);
    sweep(REFUSAL, "clock=1..10001").fails(2, &["10000 values"]);
    assert_eq!(scratch.names(), [""; 0]);
    let report = sweep(WORK, "vector=1..20 burst=1..50").succeeds().json();
    let points = report["points"].as_array().unwrap();
    assert_eq!(points.iter().filter(|point| point["status"] == "ok").count(), 1000);
}
