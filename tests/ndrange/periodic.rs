//! Blocks on `cpu` that compute their halos beyond an edge that wraps.

use fastrand::Rng;
use stencl::prelude::*;
use stencl::{Design, Generated, Size, Target};
use stencl_codegen::ir::Axis;
use stencl_manifest::Shape;

use crate::marches::torus;
use crate::random_pipelines::check;
use crate::support::agreement::{assert_agrees, build};
use crate::support::oclgrind::{findings, unoptimised};
use crate::support::random::{self, Feature, Form, Limits, pick, seeds};

macro_rules! stirs {
    ($($name:ident: $border:tt,)*) => {$(
        #[stencil(border = $border)]
        fn $name(src: Window<u32, 2>, gain: u32) -> u32 {
            let column = src.at(0, -1).wrapping_add(src.at(0, 0)).wrapping_add(src.at(0, 1));
            (src.at(-2, 1) ^ column).wrapping_mul(gain | 1).wrapping_add(src.at(1, -2) >> 1)
        }
    )*};
}

stirs! {
    stir: wrap,
    stir_ribbon: (wrap, mirror),
    stir_fenced_ribbon: (wrap, constant(7)),
    stir_tube: (reflect, wrap),
    stir_fenced_tube: (constant(7), wrap),
}

#[stencil]
fn stamp(src: u32, position: i32) -> u32 {
    src.wrapping_add(position as u32)
}

/// The first result leaves the kernel from a halo, and `gain` is a bare pixel that needs one.
#[pipeline(outputs(first, last, peak))]
fn doughnut(src: Image<u32>, gain: Image<u32>) -> (Image<u32>, Image<u32>, Arg<u32>) {
    let first = stir(src, gain);
    let last = stamp(stir(stir(first, gain), src), src.x());
    (first, last, last.max())
}

#[pipeline]
fn ribbon(src: Image<u32>, gain: Image<u32>) -> Image<u32> {
    stir_fenced_ribbon(stir_ribbon(stamp(stir(src, gain), src.y()), gain), src)
}

#[pipeline]
fn tube(src: Image<u32>, gain: Image<u32>) -> Image<u32> {
    stir_fenced_tube(stir_tube(stamp(stir(src, gain), src.x()), gain), src)
}

#[pipeline]
fn scaled(src: Image<u32>) -> Image<u32> {
    let small = src.downsample(3, 2);
    stir(stir(small, small), small).downsample(2, 2)
}

/// Its second stage wraps down the frame, where the first mirrors.
#[pipeline]
fn clashing(src: Image<u32>) -> Image<u32> {
    stir(stir_ribbon(src, src), src)
}

#[pipeline]
fn stamped(src: Image<u32>) -> Image<u32> {
    stir(stamp(stir(src, src), src.x()), src)
}

#[stencil(border = wrap)]
fn flow(cells: Window<[u8; 3], 1>) -> [u8; 3] {
    std::array::from_fn(|at| cells.at(1, 0)[at].wrapping_add(cells.at(0, 1)[(at + 1) % 3]))
}

#[stencil(border = wrap)]
fn settle(cells: [u8; 3], flows: Window<[u8; 3], 1>) -> [u8; 3] {
    std::array::from_fn(|at| cells[at].wrapping_sub(flows.at(-1, 0)[at]) ^ flows.at(0, -1)[at])
}

#[pipeline]
fn tides(src: Image<[u8; 3]>, #[default(9)] steps: Arg<u32>) -> Image<[u8; 3]> {
    iterate(steps, src, |cells| settle(cells, Image::from(flow(cells))).into())
}

#[pipeline]
fn ebb(src: Image<[u8; 3]>) -> Image<[u8; 3]> {
    settle(src, Image::from(flow(src))).into()
}

/// In blocks of five rows, whose seams fall anywhere in a turn.
fn generate(design: &Design) -> Generated {
    design.clone().set("rows", 5).unwrap().generate(Target::Cpu).unwrap()
}

fn tiles(generated: &Generated) -> Vec<[u32; 2]> {
    let kernels = generated.manifest.passes.iter().flat_map(|pass| &pass.kernels);
    let tiles = kernels.filter_map(|kernel| match kernel.shape {
        Shape::Grid { tile, .. } => Some(tile),
        _ => None,
    });
    tiles.collect()
}

/// On frames smaller than the halo, and on one whose last block is narrower than that.
fn agree(design: &Design, generated: &Generated, steps: &[Option<u32>]) {
    let columns = tiles(generated).iter().map(|tile| tile[0]).max().unwrap();
    let (program, rng) = (build(generated), &mut Rng::with_seed(0));
    for [width, height] in [[1, 1], [3, 2], [2, 13], [64, 10], [37, 16], [columns + 1, 6]] {
        let inputs = random::inputs(rng, design, random::fitting(design, Size::new(width, height)));
        for &steps in if width > columns { &steps[..1] } else { steps } {
            let bindings = random::bindings(&inputs);
            let bindings = steps.into_iter().fold(bindings, |all, n| all.argument("steps", n));
            let case = format!("{} at {width}x{height}, {steps:?} steps", design.name());
            assert_agrees(design, &program, &bindings, &case);
        }
    }
}

fn has_kernels(count: usize, designs: impl IntoIterator<Item = Design>) {
    for design in designs {
        let generated = generate(&design);
        agree(&design, &generated, &[None]);
        assert_eq!(tiles(&generated).len(), count, "{}", design.name());
    }
}

#[test]
fn a_chain_on_a_torus_is_one_kernel() {
    has_kernels(1, [doughnut::design(), scaled::design(), ebb::design()]);
}

#[test]
fn the_other_axis_keeps_its_borders_and_its_coordinate() {
    has_kernels(1, [ribbon::design(), tube::design()]);
}

#[test]
fn another_border_or_a_coordinate_in_the_halo_cuts_a_chain() {
    has_kernels(2, [clashing::design(), stamped::design()]);
}

#[test]
fn time_steps_share_a_kernel_unless_they_read_a_coordinate() {
    let unroll = |generated: &Generated| generated.manifest.iterations[0].unroll;
    assert_eq!(unroll(&generate(&torus::design())), 1);
    let generated = tides::design().generate(Target::Cpu).unwrap();
    assert!(unroll(&generated) >= 4);
    agree(&tides::design(), &generated, &[5, 0, 1, 2, 3, 4, 13].map(Some));
    assert_eq!(tiles(&generated).len(), 3, "a round, and the copies of the channels");
}

#[test]
fn random_pipelines_that_wrap_agree() {
    for seed in seeds(0..3) {
        let rng = &mut Rng::with_seed((23 << 32) + seed);
        let axes = [&[Axis::X, Axis::Y][..], &[Axis::X], &[Axis::Y]][seed as usize % 3];
        let mut features = random::some(rng, &Feature::ALL, 2);
        features.extend(axes.iter().map(|&axis| Feature::Wraps(axis)));
        let limits = Limits { stages: 3, radius: pick(rng, &[1, 2]), operations: 2 };
        let design = random::design_with_forms(rng, limits, &features, &[Form::MixedBorders]);
        let design = design.set("rows", pick(rng, &[3, 4, 8])).unwrap();
        check(rng, &design, &design.generate(Target::Cpu).unwrap(), seed);
    }
}

#[test]
fn halos_beyond_the_frame_touch_nothing_out_of_range() {
    let found = findings(|| {
        for design in [doughnut::design(), tube::design(), ebb::design()] {
            let program = build(&unoptimised(generate(&design)));
            for size in [Size::new(1, 1), Size::new(19, 7)] {
                let inputs = random::inputs(&mut Rng::with_seed(0), &design, size);
                assert_agrees(&design, &program, &random::bindings(&inputs), design.name());
            }
        }
    });
    assert_eq!(found.unwrap_or_default(), "");
}
