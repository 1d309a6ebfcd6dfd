//! No schedule and no target changes a result.

use stencl::designs::{backproject, gridding, matpow};
use stencl::host::{Controller, Options, Ports, Program};
use stencl::{Design, Size, Target};

use crate::designs::{between, dabs, inputs, oblong, piled, squared, stamps, tinted, wild, with};
use crate::python;
use crate::support::agreement::{Runs, assert_agrees, build, quickly};
use crate::support::{Scratch, emulator, pocl};

/// Each of `runs` is a size and lengths.
fn check(design: &Design, target: Target, settings: &str, runs: &[(&str, &str)]) {
    let design = with(design, settings);
    let generated = design.generate(target).unwrap();
    let program: &dyn Runs = match target {
        Target::Aoc | Target::Sdaccel => &emulator::build(&generated),
        Target::VitisHls => &quickly(&generated),
        _ => &build(&generated),
    };
    for (size, lengths) in runs {
        let (inputs, case) = (
            inputs(&design, size, lengths),
            format!("{} for {target} with {settings}, {lengths}", design.name()),
        );
        assert_agrees(&design, program, &inputs.bindings(), &case);
        if target.is_fpga() {
            let simulated = design.simulate(target, &inputs.bindings()).unwrap().outputs;
            let expected = design.run_reference(&inputs.bindings()).unwrap();
            for ((a, b), tolerance) in
                expected.iter().zip(&simulated).zip(design.tolerances().unwrap())
            {
                assert_eq!(tolerance.compare(&a.1, &b.1).mismatches, 0, "{case}");
            }
        }
    }
}

const VOLUMES: &[(&str, &str)] =
    &[("19x7x5", ""), ("1x1x1", "rows=1 columns=1 count=1"), ("3x21x2", "rows=2 columns=17")];
const PRODUCTS: &[(&str, &str)] = &[("71x85", ""), ("1x1", "k=1"), ("5x3", "k=32")];
const CROWDS: &[(&str, &str)] = &[
    ("75x41", ""),
    ("1x1", "count=1"),
    ("9x9", "count=3000 oversample=1"),
    ("40x33", "oversample=50"),
];

#[test]
fn engines_in_cpp() {
    let hls = Target::VitisHls;
    check(&wild::design(), hls, "cache=64x2 tile=4x2x1 vector=1", VOLUMES);
    check(&wild::design(), hls, "cache=32x8 tile=8x2x2 vector=4 compute_units=2", VOLUMES);
    check(&tinted::design(), hls, "layout=interleaved tile=8x4", &[("45x23", "")]);
    check(&oblong::design(), hls, "tile=16 vector=4", PRODUCTS);
    check(&oblong::design(), hls, "tile=4 vector=4 compute_units=3", PRODUCTS);
    check(&oblong::design(), hls, "tile=1 vector=1", PRODUCTS);
    check(
        &squared::design().with_size(Size::new(11, 11)),
        hls,
        "tile=8 compute_units=3",
        &[("11x11", "")],
    );
    check(&stamps::design(), hls, "unroll=16 tile=32x16 compute_units=3", CROWDS);
    check(&stamps::design(), hls, "unroll=1 tile=8 cache=16", CROWDS);
}

#[test]
fn gathers_on_gpus_and_cpus() {
    check(&wild::design(), Target::Gpu, "batch=2 rows=3 work_group=5x3", VOLUMES);
    check(&between::design(), Target::Cpu, "", &[("45x23", ""), ("1x1", "")]);
    let scans = [("13x13x13", "count=7")];
    check(&backproject::design(), Target::Gpu, "sampler=image batch=3", &scans);
    check(&backproject::design(), Target::Gpu, "sampler=image math=fast", &scans);
}

/// The small caches take many windows for each view.
#[test]
fn gathers_on_fpgas() {
    check(&wild::design(), Target::Aoc, "cache=32x4 tile=8x4x2 vector=2 compute_units=2", VOLUMES);
    check(&wild::design(), Target::Vitis, "cache=64x2 tile=4x2x1 vector=1", VOLUMES);
    check(
        &between::design(),
        Target::Sdaccel,
        "tile=16x4 vector=8 max_kernels=6",
        &[("45x23", "")],
    );
    check(&tinted::design(), Target::Vitis, "layout=interleaved tile=8x4", &[("45x23", "")]);
}

#[test]
fn contractions() {
    check(&oblong::design(), Target::Gpu, "tile=24x16x4 work_group=3x4", PRODUCTS);
    check(&oblong::design(), Target::Aoc, "tile=8 vector=2 compute_units=2", PRODUCTS);
    check(&oblong::design(), Target::Vitis, "tile=16 vector=4", PRODUCTS);
    check(&squared::design(), Target::Vitis, "tile=8", &[("11x11", "")]);
    check(&matpow::design(), Target::Sdaccel, "tile=8 unroll=2", &[("13x13", "k=3")]);
}

#[test]
fn scatters_on_gpus_and_cpus() {
    check(&stamps::design(), Target::Gpu, "", CROWDS);
    check(&stamps::design(), Target::Cpu, "tile=12x10 work_group=3 rows=5", CROWDS);
    check(&stamps::design(), Target::Cpu, "", CROWDS);
    check(&stamps::design(), Target::Cpu, "tile=16x8", CROWDS);
    check(&gridding::design(), Target::Cpu, "", &[("70x70", "count=500")]);
}

#[test]
fn a_scatter_that_takes_no_offsets_is_staged_as_masks() {
    let source = dabs::design().generate(Target::Gpu).unwrap().source;
    assert!(source.contains("lane_bit") && source.matches("Only the total").count() == 1);
    check(&dabs::design(), Target::Gpu, "", CROWDS);
    check(&dabs::design(), Target::Gpu, "tile=64x12 rows=6", &[("150x41", "count=2000")]);
}

/// Such small parts make enough jobs for a second queue.
#[test]
fn every_queue_of_a_scatters_jobs_is_emptied() {
    let many = [("150x82", "count=5000")];
    check(&stamps::design(), Target::Gpu, "tile=4x2 work_group=2 rows=1", &many);
}

#[test]
fn scatters_on_fpgas() {
    check(&stamps::design(), Target::Aoc, "unroll=8 tile=16x8 cache=32 compute_units=2", CROWDS);
    check(&stamps::design(), Target::Sdaccel, "unroll=1 cache=16", CROWDS);
    check(&stamps::design(), Target::Vitis, "unroll=16 tile=32x16 compute_units=3", CROWDS);
    check(
        &gridding::design(),
        Target::Vitis,
        "unroll=8 cache=32 layout=interleaved",
        &[("70x70", "count=500")],
    );
}

#[test]
fn a_scatters_kernels_finish_with_strict_channel_depths() {
    emulator::strictly(|| {
        for target in [Target::Aoc, Target::Sdaccel] {
            check(&stamps::design(), target, "tile=16x8 cache=16", &[("21x13", "count=300"); 2]);
        }
    });
}

/// The emulator ignores `ivdep`. So the kernel gets a clock, and spoils a pixel that comes up too soon.
#[test]
fn no_pixel_of_a_tile_is_updated_again_within_the_promised_distance() {
    let design = with(&stamps::design(), "unroll=4 tile=16x8");
    let mut generated = design.generate(Target::Aoc).unwrap();
    let (_, promised) = generated.source.split_once("ivdep array(").unwrap();
    let sum = promised.split_once("_tile) safelen(16)").unwrap().0.to_owned();
    let spoil =
        format!("{sum}_total += now - updated[slot][lane] < 16; updated[slot][lane] = now;");
    let probes = [
        ("int pause = 0;", "int now = 16, updated[32][4] = {{0}};"),
        ("if (pause != 0)", "now++;"),
        (&format!("{sum}_tile[slot][lane] = stores ?"), &spoil),
    ];
    for (place, probe) in probes {
        assert_eq!(generated.source.matches(place).count(), 1, "{place}");
        generated.source = generated.source.replace(place, &format!("{probe}\n{place}"));
    }
    let crowd = inputs(&design, "21x13", "count=3000 oversample=1");
    let expected = design.run_reference(&crowd.bindings()).unwrap();
    assert_eq!(emulator::build(&generated).run(&crowd.bindings()).unwrap(), expected);

    generated.source = generated.source.replace("pause = item.sf;", "pause = 0;");
    assert_ne!(emulator::build(&generated).run(&crowd.bindings()).unwrap(), expected);
}

/// The reference is the oracle above, so it has one of its own.
#[test]
fn the_reference_agrees_with_numpy_on_integers() {
    let scratch = Scratch::new();
    for (design, size) in [(oblong::design(), "7x5"), (stamps::design(), "75x41")] {
        let inputs = inputs(&design, size, "");
        let outputs = design.run_reference(&inputs.bindings()).unwrap();
        inputs
            .frames
            .iter()
            .chain(&outputs)
            .for_each(|(port, frame)| scratch.write(port, frame.bytes()));
    }
    python(&scratch, "
left, right = np.fromfile('left', 'u1').reshape(5, 45), np.fromfile('right', 'i2').reshape(45, 7)
dst = np.full((5, 7), 7, 'u4')
for k in range(45):
    dst = dst * np.uint32(31) + (left[:, k, None].astype('u4') ^ right[k].astype('u4')) + np.uint32(3)
assert (dst.ravel() == np.fromfile('dst', 'u4')).all()

kernels, bits, moments, skipped = np.fromfile('kernels', 'u4').reshape(3, 37, 41), np.zeros((41, 75), 'u4'), np.zeros((41, 75), 'i4'), 0
for x, y, kind in np.fromfile('items', 'u2').reshape(-1, 3).tolist():
    u, v, r = x % 81 - 3, y % 47 - 3, (kind % 17 if kind % 5 == 0 else kind % 4) - (kind % 29 == 0)
    su, sv, plane = (kind >> 4) % 7 - 3, (kind >> 7) % 5 - 2, (kind >> 10) % 4 - (kind % 31 == 0)
    fits = 0 <= r <= 14 and r <= u < 75 - r and r <= v < 41 - r and abs(su) + 3 * r < 41 and abs(sv) + 3 * r < 37
    if not (fits and 0 <= plane < 3 and kind % 13):
        skipped += 1
        continue
    dy, dx = np.ogrid[-r:r + 1, -r:r + 1]
    bits[v + dy, u + dx] += kernels[plane, abs(sv + 3 * dy), abs(su + 3 * dx)] ^ np.uint32(x)
    moments[v + dy, u + dx] += (3 * dx + dy * x).astype('i4')
assert 200 < skipped < 600 and skipped == np.fromfile('skipped', 'u4')[0]
assert (bits.ravel() == np.fromfile('bits', 'u4')).all() and (moments.ravel() == np.fromfile('moments', 'i4')).all()
");
}

#[test]
fn a_controller_takes_arrays_as_tiles() {
    let (design, controller) = (oblong::design(), Controller::new(&pocl(), &Options::new()));
    let generated = design.generate(Target::Cpu).unwrap();
    let program = Program::from_source(&pocl(), &generated.manifest, &generated.source).unwrap();
    let inputs = inputs(&design, "7x5", "");
    let left = controller.tile::<u8, 2>([45, 5]).unwrap();
    let right = controller.tile::<i16, 2>([7, 45]).unwrap();
    let dst = controller.tile::<u32, 2>([7, 5]).unwrap();
    left.write(inputs.frames[0].1.pixels().unwrap()).unwrap();
    right.write(inputs.frames[1].1.pixels().unwrap()).unwrap();
    controller
        .run(&program, &Ports::new().tile("left", &left).tile("right", &right).tile("dst", &dst))
        .unwrap();
    let expected = &design.run_reference(&inputs.bindings()).unwrap()[0].1;
    assert_eq!(
        (expected.size(), expected.pixels().unwrap()),
        (Size::new(7, 5), &dst.read().unwrap()[..])
    );
}

/// Plain additions of these would be off by 2·10⁻³.
#[test]
fn a_crowded_pixel_keeps_its_sum_on_fpgas() {
    let count = 200_000;
    let mut masses = vec![0.1f32; count];
    masses.push(f32::INFINITY);
    let masses = stencl::Frame::from_pixels(Size::new(count as u32 + 1, 1), &masses);
    let bindings = stencl::Bindings::new().input("masses", &masses).argument("side", 2u32);
    let [on_intel, on_xilinx] =
        [Target::Aoc, Target::Vitis].map(|target| piled::design().generate(target).unwrap());
    for program in [emulator::build(&on_intel), build(&on_xilinx)] {
        let outputs = program.run(&bindings).unwrap();
        let pixels = outputs[0].1.pixels::<f32>().unwrap();
        assert!(
            (f64::from(pixels[0]) / (count as f64 * f64::from(0.1f32)) - 1.0).abs() < 1e-6,
            "{pixels:?}"
        );
        assert_eq!(pixels[1..], [f32::INFINITY, 0.0, 0.0]);
    }
}
