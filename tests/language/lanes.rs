//! No lane of a vector changes what a built-in function gives for another.

use stencl::prelude::*;
use stencl::{Bindings, Frame, Size};

use crate::support::agreement::{build, device};

macro_rules! functions_of {
    ($($ty:ident)*) => {$(
        #[test]
        fn $ty() {
            #[stencil]
            fn functions(x: $ty) -> [$ty; 19] {
                [
                    x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(), x.sinh(), x.cosh(),
                    x.tanh(), x.exp(), x.exp2(), x.ln(), x.log2(), x.log10(), x.cbrt(), x.powf(x),
                    x.atan2(0.5), x.hypot(0.5), x % 0.7,
                ]
            }
            #[pipeline]
            fn all(src: Image<$ty>) -> [Image<$ty>; 19] {
                functions(src)
            }
            let odd = [1e7, -8_388_608.0, 1e30, $ty::MAX, $ty::INFINITY, $ty::NAN, 0.0];
            // Each vector has one odd lane, and magnitudes from 1e-10 to 1e6 in the others.
            let pixel = |at: i32| match (at / 16, at % 16) {
                (vector, lane) if lane == vector % 16 => odd[vector as usize % odd.len()],
                _ => 1e-10 * $ty::powi(-1.1, at % 389),
            };
            let pixels: Vec<_> = (0..4096).map(pixel).collect();
            let src = Frame::from_pixels(Size::new(4096, 1), &pixels);
            let design = all::design().set("strategy", "block").unwrap().set("vector", 16).unwrap();
            let program = build(&design.generate(device().target()).unwrap());
            for (at, (_, results)) in program.run(&Bindings::new().input("src", &src)).unwrap().iter().enumerate() {
                for (&x, &actual) in pixels.iter().zip(results.pixels::<$ty>().unwrap()) {
                    let expected = functions::native(x)[at];
                    let ulp = expected.abs().next_up() - expected.abs();
                    let is_same = actual == expected || (actual.is_nan() && expected.is_nan());
                    assert!(is_same || (actual - expected).abs() <= 16.0 * ulp, "function {at} of {x:e} is {actual:e}, not {expected:e}");
                }
            }
        }
    )*};
}
functions_of!(f32 f64);
