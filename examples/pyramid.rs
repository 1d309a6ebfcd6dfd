//! A Laplacian pyramid: the detail at three scales, and the small picture that is left.
//!
//!     cargo run --example pyramid -- run pyramid --in src=photo.png \
//!         --out fine=fine.npy medium=medium.npy coarse=coarse.npy rest=rest.png

use stencl::prelude::*;

const TAPS: [f32; 5] = [0.0625, 0.25, 0.375, 0.25, 0.0625];

#[stencil(border = mirror)]
fn across(src: Window<f32, 2, 0>) -> f32 {
    let mut sum = 0.0;
    for (tap, dx) in TAPS.iter().zip(-2..=2) {
        sum += tap * src.at(dx, 0);
    }
    sum
}

#[stencil(border = mirror)]
fn down(src: Window<f32, 0, 2>) -> f32 {
    let mut sum = 0.0;
    for (tap, dy) in TAPS.iter().zip(-2..=2) {
        sum += tap * src.at(0, dy);
    }
    sum
}

#[stencil]
fn minus(a: f32, b: f32) -> f32 {
    a - b
}

/// The picture at half its size, and the detail that this loses.
fn split(src: Image<f32>) -> (Image<f32>, Image<f32>) {
    let half = down(across(src)).downsample(2, 2);
    (half, minus(src, down(across(half.upsample_like(src)))))
}

/// Splits a picture of any size into bands of detail.
#[pipeline(outputs(fine, medium, coarse, rest))]
pub fn pyramid(src: Image<f32>) -> [Image<f32>; 4] {
    let (half, fine) = split(src);
    let (quarter, medium) = split(half);
    let (rest, coarse) = split(quarter);
    [fine, medium, coarse, rest]
}

fn main() -> std::process::ExitCode {
    stencl::main![pyramid]
}
