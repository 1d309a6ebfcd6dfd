//! Stages of at most 16 bits, which `cpu` runs on vectors of 32 and 64 lanes.

use fastrand::Rng;
use stencl::prelude::*;
use stencl::{Design, Size, Target, designs};

use crate::support::agreement::{assert_agrees, build};
use crate::support::random;

#[stencil(border = mirror)]
fn wrapping(src: Window<i16, 2>, x: i32, y: i32) -> (i16, bool) {
    let (left, right) = (src.at(-2, 1), src.at(1, -1));
    let mixed = (left * right - src.at(0, 0).abs()) / 7 + (left >> (right & 15));
    let is_marked = (x & 3 == 1) ^ (y * 5 > 11) || left < right;
    (if is_marked { mixed.min(left) } else { !mixed.max(-right) }, is_marked)
}

#[stencil(border = clamp)]
fn bytes(src: Window<i16, 1>, is_marked: bool) -> [u8; 3] {
    let (low, high) = (src.at(-1, 0) as i8, (src.at(1, 1) as u16 >> 8) as u8);
    [((low - 100).abs() + 1) as u8, high.saturating_add(90) % 11, high.max(3) << is_marked as u8]
}

#[pipeline]
fn narrow(src: Image<i16>) -> Image<[u8; 3]> {
    let (mixed, is_marked) = wrapping(src, src.x(), src.y());
    bytes(mixed, is_marked).into()
}

/// The mean of those of a pixel's left and right neighbours that are in the frame.
#[stencil(border = constant(0))]
fn mean_inside(src: Window<u8, 1, 0>, x: i32, width: i32) -> u8 {
    let sum = src.at(-1, 0) as i32 + src.at(1, 0) as i32;
    (if x >= 1 && x + 1 < width { sum >> 1 } else { sum }) as u8
}

#[pipeline]
fn edge_aware(src: Image<u8>) -> Image<u8> {
    mean_inside(src, src.x(), src.width())
}

#[stencil(border = reflect)]
fn only_bytes(src: Window<u8, 1>) -> (u8, bool) {
    let (left, right) = (src.at(-1, 1), src.at(1, -1));
    let mixed = (left * right) / 7 + (left >> (right & 7)) - ((src.at(0, 1) as i8).abs() + 1) as u8;
    (if left < right { mixed.min(left) } else { !mixed.max(right) }, mixed == left)
}

#[pipeline]
fn narrowest(src: Image<u8>) -> (Image<u8>, Image<bool>) {
    only_bytes(src)
}

fn check(design: Design, loops: usize) {
    let mut generated = design.generate(Target::Cpu).unwrap();
    assert_eq!(
        generated.source.matches("#ifdef WIDE_VECTORS").count(),
        loops,
        "{}",
        generated.source
    );
    // They are right on any processor, if not faster, and so is what stands in for them.
    let source = generated.source.clone();
    for has_them in ["1", "0"] {
        generated.source = source.replace("(defined(__AVX2__) || defined(__ARM_NEON))", has_them);
        assert_ne!(generated.source, source);
        let (program, mut rng) = (build(&generated), Rng::with_seed(0));
        for width in [1, 16, 17, 33, 50, 64, 65, 131, 4096 + 49] {
            let inputs = random::inputs(&mut rng, &design, Size::new(width, 7));
            assert_agrees(&design, &program, &random::bindings(&inputs), design.name());
        }
    }
}

#[test]
fn each_operation_agrees_in_a_chain() {
    for vector in [32, 64] {
        check(narrow::design().set("vector", vector).unwrap(), 2);
    }
}

#[test]
fn bytes_alone_get_64_lanes() {
    assert!(narrowest::design().generate(Target::Cpu).unwrap().source.contains("LOAD(uchar64"));
    check(narrowest::design(), 1);
}

#[test]
fn a_body_that_is_simpler_inside_the_frame_agrees() {
    check(edge_aware::design(), 1);

    let (design, size) = (edge_aware::design(), Size::new(301, 7));
    let program = build(&design.clone().with_size(size).generate(Target::Cpu).unwrap());
    let inputs = random::inputs(&mut Rng::with_seed(0), &design, size);
    assert_agrees(&design, &program, &random::bindings(&inputs), "a baked size");
}

#[test]
fn a_body_that_differs_from_lane_to_lane_agrees() {
    check(designs::demosaic::design(), 1);
}

#[test]
fn wide_values_and_gpus_get_none() {
    let wide = designs::gaussian5::design().generate(Target::Cpu);
    let on_gpu = narrow::design().set("strategy", "block").unwrap().set("vector", 16).unwrap();
    for generated in [wide, on_gpu.generate(Target::Gpu)] {
        assert!(!generated.unwrap().source.contains("WIDE_VECTORS"));
    }
}
