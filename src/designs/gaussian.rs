use crate::prelude::*;

#[helper]
fn binomial([a, b, c, d, e]: [f32; 5]) -> f32 {
    (a + e + 4.0 * (b + d) + 6.0 * c) / 16.0
}

#[stencil(border = clamp)]
fn across(src: Window<f32, 2>) -> f32 {
    binomial([src.at(-2, 0), src.at(-1, 0), src.at(0, 0), src.at(1, 0), src.at(2, 0)])
}

#[stencil(border = clamp)]
fn down(src: Window<f32, 2>) -> f32 {
    binomial([src.at(0, -2), src.at(0, -1), src.at(0, 0), src.at(0, 1), src.at(0, 2)])
}

/// Gaussian blur: (1, 4, 6, 4, 1) / 16 along each axis.
#[pipeline]
pub fn gaussian5(src: Image<f32>) -> Image<f32> {
    down(across(src))
}
