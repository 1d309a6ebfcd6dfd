//! Each stated limit refuses what is above it, and leaves room for ten times the usual size.

use std::path::Path;

use crate::TINY_PGM;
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

/// Where it fails differs from limit to limit: in a file, a frame, a library, a thread or the compiler.
#[test]
fn running_out_of_memory_is_one_line_and_changes_nothing() {
    let (scratch, cache) = (Scratch::new(), Scratch::new());
    scratch.python("np.save('a', np.zeros((4560, 4560), 'f4'))");
    scratch.write("b.npy", "precious");
    for (device, limit, megabytes) in [
        ("reference", "as", &[100, 150, 250][..]),
        ("sim --set max_width=4560", "as", &[150]),
        ("cpu", "as", &[200, 450, 600, 680, 720, 760, 800, 840]),
        ("cpu", "data", &[140, 200, 240, 280]),
    ] {
        for megabytes in megabytes {
            let mut command = scratch.command("prlimit", &format!("--{limit}={megabytes}000000"));
            let line = format!("run harris --in src=a.npy --out dst=b.npy --device {device}");
            command.arg(env!("CARGO_BIN_EXE_stencl")).args(line.split(' '));
            run(command.env("STENCL_CACHE", "").env("POCL_CACHE_DIR", cache.path("")))
                .fails(1, &["memory"]);
            assert_eq!(scratch.names(), ["a.npy", "b.npy"]);
            assert_eq!(scratch.read("b.npy"), b"precious");
        }
    }
}

#[test]
fn a_users_program_reports_a_lack_of_memory_and_no_other_fault_as_that() {
    let scratch = Scratch::new();
    scratch.write("a.pgm", TINY_PGM);
    let greedy = |caps, way| {
        let line = "run greedy --device reference --in src=a.pgm --out dst=b.npy late=c.npy --set";
        scratch.capped(caps, program("limits"), &format!("{line} way={way}"))
    };
    greedy("--data=300000000", 0).fails(1, &["out of memory", "`ulimit -d` allows 300 MB"]);
    greedy("--as=900000000", 0).fails(1, &["out of memory", "`ulimit -v` allows 900 MB"]);
    greedy("--cpu=20", 1).fails(1, &["no memory for a frame"]);
    let panicked = greedy("--data=300000000", 2);
    assert_eq!(panicked.status, Some(101));
    assert_has(&panicked.stderr, &["a mistake of the user's"]);
    assert_eq!(scratch.names(), ["a.pgm"]);
}

/// The command is stopped as a library that finds no memory would stop it, once it has a draft.
#[test]
fn a_command_that_is_aborted_leaves_no_draft() {
    Scratch::new().python(&format!(
        r"
import glob, os, signal, subprocess
np.save('a', np.zeros((1500, 1500), 'u1'))
line = 'run demosaic --device reference --in raw=a.npy --out rgb=b.npy'
for _ in range(20):
    open('b.npy', 'w').write('precious')
    command = ['prlimit', '--as=2000000000', '--core=0', {stencl:?}, *line.split()]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    while process.poll() is None:
        try:
            (draft,) = (own for own in glob.glob('.stencl-*') if os.path.getsize(own))
            os.kill(int(draft.split('-')[1]), signal.SIGABRT)
            break
        except (OSError, ValueError):
            pass
    said = process.communicate()[1]
    assert sorted(os.listdir()) == ['a.npy', 'b.npy']
    if open('b.npy', 'rb').read() == b'precious':
        break
assert process.returncode == 1 and said.count('\n') == 1 and 'out of memory' in said, said",
        stencl = env!("CARGO_BIN_EXE_stencl")
    ));
}

/// PoCL keeps the private memory of a whole work-group on one thread's stack.
#[test]
fn a_large_work_group_fits_the_stack_whatever_its_limit() {
    let scratch = Scratch::new();
    for line in [
        "sobel --set work_group=32x32",
        "harris --set work_group=128x2",
        "harris --set work_group=32x32 --set strategy=block",
    ] {
        let line = format!("verify {line} --device cpu --size 2048x128");
        scratch.capped_stencl("--stack=2000000", &line).succeeds();
    }
    let line = "verify tall --device cpu --set work_group=32x32 --set strategy=block";
    scratch.capped(WORK, program("limits"), line).fails(2, &["16 MiB", "lower `work_group`"]);
}

/// Defines `peak(line)`: the most memory that `stencl run` holds on a CPU.
fn python_with_peak(code: &str) {
    Scratch::new().python(&format!(
        r"
import os, subprocess, sys
def peak(line):
    # A child starts with its parent's peak, so a small one stands between.
    measure = '''from resource import *; import subprocess, sys
subprocess.check_call(sys.argv[1:]); print(getrusage(RUSAGE_CHILDREN).ru_maxrss)'''
    command = [sys.executable, '-c', measure, {stencl:?}, 'run', *line.split(), '--device', 'cpu']
    return 1024 * int(subprocess.check_output(command).split()[-1])
{code}",
        stencl = env!("CARGO_BIN_EXE_stencl")
    ));
}

/// A runtime keeps about 750 bytes for each command that is queued.
#[test]
fn memory_does_not_grow_with_the_steps_or_the_batches() {
    python_with_peak(
        r"
def check(line, counts):
    peaks = [peak(line(count)) for count in counts]
    assert peaks[2] - peaks[1] < 8e6, (line(0), peaks)

np.save('temp', np.full((8, 8), 330, 'f4')); np.save('power', np.zeros((8, 8), 'f4'))
heat = 'hotspot --in temp=temp.npy power=power.npy --set unroll=1 --arg steps='
check(lambda steps: f'{heat}{steps} --out dst=out.npy', [9, 9, 40001])
# Each step loses 1/15000 of what is above 80 degrees.
assert np.allclose(np.load('out.npy'), 80 + 250 * (1 - 1 / 15000) ** 40001, 1e-4)
# A stream takes another way to the device.
np.save('in0', np.load('temp.npy')); np.save('in1', np.load('temp.npy'))
check(lambda steps: f'{heat}{steps} --out dst=out%d.npy'.replace('temp.npy', 'in%d.npy'), [9, 9, 40001])
assert (np.load('out1.npy') == np.load('out.npy')).all()

def scan(count):
    np.save('views', np.ones((count, 2, 2), 'f4')); np.save('m', np.tile(np.eye(12)[11], (count, 1)))
    return 'backproject --in views=views.npy matrices=m.npy --out volume=out.npy --arg side=2 --set batch=1'
check(scan, [9, 9, 15000])
assert (np.load('out.npy') == 15000).all()",
    );
}

/// On a CPU the device's buffers are the second copy. Odd widths are padded on the way to them.
#[test]
fn a_run_holds_its_data_twice_at_most() {
    python_with_peak(
        r"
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
    );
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
