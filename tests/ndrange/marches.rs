//! `strategy=march`: chains of stages through the layers of a volume, or down the rows of a flat image.

use fastrand::Rng;
use stencl::prelude::*;
use stencl::{Design, Error, Generated, Size, Target};

use crate::support::agreement::{assert_agrees, build};
use crate::support::assert_has;
use crate::support::oclgrind::{findings, unoptimised};
use crate::support::random::{self, Feature, Form, Limits, pick, seeds};

/// What only a march has whose work-items load their own margins, which one stage may.
const LONE: &str = " ? last : first;";

/// The most stages in one march.
fn longest_chain(generated: &Generated) -> usize {
    let kernels = generated.source.split("\n// Stages: ").skip(1);
    let marches = kernels.filter(|text| text.split("\n}").next().unwrap().contains("_march(true"));
    marches
        .map(|text| text.split(". A work-group").next().unwrap().split(',').count())
        .max()
        .unwrap_or(0)
}

/// A random pipeline with a march of several stages, and the patch of a work-item.
fn example(rng: &mut Rng, is_volume: bool, word: &str) -> (Design, Generated, [u32; 2]) {
    use Feature::*;
    let mut attempts = (0..2000).filter_map(|_| {
        let mut features = random::some(rng, &[Coordinates, Channels, Tables, Iterations], 1);
        features.extend(is_volume.then_some(Volumes));
        let limits = Limits { stages: 2, radius: pick(rng, &[1, 1, 2]), operations: 1 };
        let forms = [Form::MixedBorders];
        let patch = [pick(rng, &[1, 2, 3, 4]), pick(rng, &[1, 2, 3])];
        let groups = if is_volume { ["7x8", "9x6"] } else { ["9", "16"] };
        let design = random::design_with_forms(rng, limits, &features, &forms)
            .set("strategy", "march")
            .and_then(|design| design.set("vector", patch[0]))
            .and_then(|design| design.set("rows", patch[1]))
            .and_then(|design| design.set("work_group", pick(rng, &groups)))
            .unwrap();
        let generated = design.generate(Target::Gpu).ok()?;
        let is_small = generated.manifest.passes.len() <= 2 && generated.source.len() < 30_000;
        let is_wanted = is_small
            && longest_chain(&generated) > usize::from(word != LONE)
            && generated.source.contains(word);
        is_wanted.then_some((design, generated, patch))
    });
    attempts.next().unwrap_or_else(|| panic!("no march has {word:?}"))
}

/// Tiny frames, one that ends within patches, and one of whole patches with a tile at no edge.
fn sizes(rng: &mut Rng, is_volume: bool, [columns, rows]: [u32; 2]) -> [Size; 5] {
    let layers = |count| if is_volume { count } else { 1 };
    let across = if is_volume { 17 } else { 36 };
    [
        Size::new(1, 1),
        Size::new(rng.u32(1..=3), rng.u32(1..=9)).with_layers(layers(2)),
        Size::new(columns, 2 * rows).with_layers(layers(rng.u32(65..70))),
        Size::new(rng.u32(20..40), rng.u32(10..20)).with_layers(layers(3)),
        Size::new(across * columns, 16 * rows).with_layers(layers(4)),
    ]
}

fn agrees(is_volume: bool, words: &[&str]) {
    for (seed, word) in seeds(0..words.len() as u64).zip(words.iter().cycle()) {
        let rng = &mut Rng::with_seed(seed);
        let (design, generated, patch) = example(rng, is_volume, word);
        let program = build(&generated);
        let case =
            format!("seed {seed}, {:?}\n{}", generated.manifest.settings, design.ir().unwrap());
        for size in sizes(rng, is_volume, patch) {
            let inputs = random::inputs(rng, &design, size);
            assert_agrees(&design, &program, &random::bindings(&inputs), &case);
        }
    }
}

#[test]
fn random_volumes() {
    agrees(true, &["stand_in", "wrap_index(z", "reflect_index(y", LONE]);
}

#[test]
fn random_images() {
    agrees(false, &["stand_in", "wrap_index(x", "mirror_index(x", LONE]);
}

#[test]
fn no_march_has_a_finding_under_oclgrind() {
    let found = findings(|| {
        for seed in seeds(0..3) {
            let rng = &mut Rng::with_seed(100 + seed);
            let (design, generated, _) =
                example(rng, seed % 3 != 1, ["barrier", "barrier", LONE][seed as usize % 3]);
            let program = build(&unoptimised(generated));
            let size = Size::new(7, 5).with_layers(if seed % 3 != 1 { 2 } else { 1 });
            let inputs = random::inputs(rng, &design, size);
            assert_agrees(&design, &program, &random::bindings(&inputs), &format!("seed {seed}"));
        }
    });
    assert_eq!(found.unwrap_or_default(), "");
}

#[stencil]
fn spread(heat: Window<f32, 1, 1, 1>) -> f32 {
    let around = [-1, 1].map(|d| heat.at3(d, 0, 0) + heat.at3(0, d, 0) + heat.at3(0, 0, d));
    0.4 * heat.at(0, 0) + 0.1 * around[0] + 0.09 * around[1]
}

#[pipeline]
pub fn heat(src: Volume<f32>, #[default(9)] steps: Arg<u32>) -> Volume<f32> {
    iterate(steps, src, spread)
}

#[stencil(border = wrap)]
fn drift(cells: Window<[u32; 3], 1>, x: i32, y: i32) -> [u32; 3] {
    let [a, b, c] = [cells.at(-1, 1)[0], cells.at(0, -1)[1], cells.at(1, 0)[2]];
    [a ^ b, b.wrapping_add(c).wrapping_add(x as u32), c.wrapping_mul(3) ^ a ^ y as u32]
}

#[pipeline]
pub fn torus(src: Image<[u32; 3]>, #[default(9)] steps: Arg<u32>) -> Image<[u32; 3]> {
    iterate(steps, src, |cells| {
        Image::from(drift(cells, src.channels()[0].x(), src.channels()[0].y()))
    })
}

#[test]
fn time_steps_through_layers_and_on_a_torus_march_by_default() {
    for design in [heat::design(), torus::design()] {
        assert!(longest_chain(&design.generate(Target::Gpu).unwrap()) > 2, "{}", design.name());
        assert_eq!(longest_chain(&design.generate(Target::Cpu).unwrap()), 0);
    }
}

/// These sizes have a tile at no edge, and the last round lacks steps.
#[test]
fn inner_tiles_agree() {
    let volume = [
        ("strategy", "march"),
        ("work_group", "6x6"),
        ("vector", "2"),
        ("rows", "2"),
        ("unroll", "2"),
    ];
    let flat = [
        ("drift.strategy", "march"),
        ("drift.work_group", "16"),
        ("drift.vector", "2"),
        ("drift.rows", "5"),
        ("unroll", "4"),
    ];
    let cases = [
        (heat::design(), volume, Size::new(19, 18).with_layers(131), &[5u32][..]),
        (torus::design(), flat, Size::new(53, 19), &[0, 3, 4, 8, 13]),
    ];
    for (design, keys, size, steps) in cases {
        let set = |design: Design, (key, value)| design.set(key, value);
        let design = keys.into_iter().try_fold(design, set).unwrap();
        let generated = design.generate(Target::Gpu).unwrap();
        assert!(longest_chain(&generated) > 1);
        assert_eq!(generated.manifest.passes.len(), 1, "no kernel copies the channels");
        let inputs = random::inputs(&mut Rng::with_seed(0), &design, size);
        let program = build(&generated);
        for &steps in steps {
            let bindings = random::bindings(&inputs).argument("steps", steps);
            assert_agrees(&design, &program, &bindings, &format!("{steps} steps"));
        }
    }
}

#[test]
fn a_shape_that_cannot_march_is_refused() {
    let cases = [
        (stencl::designs::harris::design(), "work_group", "2", "its halo fills the tile"),
        (heat::design(), "rows", "64", "registers"),
        (torus::design(), "work_group", "32x4", "one row of work-items"),
    ];
    for (design, key, value, why) in cases {
        let design = design.set("strategy", "march").unwrap().set(key, value).unwrap();
        let Err(Error::Setting(message)) = design.generate(Target::Gpu) else { panic!("{key}") };
        assert_has(&message, &["`strategy=march`", why]);
    }
}
