//! A CPU shares one function of shifted windows, which no border rule can extend.

use fastrand::Rng;
use stencl::prelude::*;
use stencl::{Size, Target};

use crate::support::agreement::{assert_agrees, build};
use crate::support::random;

/// The contrast of the 4×4 boxes in the corners, of which the first reaches farther to the left.
#[helper]
fn calmest(src: Window<u8, 4>) -> u32 {
    let mut least = u32::MAX;
    for (left, top) in [(-4, -3), (1, -3), (-3, 1), (0, 0)] {
        let (mut sum, mut squares) = (0, 0);
        for dy in top..top + 4 {
            for dx in left..left + 4 {
                let pixel = src.at(dx, dy) as u32;
                (sum, squares) = (sum + pixel, squares + pixel * pixel);
            }
        }
        least = least.min(16 * squares - sum * sum) + 1;
    }
    least
}

#[stencil(border = (mirror, wrap))]
fn folded(src: Window<u8, 4>) -> u32 {
    calmest(src)
}

#[stencil(border = constant(9))]
fn padded(src: Window<u8, 4>) -> u32 {
    calmest(src)
}

#[pipeline]
fn corners(src: Image<u8>) -> (Image<u32>, Image<u32>) {
    (folded(src), padded(src ^ 5))
}

#[test]
fn shifted_boxes_are_computed_once_and_are_right_at_every_edge() {
    let design = corners::design();
    let generated = design.generate(Target::Cpu).unwrap();
    for stage in ["// folded_windows", "// padded_windows"] {
        assert!(generated.source.contains(stage), "{}", generated.source);
    }
    let program = build(&generated);
    for [width, height] in [[1, 1], [5, 4], [6, 5], [70, 9], [3, 70]] {
        let inputs = random::inputs(&mut Rng::with_seed(0), &design, Size::new(width, height));
        assert_agrees(&design, &program, &random::bindings(&inputs), "corners");
    }
}
