use std::f32::consts::TAU;

use stencl::prelude::*;

use super::luma;

#[stencil]
fn blur(grey: Window<f32, 3>, taps: [f32; 4]) -> f32 {
    let mut sum = 0.0;
    for dy in -3..=3i32 {
        for dx in -3..=3i32 {
            let weight = taps[dx.unsigned_abs() as usize] * taps[dy.unsigned_abs() as usize];
            sum += weight * grey.at(dx, dy);
        }
    }
    sum
}

#[stencil]
fn sharpen(src: [f32; 3], grey: f32, blurred: f32) -> [f32; 3] {
    let gain = (2.0 * grey - blurred) / grey;
    src.map(|colour| gain * colour)
}

/// Sharpens the brightness by a 7×7 Gaussian, and keeps the hue.
#[pipeline(math = fast)]
pub fn unsharp_rgb(src: Image<[f32; 3]>, #[default(1.5)] sigma: f32) -> Image<[f32; 3]> {
    let bell = |far: f32| (-0.5 * (far / sigma).powi(2)).exp() / (TAU.sqrt() * sigma);
    let grey = luma(src);
    sharpen(src, grey, blur(grey, [0.0, 1.0, 2.0, 3.0].map(bell))).into()
}
