//! The logarithms, powers and cube roots that a GPU's hardware gives under `math=fast`, against Rust's.

use stencl::prelude::*;
use stencl::{Bindings, Frame, Size, Target};

use crate::support::agreement::build;
use crate::support::assert_has;

const NUMBERS: [f32; 12] =
    [0.0, 1e-30, 0.003, 0.5, 0.9999, 1.0, 2.0, 2.4, 3.0, 700.0, f32::INFINITY, f32::NAN];

#[stencil]
fn each(x: f32, y: f32) -> [f32; 8] {
    [x.ln(), x.log2(), x.log10(), x.cbrt(), x.powf(y), x.powf(2.4), x.powf(-3.0), y.powf(0.0)]
}

#[pipeline(math = fast)]
fn functions(x: Image<f32>, y: Image<f32>) -> Image<[f32; 8]> {
    each(x, y).into()
}

#[stencil(math = exact)]
fn first(src: f32, divides: bool) -> f32 {
    if divides { 1.0 / src } else { src * 3.0 }
}

#[pipeline(math = fast)]
fn mixed(src: Image<f32>, #[default(false)] divides: bool) -> Image<f32> {
    first(src, divides) / src
}

#[test]
fn they_are_within_their_bounds_and_keep_the_special_cases() {
    let numbers: Vec<_> = NUMBERS.into_iter().flat_map(|own| [own, -own]).collect();
    let pairs: Vec<_> =
        numbers.iter().flat_map(|&x| numbers.iter().map(move |&y| [x, y])).collect();
    let size = Size::new(numbers.len() as u32, numbers.len() as u32);
    let [x, y] = [0, 1]
        .map(|at| Frame::from_pixels(size, &Vec::from_iter(pairs.iter().map(|pair| pair[at]))));
    let generated = functions::design().generate(Target::Gpu).unwrap();
    assert_has(&generated.source, &["native_log2("]);
    let outputs = build(&generated).run(&Bindings::new().input("x", &x).input("y", &y)).unwrap();

    for (pixel, &[x, y]) in pairs.iter().enumerate() {
        for (channel, expected) in each::native(x, y).into_iter().enumerate() {
            let actual = outputs[0].1.element_at(8 * pixel + channel).to_f64() as f32;
            // An error in an exponent is a relative one of the power.
            let allowed = match channel {
                0..3 => 4e-7 * expected.abs().max(1.0),
                _ => {
                    4e-7 * expected.abs() * (4.0 + y.abs().min(700.0) + expected.abs().log2().abs())
                }
            };
            let is_same =
                actual.to_bits() == expected.to_bits() || (actual.is_nan() && expected.is_nan());
            let is_near =
                (expected.is_normal() || channel < 3) && (actual - expected).abs() <= allowed;
            assert!(
                is_same || (expected.is_finite() && is_near),
                "{channel} of {x}, {y}: {actual}, not {expected}"
            );
        }
    }
}

#[test]
fn only_an_exact_division_slows_the_others() {
    for divides in [false, true] {
        let design = mixed::design().set("divides", divides).unwrap();
        let options = design.generate(Target::Gpu).unwrap().manifest.build_options;
        assert_eq!(options.iter().any(|own| own.contains("correctly-rounded")), divides);
    }
}
